/* Advances the counters that run. Hosts call this often, so it touches only those. */
#include "model_private.h"

#define MERGED_HIGH_BITS 16u

/* A merged counter carries into the next one, and overflows only if that wraps too. */
static bool carry_wraps(struct model *model, uint32_t number)
{
	uint64_t *high = &model->stored[SLOT_COUNT + number + 1];

	*high = (*high + 1) & low_bits(MERGED_HIGH_BITS);
	return !*high;
}

/* Returns whether the counter asks for an interrupt. */
static bool advance(struct model *model, const struct model_running *running, uint64_t amount)
{
	uint32_t number = running->counter;
	uint64_t *count = &model->stored[SLOT_COUNT + number];
	uint64_t top = low_bits(counter_width(&model->cpu, number));
	bool wraps = amount > top - *count;

	*count = (*count + amount) & top;
	if (!wraps || (running->is_merged && !carry_wraps(model, number)))
		return false;
	model->totals.overflows++;
	if (has_globals(&model->cpu))
		model->stored[SLOT_STATUS] |= BIT(number);
	else if (model->cpu.pmu == MODEL_PMU_PENTIUM4)
		model->stored[SLOT_SELECT + number] |= CCCR_OVERFLOWED;
	return running->interrupts;
}

static void advance_irperf(struct model *model, uint64_t instructions)
{
	uint64_t *count = &model->stored[SLOT_IRPERF];

	if (model->stored[SLOT_HWCR] & HWCR_IRPERF)
		*count = (*count + instructions) & low_bits(48);
}

void model_retire(struct model *model, const uint64_t amounts[MODEL_EVENTS], uint32_t ring)
{
	bool interrupts = false;

	for (uint32_t i = 0; i < model->running_count; i++)
		if (has_bit(model->running[i].rings, ring))
			interrupts |= advance(model, &model->running[i],
					      amounts[model->running[i].event]);
	advance_irperf(model, amounts[MODEL_INSTRUCTIONS]);
	if (interrupts)
		model_raise_pmi(model);
}

static bool counts(const struct model_running *running, enum model_event event, uint32_t ring)
{
	return running->event == event && has_bit(running->rings, ring);
}

void model_retire_event(struct model *model, enum model_event event, uint64_t amount, uint32_t ring)
{
	bool interrupts = false;

	for (uint32_t i = 0; i < model->running_count; i++)
		if (counts(&model->running[i], event, ring))
			interrupts |= advance(model, &model->running[i], amount);
	if (event == MODEL_INSTRUCTIONS)
		advance_irperf(model, amount);
	if (interrupts)
		model_raise_pmi(model);
}

uint64_t model_until_overflow(const struct model *model, enum model_event event, uint32_t ring)
{
	uint64_t least = MODEL_NEVER;

	for (uint32_t i = 0; i < model->running_count; i++) {
		uint32_t number = model->running[i].counter;
		uint64_t left = BIT(counter_width(&model->cpu, number)) -
				model->stored[SLOT_COUNT + number];

		if (counts(&model->running[i], event, ring) && left < least)
			least = left;
	}
	return least;
}

void model_take_branch(struct model *model, const struct model_branch *branch)
{
	if (!model->records_branches)
		return;
	/* The LBRs first: the branch that fills the buffer is recorded before they freeze. */
	model_lbr_record(model, branch);
	if (model_bts_is_on(model))
		model_bts_record(model, branch);
}

/* What each counter counts, as its control registers stand. */
#include "model_private.h"

#define FIXED_OS 0x1u
#define FIXED_USR 0x2u
#define FIXED_PMI 0x8u
#define CESR_SUPERVISOR 0x40u
#define CESR_USER 0x80u
#define CESR_CLOCKS 0x100u
#define INUSE_PMI BIT(63)

static uint32_t ring_bits(bool kernel, bool user)
{
	return (kernel ? MODEL_RING_KERNEL : 0) | (user ? RINGS_USER : 0);
}

static uint32_t fixed_field(const struct model *model, uint32_t index)
{
	return model->stored[SLOT_FIXED_CTRL] >> 4 * index & 0xf;
}

static void read_fixed(const struct model *model, uint32_t index, struct model_counter *counter)
{
	static const uint8_t events[] = { MODEL_INSTRUCTIONS, MODEL_CYCLES, MODEL_REF_CYCLES,
					  MODEL_SLOTS };
	uint32_t field = fixed_field(model, index);

	counter->control_msr = 0x38d;
	counter->count_msr = 0x309 + index;
	counter->rdpmc_index = 0x40000000 + index;
	counter->event = index < COUNT_OF(events) ? events[index] : MODEL_NO_EVENT;
	counter->rings = ring_bits(field & FIXED_OS, field & FIXED_USR);
	counter->interrupts = field & FIXED_PMI;
}

static void read_pentium(const struct model *model, uint32_t index, struct model_counter *counter)
{
	uint32_t field = (uint32_t)model->stored[SLOT_SELECT] >> 16 * index;

	counter->control_msr = 0x11;
	counter->count_msr = 0x12 + index;
	counter->code = field & 0x3f;
	counter->event =
		field & CESR_CLOCKS ? MODEL_CYCLES : model_code_event(&model->cpu, counter->code);
	counter->rings = (field & CESR_SUPERVISOR ? 0x7 : 0) | (field & CESR_USER ? 0x8 : 0);
}

static void set_addresses(const struct model_cpu *cpu, uint32_t index,
			  struct model_counter *counter)
{
	if (cpu->has_amd_extended) {
		counter->control_msr = 0xc0010200 + 2 * index;
		counter->count_msr = counter->control_msr + 1;
	} else if (is_amd(cpu)) {
		counter->control_msr = 0xc0010000 + index;
		counter->count_msr = counter->control_msr + 4;
	} else if (cpu->version >= 6 && index >= 8) {
		counter->count_msr = 0x1900 + 4 * index;
		counter->control_msr = counter->count_msr + 1;
	} else {
		counter->control_msr = 0x186 + index;
		counter->count_msr = 0xc1 + index;
	}
}

/* Whether Zen's odd counter after this one holds its bits 63:48. */
static bool is_merged(const struct model *model, uint32_t index)
{
	const uint64_t merge = SELECT_AMD_MERGE | SELECT_EN;

	return is_amd(&model->cpu) && model->cpu.core >= MODEL_CORE_ZEN1 && index % 2 == 0 &&
	       (model->stored[SLOT_SELECT + index + 1] & merge) == merge;
}

static void read_select(const struct model *model, uint32_t index, struct model_counter *counter)
{
	const struct model_cpu *cpu = &model->cpu;
	uint64_t select = model->stored[SLOT_SELECT + index];
	uint64_t enable = cpu->pmu == MODEL_PMU_P6 ? model->stored[SLOT_SELECT] : select;

	set_addresses(cpu, index, counter);
	counter->code = select & (0xffff | (is_amd(cpu) ? SELECT_AMD_EVENT : SELECT_UMASK2));
	counter->event = model_code_event(cpu, counter->code);
	counter->rings = ring_bits(select & SELECT_OS, select & SELECT_USR);
	counter->interrupts = select & SELECT_INT;
	if (!(enable & SELECT_EN))
		counter->idle |= MODEL_IDLE_DISABLED;
	if (!has_bit(model_code_counters(cpu, counter->code), index))
		counter->idle |= MODEL_IDLE_MISPLACED;
	if (model_code_is_unavailable(cpu, counter->code))
		counter->idle |= MODEL_IDLE_UNAVAILABLE;
	if (is_amd(cpu) && (select & (SELECT_AMD_GUEST | SELECT_AMD_HOST)) == SELECT_AMD_GUEST)
		counter->idle |= MODEL_IDLE_GUEST_ONLY;
	/* Alone, a counter cannot add as many in a cycle as there may be. */
	if (counter->event == MODEL_FLOPS && !is_merged(model, index))
		counter->idle |= MODEL_IDLE_UNMODELLED;
	/* INV has no effect without a threshold. The model runs no transactions. */
	if ((select & (SELECT_CMASK | SELECT_EDGE)) || (!is_amd(cpu) && (select & SELECT_IN_TX)))
		counter->idle |= MODEL_IDLE_UNMODELLED;
}

bool model_find_counter(const struct model *model, uint32_t number, struct model_counter *found)
{
	const struct model_cpu *cpu = &model->cpu;

	if (!has_bit(counter_bits(cpu), number))
		return false;
	found->escr_msr = 0;
	found->rdpmc_index = number;
	found->width_bits = counter_width(cpu, number);
	found->value = model->stored[SLOT_COUNT + number];
	found->code = 0;
	found->interrupts = false;
	found->idle = 0;
	if (number >= MODEL_FIXED)
		read_fixed(model, number - MODEL_FIXED, found);
	else if (cpu->pmu == MODEL_PMU_PENTIUM)
		read_pentium(model, number, found);
	else if (cpu->pmu == MODEL_PMU_PENTIUM4)
		model_pentium4_counter(model, number, found);
	else
		read_select(model, number, found);

	if (!found->rings)
		found->idle |= MODEL_IDLE_NO_RING;
	if (found->event == MODEL_NO_EVENT)
		found->idle |= MODEL_IDLE_UNMODELLED;
	if (has_globals(cpu) && !has_bit(model->stored[SLOT_GLOBAL_CTRL], number))
		found->idle |= MODEL_IDLE_GLOBAL;
	if (model->stored[SLOT_STATUS] & STATUS_COUNTERS_FROZEN)
		found->idle |= MODEL_IDLE_FROZEN;
	return true;
}

uint64_t model_counters_in_use(const struct model *model)
{
	uint64_t used = 0;

	for (uint32_t i = 0; i < MODEL_MAX_GENERAL; i++) {
		uint64_t select = model->stored[SLOT_SELECT + i];

		used |= (select & 0xff ? BIT(i) : 0) | (select & SELECT_INT ? INUSE_PMI : 0);
	}
	for (uint32_t i = 0; i < MODEL_MAX_FIXED; i++) {
		uint32_t field = fixed_field(model, i);

		used |= (field & (FIXED_OS | FIXED_USR) ? BIT(MODEL_FIXED + i) : 0) |
			(field & FIXED_PMI ? INUSE_PMI : 0);
	}
	return used | (model->stored[SLOT_PEBS_ENABLE] ? INUSE_PMI : 0);
}

void model_refresh(struct model *model)
{
	model->running_count = 0;
	model->counted_events = 0;
	for (uint32_t number = 0; number < MODEL_COUNTERS; number++) {
		struct model_counter counter;

		if (!model_find_counter(model, number, &counter) || counter.idle)
			continue;

		struct model_running *running = &model->running[model->running_count++];
		running->counter = (uint8_t)number;
		running->event = (uint8_t)counter.event;
		running->rings = (uint8_t)(counter.rings | BIT(MODEL_EVERY_RING));
		running->interrupts = counter.interrupts;
		running->is_merged = is_merged(model, number);
		model->counted_events |= 1u << counter.event;
	}
	if (model->cpu.has_irperf && (model->stored[SLOT_HWCR] & HWCR_IRPERF))
		model->counted_events |= 1u << MODEL_INSTRUCTIONS;
	model->records_branches = model_bts_is_on(model) || model_lbr_is_on(model);
}

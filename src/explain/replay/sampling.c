/* Interrupts on overflow: the LVT entry, events that retire, and what a handler must do. */
#include "explain/checks/checks.h"

#include "base/words.h"

#include <stdio.h>

#define X2APIC_LVT 0x834u
#define X2APIC_EOI 0x80bu
#define LVT_NMI 0x400u
#define MAX_RETIRED BIT(42)

static uint64_t lvt_msr(const struct replay *replay)
{
	return replay->lvt.msr ? replay->lvt.msr : NO_MSR;
}

/* Through whichever of the two ways works in the APIC's present mode. */
static void put_lvt(struct model *model, uint32_t value)
{
	if (model_apic_write(model, MODEL_APIC_LVT, value))
		model_wrmsr(model, X2APIC_LVT, value);
}

void replay_eoi(struct replay *replay)
{
	if (model_apic_write(&replay->model, MODEL_APIC_EOI, 0))
		model_wrmsr(&replay->model, X2APIC_EOI, 0);
}

void note_lvt(struct replay *replay, struct written lvt)
{
	uint64_t vector = lvt.value & 0xff, delivery = lvt.value >> 8 & 7;

	replay->lvt = lvt;
	replay->has_unmasked |= lvt.is_unknown || !(lvt.value & LVT_MASKED);
	/* Unmasking an entry that was set up elsewhere leaves a vector that the model never saw. */
	if (lvt.is_unknown || (lvt.is_from_reset && !lvt.value))
		put_lvt(&replay->model, LVT_NMI);
	else if (!(lvt.value & LVT_MASKED) && delivery == 0 && vector < 16)
		correct(report(replay, EXPLAIN_WRONG, lvt.line, lvt_msr(replay),
			       "the APIC drops a fixed interrupt with vector %" PRIu64
			       ": give one from 32 up, or for an NMI put 4 in the delivery mode "
			       "(10:8)",
			       vector),
			LVT_NMI);
}

void replay_write_lvt(struct replay *replay, uint32_t line, struct value value)
{
	const struct model_register lvt = { .kind = MODEL_REG_LVT };
	struct value entry = value_cast(value, 32, false);
	struct explain_step *step = add_step(replay, line, "lvt", value_unknown(NULL), entry);

	if (!step)
		return;
	if (step->has_value)
		decode_fields(&replay->decoder, &step->fields, &lvt, step->value);
	else
		mark_gap(report_unknown(replay, line, NO_MSR, "the LVT entry", entry));
	replay->explanation->replayed += step->has_value;
	put_lvt(&replay->model, (uint32_t)entry.bits);
	note_lvt(replay, (struct written){ line, 0, entry.bits, !step->has_value, false });
}

void replay_store(struct replay *replay, uint32_t line, struct value address, struct value value)
{
	if (value_is_known(address) && address.bits == APIC_PAGE + MODEL_APIC_LVT)
		replay_write_lvt(replay, line, value);
	if (value_is_known(address) && address.bits == APIC_PAGE + MODEL_APIC_EOI)
		replay_eoi(replay);
}

void check_period(struct replay *replay, uint32_t number)
{
	struct watch *watch = &replay->watches[number];
	const struct written *preload = &watch->preload;
	enum model_core core = replay->model.cpu.core;
	uint64_t period = watch->period, top = mask_of(watch->now.width_bits);
	uint64_t least = core == MODEL_CORE_HASWELL && watch->now.code == 0x01c0    ? 128
			 : core == MODEL_CORE_HASWELL || core == MODEL_CORE_NEHALEM ? 32
										    : 2;

	if (!preload->line || preload->is_unknown || watch->is_preload_checked)
		return;
	watch->is_preload_checked = true;
	if (!period && preload->value && preload->value <= INT32_MAX)
		correct(report(replay, replay->lvt.line ? EXPLAIN_WRONG : EXPLAIN_NOTE,
			       preload->line, preload->msr,
			       "counters count up and interrupt when they wrap, so an interrupt "
			       "after %" PRIu64 " events needs that number negated",
			       preload->value),
			(0 - preload->value) & top);
	else if (period && period < least)
		report(replay, EXPLAIN_NOTE, preload->line, preload->msr,
		       "erratum: this CPU misbehaves with a period below %" PRIu64
		       "; use at least that",
		       least);
	else if (period > 100 && (period % 100 == 1 || period % 100 == 99))
		correct(report(replay, EXPLAIN_NOTE, preload->line, preload->msr,
			       "this overflows after %" PRIu64
			       " events: loading -N wraps on the Nth, with nothing to add or take "
			       "off. If %" PRIu64 " was meant",
			       period, (period + 1) / 100 * 100),
			(0 - (period + 1) / 100 * 100) & top);
}

static uint32_t status_clear_msr(const struct model_cpu *cpu)
{
	return is_amd_like(cpu) ? 0xc0000302 : 0x390;
}

static uint64_t status_of(const struct model *model)
{
	struct model_register status;

	model_find_register(model, is_amd_like(&model->cpu) ? 0xc0000300 : 0x38e, &status);
	return status.value;
}

/* To a finding, which may be NULL. */
static void add_duties(struct explain_finding *finding, const struct model_cpu *cpu)
{
	if (!finding)
		return;
	text_add(&finding->message, "the handler must reload the counter");
	if (cpu->version >= 2)
		text_printf(&finding->message, ", clear its status bit through MSR 0x%x",
			    status_clear_msr(cpu));
	if (cpu->pmu == MODEL_PMU_PENTIUM4)
		text_add(&finding->message, ", clear bit 31 of its CCCR");
	if (!is_amd_like(cpu))
		text_add(&finding->message, ", unmask the LVT entry (the CPU masks it each time)");
	text_add(&finding->message, " and, for a fixed vector, send an EOI");
}

static void deliver(struct replay *replay, uint32_t line, const struct model_totals *before)
{
	struct model *model = &replay->model;
	bool is_raised = model->totals.interrupts > before->interrupts;
	bool is_lost = model->totals.interrupts_lost > before->interrupts_lost;

	if (is_lost && (model_lvt(model) & LVT_MASKED) && is_first_mention(replay, TOPIC_MASKED))
		correct(report(replay, EXPLAIN_WRONG, line, lvt_msr(replay),
			       replay->has_interrupted
				       ? "the interrupt fires only once: the CPU masks the LVT "
					 "entry (bit 16) as it delivers one, and the handler must "
					 "unmask it"
				       : "the interrupt is lost, because the LVT entry is masked "
					 "(bit 16)"),
			model_lvt(model) & ~LVT_MASKED);
	if (is_raised && !model_take_interrupt(model, true) && is_first_mention(replay, TOPIC_EOI))
		report(replay, EXPLAIN_WRONG, line, lvt_msr(replay),
		       "the interrupt fires only once: the last one's handler sent no EOI; write 0 "
		       "to offset 0xb0 of the APIC, or to MSR 0x80b");
	replay->has_interrupted |= is_raised;
}

/* Follows the counters that interrupt through `amount` events; only the last may wrap one. */
static void follow_periods(struct replay *replay, uint32_t line, enum model_event event,
			   uint64_t amount, uint32_t ring)
{
	const struct model_cpu *cpu = &replay->model.cpu;
	struct model_counter counter;

	for (uint32_t number = 0; number < MODEL_COUNTERS; number++) {
		struct watch *watch = &replay->watches[number];

		if (!model_find_counter(&replay->model, number, &counter) ||
		    counter.event != event || (counter.idle & ~MODEL_IDLE_FROZEN) ||
		    !(counter.rings >> ring & 1) || !counter.interrupts)
			continue;
		watch->since_wrap += watch->has_wrapped ? amount : 0;
		if (watch->period && watch->since_wrap >= watch->period &&
		    is_first_mention(replay, TOPIC_RELOAD))
			add_duties(report(replay, EXPLAIN_WRONG, line, watch->preload.msr,
					  "%s interrupts only once: after it wraps it counts on "
					  "from 0, and nothing wrote " HEX " to it again; ",
					  name_counter(number), watch->preload.value),
				   cpu);
		if (counter.value + amount < BIT(counter.width_bits))
			continue;
		watch->has_wrapped = true;
		if (cpu->version >= 2 && (status_of(&replay->model) & BIT(number)) &&
		    is_first_mention(replay, TOPIC_STATUS))
			correct(report(replay, EXPLAIN_WRONG, line, status_clear_msr(cpu),
				       "the last overflow's status bit is still set, so the next "
				       "cannot be told from it; the handler must clear it through "
				       "MSR 0x%x",
				       status_clear_msr(cpu)),
				status_of(&replay->model));
	}
}

/* The ring that the paste names, or else one in which something counts. */
static uint32_t ring_for(const struct replay *replay, enum model_event event)
{
	if (replay->ring != UINT32_MAX)
		return replay->ring;
	return model_until_overflow(&replay->model, event, 3) == MODEL_NEVER &&
			       model_until_overflow(&replay->model, event, 0) != MODEL_NEVER
		       ? 0
		       : 3;
}

static void retire(struct replay *replay, uint32_t line, enum model_event event, uint64_t left)
{
	struct model *model = &replay->model;
	uint32_t ring = ring_for(replay, event);
	struct model_totals before = model->totals;

	if (!replay->lvt.line && is_first_mention(replay, TOPIC_LVT))
		put_lvt(model, LVT_NMI);
	if (event == MODEL_BRANCHES || event == MODEL_TAKEN_BRANCHES) {
		take_branches(replay, line, left);
		/* Branches go on while a handler is pending, so only the first interrupt counts. */
		if (model->totals.interrupts > before.interrupts)
			before.interrupts_lost = model->totals.interrupts_lost;
		deliver(replay, line, &before);
	}
	while (left) {
		uint64_t until = model_until_overflow(model, event, ring);
		uint64_t amount = until < left ? until : left;

		before = model->totals;
		follow_periods(replay, line, event, amount, ring);
		model_retire_event(model, event, amount, ring);
		deliver(replay, line, &before);
		left -= amount;
	}
}

void replay_retire(struct replay *replay, uint32_t line, struct value amount, const char *name)
{
	struct explain_step *step = add_step(replay, line, "retire", value_unknown(NULL), amount);
	struct suggestion nearest = { .word = name };
	enum model_event event = 0;

	for (; event < MODEL_EVENTS && !words_equal(name, model_event_name(event)); event++)
		suggestion_offer(&nearest, model_event_name(event));
	if (!step)
		return;
	snprintf(step->name, sizeof(step->name), "%s", name);
	if (event == MODEL_EVENTS) {
		report(replay, EXPLAIN_NOTE, line, NO_MSR,
		       "'%s' is not an event that can be retired, so nothing was; try '%s'", name,
		       nearest.best ? nearest.best : "instructions");
	} else if (!step->has_value || amount.bits > MAX_RETIRED) {
		mark_gap(report_unknown(replay, line, NO_MSR, "an amount of at most 2^42", amount));
	} else {
		replay->explanation->replayed++;
		replay->retired_events |= 1u << event;
		replay_work(replay);
		retire(replay, line, event, amount.bits);
	}
}

/* A counter that is loaded to overflow soon, while none asks for an interrupt. */
static void check_silent_overflow(struct replay *replay)
{
	for (uint32_t number = 0; number < MODEL_COUNTERS; number++) {
		const struct watch *watch = &replay->watches[number];
		uint32_t bit = number >= MODEL_FIXED   ? 4 * (number - MODEL_FIXED) + 3
			       : watch->shown.escr_msr ? 26
						       : 20;

		if (watch->has_run && watch->period && replay->model.cpu.pmu != MODEL_PMU_PENTIUM)
			correct(report(replay, replay->has_unmasked ? EXPLAIN_WRONG : EXPLAIN_NOTE,
				       watch->control.line, watch->control.msr,
				       "the counter is loaded to overflow after %" PRIu64
				       " events, but interrupts only if bit %u is set here",
				       watch->period, bit),
				watch->control.value | BIT(bit));
	}
}

void finish_sampling(struct replay *replay)
{
	uint64_t interrupting = replay->ever_interrupting,
		 missed = interrupting & ~replay->acknowledged;
	const struct written *clear = &replay->written[MODEL_REG_STATUS_CLEAR][0];

	if (!interrupting) {
		check_silent_overflow(replay);
		return;
	}

	const struct watch *first = &replay->watches[__builtin_ctzll(interrupting)];
	if (replay->lvt.line && !replay->has_unmasked && is_first_mention(replay, TOPIC_MASKED))
		correct(report(replay, EXPLAIN_WRONG, replay->lvt.line, lvt_msr(replay),
			       "the LVT entry stays masked (bit 16), so every interrupt is lost"),
			replay->lvt.value & ~LVT_MASKED);
	if (missed == interrupting && replay->acknowledged &&
	    !(replay->acknowledged & (replay->ever_programmed | ~mask_of(MODEL_COUNTERS))))
		correct(report(replay, EXPLAIN_WRONG, clear->line, clear->msr,
			       "this clears the status of no counter that is in use"),
			interrupting);
	if (!(replay->said & TOPIC_RELOAD))
		add_duties(report(replay, EXPLAIN_NOTE, first->control.line, first->control.msr,
				  "%sfor more than one interrupt, ",
				  replay->lvt.line ? ""
						   : "the excerpt does not show the APIC's LVT "
						     "entry, which resets masked; and "),
			   &replay->model.cpu);
}

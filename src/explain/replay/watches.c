/*
 * Follows each counter through the paste. Set-up and tear-down pass through many states that count
 * nothing, so the mistake is a counter that is given an event and never runs with it.
 */
#include "explain/checks/checks.h"

#include <stdio.h>

#define AMD_MERGE_EVENT UINT64_C(0xf000000ff)
#define CCCR_THREAD_AND_OVERFLOW UINT64_C(0x80030000)
#define CCCR_CASCADE BIT(30)
#define ESCR_THREAD_1 0x3u

static struct written control_of(const struct replay *replay, uint32_t number)
{
	enum model_pmu pmu = replay->model.cpu.pmu;

	if (number >= MODEL_FIXED)
		return replay->written[MODEL_REG_FIXED_CTRL][0];
	if (pmu == MODEL_PMU_PENTIUM)
		return replay->written[MODEL_REG_CESR][0];
	return replay
		->written[pmu == MODEL_PMU_PENTIUM4 ? MODEL_REG_CCCR : MODEL_REG_SELECT][number];
}

static bool is_programmed(const struct replay *replay, uint32_t number,
			  const struct model_counter *counter)
{
	struct written control = control_of(replay, number);
	enum model_pmu pmu = replay->model.cpu.pmu;

	if (control.is_unknown)
		return false;
	if (number >= MODEL_FIXED)
		return control.value >> 4 * (number - MODEL_FIXED) & 0xf;
	if (pmu == MODEL_PMU_PENTIUM)
		return control.value >> 16 * number & 0xffff;
	if (pmu == MODEL_PMU_PENTIUM4)
		return control.value & ~CCCR_THREAD_AND_OVERFLOW;
	return counter->code && counter->code != AMD_MERGE_EVENT;
}

/* Why it stands still on hardware, with the benefit of every doubt. */
static uint32_t idle_of(const struct replay *replay, uint32_t number,
			const struct model_counter *counter)
{
	uint32_t idle = counter->idle & ~(MODEL_IDLE_UNMODELLED | MODEL_IDLE_GUEST_ONLY);

	if (replay->model.cpu.pmu == MODEL_PMU_P6 &&
	    replay->written[MODEL_REG_SELECT][0].is_unknown)
		idle &= ~MODEL_IDLE_DISABLED;
	if (counter->escr_msr) {
		const struct written *escr =
			&replay->written[MODEL_REG_ESCR][counter->escr_msr - FIRST_ESCR];

		if (escr->is_unknown || (escr->value & ESCR_THREAD_1))
			idle &= ~MODEL_IDLE_NO_RING;
		if (control_of(replay, number).value & CCCR_CASCADE)
			idle &= ~MODEL_IDLE_DISABLED;
	}
	return idle;
}

static void begin_watch(struct watch *watch)
{
	watch->has_run = watch->was_read = watch->has_seen_work = false;
	watch->was_last_read_early = false;
	watch->always_idle = UINT32_MAX;
	watch->global.line = 0;
}

/*
 * Whether a write to the global control that stops a counter shows that it was never meant to run
 * before: it ran only because the bit is set after reset, or the write was meant to start others.
 */
static bool cancels_run(const struct watch *watch, const struct written *global, uint64_t old_value)
{
	if (global->is_from_reset || watch->was_read ||
	    (watch->has_seen_work && (watch->global.line || !global->value)))
		return false;
	return !watch->global.line || (global->value & ~old_value);
}

static void update(struct replay *replay, uint32_t number, const struct model_counter *now,
		   bool is_global_write, uint64_t old_value)
{
	const struct written *global = &replay->written[MODEL_REG_GLOBAL_CTRL][0];
	struct watch *watch = &replay->watches[number];
	bool is_set = is_programmed(replay, number, now);
	bool is_new = is_set &&
		      (!watch->is_programmed || (now->code != watch->now.code && !now->escr_msr));
	uint32_t idle = idle_of(replay, number, now);

	/* A select may be built up in steps, so a code that gives way to another is not judged. */
	if (watch->is_programmed && !watch->has_run && !control_of(replay, number).is_unknown &&
	    (!is_set || (is_new && watch->was_read)))
		report_idle(replay, number);
	if (is_new ||
	    (is_global_write && watch->is_running && idle && cancels_run(watch, global, old_value)))
		begin_watch(watch);
	watch->is_programmed = is_set;
	watch->is_running = is_set && !idle;
	if (!is_set)
		return;
	replay->ever_programmed |= BIT(number);
	watch->now = *now;
	watch->now.idle = idle;
	/* Of several tries, the one nearest to working is the one to correct. */
	if (is_new || !(idle & ~watch->always_idle & (MODEL_IDLE_DISABLED | MODEL_IDLE_NO_RING)))
		watch->control = control_of(replay, number);
	if (global->value || !watch->global.line)
		watch->global = *global;
	watch->always_idle &= idle;
	watch->has_run |= !idle;
	if (!idle || !watch->has_run)
		watch->shown = *now;
	if (now->interrupts)
		replay->ever_interrupting |= BIT(number);
	if (is_new && number < MODEL_FIXED && replay->model.cpu.select_bits)
		check_event(replay, &watch->control, number);
}

static void note_preload(struct replay *replay, const struct model_register *reg)
{
	bool is_fixed = reg->kind == MODEL_REG_FIXED_COUNTER;
	uint32_t number = reg->index + (is_fixed ? MODEL_FIXED : 0);
	struct watch *watch = &replay->watches[number];
	struct model_counter counter;

	if (!model_find_counter(&replay->model, number, &counter))
		return;
	watch->preload = replay->written[is_fixed ? reg->kind : MODEL_REG_COUNTER][reg->index];
	watch->period = counter.value >> (counter.width_bits - 1)
				? BIT(counter.width_bits) - counter.value
				: 0;
	watch->has_wrapped = watch->is_preload_checked = false;
	watch->since_wrap = 0;
}

void watch_write(struct replay *replay, const struct model_register *reg, uint64_t old_value)
{
	struct model_counter now;

	if (reg->kind >= MODEL_REG_COUNTER && reg->kind <= MODEL_REG_FIXED_COUNTER)
		note_preload(replay, reg);
	for (uint32_t number = 0; number < MODEL_COUNTERS; number++) {
		if (!model_find_counter(&replay->model, number, &now))
			continue;
		update(replay, number, &now, reg->kind == MODEL_REG_GLOBAL_CTRL, old_value);
		if (replay->watches[number].is_running && now.interrupts)
			check_period(replay, number);
	}
}

void watch_read(struct replay *replay, uint32_t line, uint64_t msr, uint32_t number)
{
	const struct written *global = &replay->written[MODEL_REG_GLOBAL_CTRL][0];

	replay->watches[number].was_read = true;
	replay->watches[number].was_last_read_early = !global->line;
	replay->ever_read |= BIT(number);
	if ((replay->ever_programmed & BIT(number)) || control_of(replay, number).is_unknown ||
	    (replay->stray.line && replay->stray.is_telling))
		return;

	uint64_t of_its_kind = number < MODEL_FIXED ? UINT32_MAX : ~(uint64_t)UINT32_MAX;
	bool is_chosen = global->value && !global->is_unknown && !global->is_from_reset;
	bool is_enabled = global->value & BIT(number);
	/* Otherwise something outside the excerpt may well have set it up. */
	bool is_telling = (replay->ever_programmed & of_its_kind) ||
			  (is_chosen && (is_enabled ? control_of(replay, number).line
						    : replay->ever_programmed));

	replay->stray = (struct stray_read){ line, number, msr, is_telling };
}

void replay_work(struct replay *replay)
{
	for (uint32_t number = 0; !replay->trial && number < MODEL_COUNTERS; number++)
		replay->watches[number].has_seen_work |= replay->watches[number].is_running;
}

bool has_count(const struct replay *replay, uint32_t number)
{
	const struct watch *watch = &replay->watches[number];

	return (replay->ever_programmed & BIT(number)) && !watch->preload.is_unknown &&
	       !(watch->shown.idle & MODEL_IDLE_UNMODELLED) &&
	       (replay->retired_events >> watch->shown.event & 1);
}

static void describe_event(struct replay *replay, uint32_t number, struct explain_counter *counter)
{
	const struct watch *watch = &replay->watches[number];
	const char *own = model_event_name(watch->shown.event);
	struct text name = { 0 };

	if (number < MODEL_FIXED && replay->model.cpu.select_bits)
		name_event(&replay->decoder.names, &replay->model.cpu, watch->control.value, &name);
	if (name.length || own)
		snprintf(counter->event, sizeof(counter->event), "%s",
			 name.length ? name.data : own);
	else if (number >= MODEL_FIXED)
		snprintf(counter->event, sizeof(counter->event), "top-down slots of one kind");
	else
		snprintf(counter->event, sizeof(counter->event), "code " HEX, watch->shown.code);
	end_text(replay, &name);
}

static void summarize(struct replay *replay, uint32_t number, const struct model_counter *last)
{
	struct explanation *explanation = replay->explanation;
	struct explain_counter *counter = &explanation->counters[explanation->counter_count++];
	const struct watch *watch = &replay->watches[number];
	bool is_known = replay->ever_programmed & BIT(number);

	counter->name = name_counter(number);
	counter->setting = is_known ? watch->shown : *last;
	counter->setting.value = last->value;
	counter->has_count = has_count(replay, number);
	counter->state = !is_known || replay->written[MODEL_REG_GLOBAL_CTRL][0].is_unknown
				 ? EXPLAIN_NOT_KNOWN
			 : watch->is_running	     ? EXPLAIN_COUNTS
			 : watch->has_run	     ? EXPLAIN_STOPPED
			 : may_have_run_early(watch) ? EXPLAIN_NOT_KNOWN
						     : EXPLAIN_IDLE;
	if (is_known)
		describe_event(replay, number, counter);
}

/* OS and USR are in one order in a select, and in the other in the fixed counters' control. */
static void note_opposite_rings(struct replay *replay, const struct watch *fixed)
{
	for (uint32_t number = 0; number < MODEL_FIXED; number++) {
		const struct watch *general = &replay->watches[number];

		if (general->has_run && fixed->has_run &&
		    !(general->shown.rings & fixed->shown.rings) &&
		    is_first_mention(replay, TOPIC_RINGS))
			report(replay, EXPLAIN_NOTE, fixed->control.line, fixed->control.msr,
			       "a fixed counter counts in %s and a general one in %s: here 1 is OS "
			       "and 2 is USR, the reverse of their order in an event select",
			       name_rings(fixed->shown.rings), name_rings(general->shown.rings));
	}
}

static void note_global_from_reset(struct replay *replay, uint32_t number)
{
	const struct model_cpu *cpu = &replay->model.cpu;
	const struct watch *watch = &replay->watches[number];

	if (cpu->version >= 2 && watch->has_run &&
	    !replay->written[MODEL_REG_GLOBAL_CTRL][0].line &&
	    replay->explanation->steps.count > 1 && is_first_mention(replay, TOPIC_GLOBAL))
		report(replay, EXPLAIN_NOTE, watch->control.line, watch->control.msr,
		       "the counter also needs bit %u of MSR 0x%x, which the excerpt does not "
		       "show: reset sets it, but the system may have cleared it",
		       number, global_ctrl_msr(cpu));
}

void finish_watches(struct replay *replay)
{
	struct model_counter last;

	for (uint32_t number = 0; number < MODEL_COUNTERS; number++) {
		const struct watch *watch = &replay->watches[number];

		if (!model_find_counter(&replay->model, number, &last))
			continue;
		if (watch->is_programmed && !watch->has_run)
			report_idle(replay, number);
		if (number < MODEL_FIXED && watch->has_run)
			check_response_filter(replay, watch);
		if (number >= MODEL_FIXED)
			note_opposite_rings(replay, watch);
		else
			note_global_from_reset(replay, number);
		if ((replay->ever_programmed & BIT(number)) ||
		    control_of(replay, number).is_unknown)
			summarize(replay, number, &last);
	}
	report_stray_read(replay);
}

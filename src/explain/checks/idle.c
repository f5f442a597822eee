/* Why a counter that was given an event never counts it. */
#include "checks.h"

#define CCCR_ENABLE_ANY_THREAD UINT64_C(0x31000)

struct subject {
	struct replay *replay;
	uint32_t number;
	const struct watch *watch;
	const char *name;
	enum explain_severity severity;
};

#define REPORT(subject, ...)                                                                       \
	report((subject)->replay, (subject)->severity, (subject)->watch->control.line,             \
	       (subject)->watch->control.msr, __VA_ARGS__)

/* One write is a value to decode, and cannot be expected to show the rest. */
static enum explain_severity severity_of_absence(const struct subject *subject)
{
	return subject->replay->explanation->steps.count > 1 ? subject->severity : EXPLAIN_NOTE;
}

bool may_have_run_early(const struct watch *watch)
{
	return watch->was_last_read_early && watch->global.line &&
	       watch->now.idle == MODEL_IDLE_GLOBAL;
}

static uint64_t blocked_by_global(const struct replay *replay)
{
	uint64_t blocked = 0;

	for (uint32_t number = 0; number < MODEL_COUNTERS; number++)
		if (replay->watches[number].is_programmed && !replay->watches[number].has_run &&
		    (replay->watches[number].now.idle & MODEL_IDLE_GLOBAL) &&
		    !may_have_run_early(&replay->watches[number]))
			blocked |= BIT(number);
	return blocked;
}

static void add_counter_list(struct text *text, uint64_t counters)
{
	for (bool is_first = true; counters; is_first = false) {
		const char *name = name_counter((uint32_t)__builtin_ctzll(counters));

		counters &= counters - 1;
		text_printf(text, "%s%s", is_first ? "" : counters ? ", " : " and ", name);
	}
}

static void report_global(const struct subject *subject)
{
	struct replay *replay = subject->replay;
	const struct written *global = &subject->watch->global;
	uint32_t line = global->line ? global->line : subject->watch->control.line;
	uint64_t blocked = blocked_by_global(replay) | BIT(subject->number), meant;
	struct model_register reg;
	struct text text = { 0 };

	if (replay->blamed_global_line == line)
		return;
	replay->blamed_global_line = line;
	model_find_register(&replay->model, global_ctrl_msr(&replay->model.cpu), &reg);

	const char *reason =
		reread_mask(global->value, reg.kept_bits, replay->ever_programmed, &meant);
	add_counter_list(&text, blocked);
	text_printf(&text,
		    " %s programmed but will not count: ", blocked & (blocked - 1) ? "are" : "is");
	if (global->line)
		text_printf(&text, HEX " leaves ", global->value);
	else
		text_add(&text, "reset leaves ");
	add_bit_list(&text, blocked);
	text_printf(&text, " of %s (0x%x) clear", reg.name, reg.msr);
	if (!global->line)
		text_add(&text, ", and nothing here writes it");
	if (reason)
		text_printf(&text, "; %s", reason);
	else if (global->line)
		meant = global->value | blocked;
	else
		meant = replay->ever_programmed;
	correct(report(replay, global->line ? subject->severity : severity_of_absence(subject),
		       line, reg.msr, "%s", text_string(&text)),
		meant);
	end_text(replay, &text);
}

static void report_select(const struct subject *subject, uint32_t idle)
{
	struct replay *replay = subject->replay;
	uint64_t value = subject->watch->control.value;
	bool shares_enable = replay->model.cpu.pmu == MODEL_PMU_P6 && subject->number == 1;
	bool lacks_enable = (idle & MODEL_IDLE_DISABLED) && !shares_enable;
	bool lacks_ring = idle & MODEL_IDLE_NO_RING;

	if (lacks_enable || lacks_ring)
		correct(REPORT(subject, "%s has an event but will not count: %s%s%s", subject->name,
			       lacks_enable ? "its enable bit, EN (22), is clear" : "",
			       lacks_enable && lacks_ring ? ", and " : "",
			       lacks_ring ? "neither ring bit, USR (16) nor OS (17), is set" : ""),
			value | (shares_enable ? 0 : SELECT_EN) |
				(lacks_ring ? SELECT_USR | SELECT_OS : 0));
	if ((idle & MODEL_IDLE_DISABLED) && shares_enable)
		report(replay, severity_of_absence(subject), subject->watch->control.line,
		       subject->watch->control.msr,
		       "PMC1 will not count: on this CPU the enable bit, EN (22), of MSR 0x186 "
		       "runs both counters, and it is clear; write " HEX " there",
		       replay->written[MODEL_REG_SELECT][0].value | SELECT_EN);
}

static bool has_written_an_escr(const struct replay *replay)
{
	for (size_t i = 0; i < REGISTER_INDICES; i++)
		if (replay->written[MODEL_REG_ESCR][i].value)
			return true;
	return false;
}

static void report_pentium4(const struct subject *subject, uint32_t idle)
{
	const struct watch *watch = subject->watch;
	uint32_t msr = watch->now.escr_msr;

	if (idle & MODEL_IDLE_DISABLED)
		correct(REPORT(subject,
			       "%s will not count: its CCCR needs the enable bit (12), and 3 in "
			       "the active-thread field (17:16)",
			       subject->name),
			watch->control.value | CCCR_ENABLE_ANY_THREAD);
	if (!msr) {
		REPORT(subject,
		       "%s has no ESCR with the number in bits 15:13; see the manual's table",
		       subject->name);
		return;
	}

	const struct written *escr = &subject->replay->written[MODEL_REG_ESCR][msr - FIRST_ESCR];
	if (!escr->line)
		report(subject->replay,
		       has_written_an_escr(subject->replay) ? subject->severity : EXPLAIN_NOTE,
		       watch->control.line, watch->control.msr,
		       "%s takes its event from the ESCR at 0x%x, which nothing here writes; put "
		       "the event there, or change the CCCR's select field (15:13)",
		       subject->name, msr);
	else if (idle & MODEL_IDLE_NO_RING)
		correct(report(subject->replay, subject->severity, escr->line, msr,
			       "%s will not count: its ESCR has no ring bit (0 to 3) set",
			       subject->name),
			escr->value | 0xc);
}

static void report_event(const struct subject *subject, uint32_t idle)
{
	const struct model_cpu *cpu = &subject->replay->model.cpu;
	const struct model_counter *counter = &subject->watch->now;
	struct text list = { 0 };
	uint64_t code;

	add_counter_list(&list, model_code_counters(cpu, counter->code));
	if ((idle & MODEL_IDLE_MISPLACED) && list.length && counter->escr_msr)
		REPORT(subject,
		       "the ESCR at 0x%x does not have this event; use the one that feeds %s",
		       counter->escr_msr, list.data);
	else if ((idle & MODEL_IDLE_MISPLACED) && list.length && cpu->select_bits)
		REPORT(subject, "%s cannot count code " HEX " on this CPU; only %s can",
		       subject->name, counter->code, list.data);
	end_text(subject->replay, &list);
	if (!(idle & MODEL_IDLE_UNAVAILABLE))
		return;

	/* It is an erratum, and the code is the documented one. */
	struct explain_finding *finding =
		report(subject->replay, EXPLAIN_NOTE, subject->watch->control.line,
		       subject->watch->control.msr,
		       "erratum: CPUID leaf 0xa marks %s (code " HEX
		       ") as not available on this CPU, so its count cannot be trusted",
		       model_event_name(counter->event), counter->code);
	if (model_event_code(cpu, counter->event, &code))
		correct(finding, (subject->watch->control.value & ~counter->code) | code);
}

void report_idle(struct replay *replay, uint32_t number)
{
	const struct watch *watch = &replay->watches[number];
	struct subject subject = { replay, number, watch, name_counter(number),
				   replay->has_missed_writes ? EXPLAIN_NOTE : EXPLAIN_WRONG };
	/* If each cause was absent at some time, they were still never all absent at once. */
	uint32_t idle = watch->always_idle ? watch->always_idle : watch->now.idle;
	enum model_pmu pmu = replay->model.cpu.pmu;

	if (replay->has_missed_writes)
		report_gap(replay, watch->control.line, watch->control.msr,
			   "%s runs only if a write that was not followed starts it", subject.name);
	if (may_have_run_early(watch))
		report(replay, EXPLAIN_NOTE, watch->control.line, watch->control.msr,
		       "%s is read before anything here writes MSR 0x%x, so it counts only if bit "
		       "%u is already set there, as Linux leaves it",
		       subject.name, watch->global.msr, number);
	else if (idle & MODEL_IDLE_GLOBAL)
		report_global(&subject);
	report_event(&subject, idle);
	if (pmu == MODEL_PMU_PENTIUM4)
		report_pentium4(&subject, idle);
	else if (number < MODEL_FIXED && pmu != MODEL_PMU_PENTIUM)
		report_select(&subject, idle);
	else if (idle & MODEL_IDLE_NO_RING) {
		uint32_t low = number < MODEL_FIXED ? 16 * number + 6 : 4 * (number - MODEL_FIXED);

		correct(REPORT(&subject,
			       "%s is programmed but will not count: neither ring bit, OS (%u) nor "
			       "USR (%u), is set",
			       subject.name, low, low + 1),
			watch->control.value | UINT64_C(3) << low);
	}
}

void report_stray_read(struct replay *replay)
{
	const struct stray_read *stray = &replay->stray;
	uint64_t programmed = replay->ever_programmed;
	bool is_wrong = stray->is_telling && !(programmed & replay->ever_read) &&
			!replay->has_missed_writes;
	struct model_counter other;
	const char *name = name_counter(stray->number);

	if (!stray->line || (programmed & BIT(stray->number)))
		return;
	if (is_wrong && !programmed) {
		report(replay, EXPLAIN_WRONG, stray->line, stray->msr,
		       "%s is enabled and read, but its control register gives it %s", name,
		       stray->number < MODEL_FIXED ? "no event; put one in bits 15:0"
						   : "no ring; set its bits in 0x38d");
	} else if (is_wrong) {
		model_find_counter(&replay->model, (uint32_t)__builtin_ctzll(programmed), &other);
		report(replay, EXPLAIN_WRONG, stray->line, stray->msr,
		       "this reads %s, which nothing here programs, and never %s, which is "
		       "programmed; read RDPMC index 0x%x, or MSR 0x%x",
		       name, name_counter((uint32_t)__builtin_ctzll(programmed)), other.rdpmc_index,
		       other.count_msr);
	} else if (stray->number >= MODEL_FIXED) {
		report(replay, EXPLAIN_NOTE, stray->line, stray->msr,
		       "reading %s is not enough: it counts only with a ring bit in "
		       "IA32_FIXED_CTR_CTRL (0x38d) and bit %u of IA32_PERF_GLOBAL_CTRL (0x38f), "
		       "which the excerpt does not show",
		       name, stray->number);
	} else {
		report(replay, EXPLAIN_NOTE, stray->line, stray->msr,
		       "the excerpt does not show %s being given an event, a ring and its enable "
		       "bits",
		       name);
	}
}

#include "report.h"

#include "explain/explain.h"

#include <inttypes.h>

#define CYCLE_EVENTS                                                                               \
	(1u << MODEL_CYCLES | 1u << MODEL_REF_CYCLES | 1u << MODEL_SLOTS |                         \
	 1u << MODEL_FRONTEND_STALLS | 1u << MODEL_BACKEND_STALLS)

static const struct {
	uint32_t seen;
	const char *text;
} remarks[] = {
	{ VIRTUAL_SAW_BRANCH_RECORDING,
	  "Recorded branches are exact; whether each was predicted is simulated." },
	{ VIRTUAL_SAW_BAD_TRACE_MEMORY,
	  "Branch records were lost, as the debug store points at memory that the program lacks; "
	  "check its layout with 'tare explain'." },
	{ VIRTUAL_SAW_INTERRUPTS,
	  "The PMU's interrupts are not delivered, so no handler ran; poll its status instead." },
	{ VIRTUAL_SAW_FULL_TRACE,
	  "Branch records were lost, as the buffer was full; enlarge it, or drain it sooner." },
	{ VIRTUAL_SAW_KERNEL_MODE,
	  "A counter was asked for kernel mode, but what the kernel ran is not counted." },
	{ VIRTUAL_SAW_OTHER_CPU,
	  "An event for one CPU did not count while its thread was on another. A thread is on the "
	  "lowest CPU of its affinity; pin it, or open the event with a cpu of -1." },
	{ VIRTUAL_SAW_STALE_EVENT,
	  "A software event in a group stands still when another thread reads it; open it apart." },
	{ VIRTUAL_SAW_KERNEL_EVENTS,
	  "The kernel's own events, such as task-clock and page-faults, include the translator's "
	  "work." },
	{ VIRTUAL_SAW_SAMPLING,
	  "An event for sampling was refused with EOPNOTSUPP; use 'tare record' for that." },
	{ VIRTUAL_SAW_OTHER_PROCESS,
	  "An event on another process or a whole CPU was refused with EACCES; use 'tare stat' for "
	  "that." },
	{ VIRTUAL_SAW_TOO_MANY_THREADS, "Threads and programs after the first 131,072 were not "
					"counted; run a smaller part of the "
					"job." },
};

static uint32_t quality_of(const struct virtual_outcome *outcome, uint32_t event)
{
	if (outcome->uncounted || outcome->log->seen & VIRTUAL_SAW_TOO_MANY_THREADS ||
	    (event == MODEL_INSTRUCTIONS ? outcome->has_estimated_instructions
					 : !!outcome->estimated))
		return TARE_ESTIMATED;
	return virtual_is_exact(event) ? TARE_EXACT : TARE_SIMULATED;
}

static void add_fault(struct virtual_report *report, const struct virtual_fault *fault)
{
	struct virtual_finding *finding = &report->findings[report->finding_count++];

	finding->is_fault = true;
	finding->has_msr = fault->model.fault.access != MODEL_ACCESS_RDPMC;
	finding->msr = fault->model.fault.address;
	finding->stopped_program = fault->is_fatal;
	explain_fault(&finding->message, &fault->model);
	places_find(finding, fault);
}

static void add_counter_names(struct text *text, uint64_t counters)
{
	for (const char *before = ""; counters; counters &= counters - 1, before = ", ") {
		uint32_t number = (uint32_t)__builtin_ctzll(counters);

		text_printf(text, "%s%s counter %u", before,
			    number < MODEL_FIXED ? "general" : "fixed", number % MODEL_FIXED);
	}
}

/* One CPU's are enough to show the mistake. */
static void add_idle_reads(struct virtual_report *report, const struct virtual_log *log)
{
	uint32_t cpu = 0;

	while (cpu < VIRTUAL_MAX_CPUS && !log->idle_reads[cpu])
		cpu++;
	if (cpu == VIRTUAL_MAX_CPUS)
		return;

	struct text *message = &report->findings[report->finding_count++].message;
	text_printf(message, "the program read 0 from what was never enabled on CPU %u (", cpu);
	add_counter_names(message, log->idle_reads[cpu]);
	text_add(message, "), and that is no count; open a perf event or program the counter "
			  "there first, and check that code with 'tare explain'");
}

static void note_codes(struct notes *notes, const struct virtual_codes *list, const char *effect)
{
	struct text note = { 0 };

	if (!list->count)
		return;
	text_add(&note, "These event codes are not modelled:");
	for (uint32_t i = 0; i < list->count && i < VIRTUAL_MAX_CODES; i++)
		text_printf(&note, "%s 0x%" PRIx64, i ? "," : "", list->codes[i]);
	text_printf(&note, "; %s.", effect);
	notes_take(notes, &note);
}

static void add_notes(struct notes *notes, const struct virtual_outcome *outcome)
{
	const struct virtual_log *log = outcome->log;

	if (log->events & CYCLE_EVENTS)
		notes_add(notes,
			  "Cycles are 1 for each instruction, %u for each branch miss, %u for each "
			  "L1 miss and %u for each last-level miss.",
			  VIRTUAL_BRANCH_MISS_CYCLES, VIRTUAL_L1_MISS_CYCLES,
			  VIRTUAL_LLC_MISS_CYCLES);
	note_codes(notes, &log->read_codes,
		   "what the program read from such a counter is no count");
	note_codes(notes, &log->refused_codes, "perf_event_open refused them with ENOENT");
	for (size_t i = 0; i < ARRAY_COUNT(remarks); i++)
		if (log->seen & remarks[i].seen)
			notes_add(notes, "%s", remarks[i].text);
	if (outcome->uncounted)
		notes_add(notes, "Part of the job had no virtual PMU: %s.", outcome->uncounted);
	if (outcome->estimated && log->events)
		notes_add(notes, "Counts are estimated: %s.", outcome->estimated);
	if (outcome->shortage)
		notes_add(notes, "%s", outcome->shortage);
}

void virtual_report_make(struct virtual_report *report, const struct virtual_outcome *outcome)
{
	const struct virtual_log *log = outcome->log;

	*report = (struct virtual_report){ .outcome = outcome };
	for (uint32_t event = 0; event < MODEL_EVENTS; event++) {
		if (!(log->events >> event & 1) || !virtual_can_count(event))
			continue;
		report->events[report->event_count].name = model_event_name(event);
		report->events[report->event_count++].quality = quality_of(outcome, event);
	}
	for (uint32_t i = 0; i < log->fault_count && i < VIRTUAL_MAX_FAULTS; i++)
		add_fault(report, &log->faults[i]);
	add_idle_reads(report, log);
	add_notes(&report->notes, outcome);
}

void virtual_report_free(struct virtual_report *report)
{
	for (uint32_t i = 0; i < report->finding_count; i++) {
		foreach (place, report->findings[i].places) {
			free(place->function);
			free(place->file);
			free(place->module);
		}
		free(report->findings[i].places.items);
		text_free(&report->findings[i].message);
	}
	notes_free(&report->notes);
}

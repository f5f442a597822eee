#include "report.h"

#include "base/notes.h"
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
					"counted; run a smaller part of the job." },
};

struct outcome {
	const struct virtual_log *log;
	const char *uncounted; /* why part of the job had no virtual PMU, or NULL */
	const char *estimated; /* why the translator's counts are, or NULL */
	bool has_estimated_instructions;
};

static uint32_t quality_of(const struct outcome *outcome, uint32_t event)
{
	if (outcome->uncounted || outcome->log->seen & VIRTUAL_SAW_TOO_MANY_THREADS ||
	    (event == MODEL_INSTRUCTIONS ? outcome->has_estimated_instructions
					 : !!outcome->estimated))
		return TARE_ESTIMATED;
	return virtual_is_exact(event) ? TARE_EXACT : TARE_SIMULATED;
}

static void put_events(struct text *text, const struct outcome *outcome, uint32_t events,
		       uint32_t quality)
{
	bool has_any = false;

	for (uint32_t event = 0; event < MODEL_EVENTS; event++) {
		if (!(events >> event & 1) || quality_of(outcome, event) != quality)
			continue;
		if (!has_any)
			text_printf(text, "  %s:", tare_quality_name(quality));
		text_printf(text, "%s %s", has_any ? "," : "", model_event_name(event));
		has_any = true;
	}
	text_add(text, has_any ? "\n" : "");
}

static void write_events(struct draft *draft, const struct outcome *outcome)
{
	uint32_t events = 0;

	json_open_array(&draft->json, "events");
	for (uint32_t event = 0; event < MODEL_EVENTS; event++) {
		if (!(outcome->log->events >> event & 1) || !virtual_can_count(event))
			continue;
		events |= 1u << event;
		json_open_row(&draft->json, NULL);
		json_put_string(&draft->json, "name", model_event_name(event));
		json_put_string(&draft->json, "quality",
				tare_quality_name(quality_of(outcome, event)));
		json_close(&draft->json);
	}
	json_close(&draft->json);
	text_add(draft->text, events ? " counted\n" : " counted no event\n");
	put_events(draft->text, outcome, events, TARE_EXACT);
	put_events(draft->text, outcome, events, TARE_SIMULATED);
	put_events(draft->text, outcome, events, TARE_ESTIMATED);
}

/* Frees the message. `fault` is NULL for a mistake that the CPU lets pass. */
static void write_finding(struct draft *draft, struct text *message,
			  const struct virtual_fault *fault)
{
	const char *severity = fault ? "fault" : "wrong";
	struct json *json = &draft->json;
	struct places places = { 0 };

	if (fault)
		places_find(&places, fault);
	text_add(draft->text, "  ");
	output_paint(draft->text, draft->output, fault ? COLOUR_RED : COLOUR_YELLOW, severity);
	text_printf(draft->text, ": %s\n", text_string(message));

	uint32_t line = places.items[0].frames[0].line;
	json_open_object(json, NULL);
	json_put_string(json, "severity", severity);
	json_put_count(json, "line", line ? line : TARE_NO_VALUE);
	json_put_hex(json, "msr", fault && fault->model.fault.access != MODEL_ACCESS_RDPMC,
		     fault ? fault->model.fault.address : 0);
	json_put_string(json, "message", message->data);
	json_put_truth(json, "stopped_program", fault && fault->is_fatal);
	places_finish(&places, draft);
	json_close(json);
	if (fault)
		text_add(draft->text, fault->is_fatal
					      ? "    That process was stopped, by SIGSEGV.\n"
					      : "    /dev/cpu gave it EIO.\n");
	draft->report->has_failed |= message->has_failed;
	text_free(message);
}

static void add_counter_names(struct text *text, uint64_t counters)
{
	for (const char *before = ""; counters; counters &= counters - 1, before = ", ") {
		uint32_t number = (uint32_t)__builtin_ctzll(counters);

		text_printf(text, "%s%s counter %u", before,
			    number < MODEL_FIXED ? "general" : "fixed", number % MODEL_FIXED);
	}
}

static void write_findings(struct draft *draft, const struct virtual_log *log)
{
	struct text message = { 0 };

	json_open_array(&draft->json, "findings");
	for (uint32_t i = 0; i < log->fault_count && i < VIRTUAL_MAX_FAULTS; i++) {
		explain_fault(&message, &log->faults[i].model);
		write_finding(draft, &message, &log->faults[i]);
	}
	for (uint32_t cpu = 0; cpu < VIRTUAL_MAX_CPUS; cpu++) {
		if (!log->idle_reads[cpu])
			continue;
		text_printf(&message, "the program read 0 from what was never enabled on CPU %u (",
			    cpu);
		add_counter_names(&message, log->idle_reads[cpu]);
		text_add(&message,
			 "), and that is no count; open a perf event or program the counter "
			 "there first, and check that code with 'tare explain'");
		write_finding(draft, &message, NULL);
		break; /* one CPU's are enough to show the mistake */
	}
	json_close(&draft->json);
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

static void add_notes(struct notes *notes, const struct outcome *outcome)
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
}

void run_write_report(struct text *text, const struct output *output, const struct launch *launch,
		      const char *cpu_name, const char *stand_in_for)
{
	const struct virtual_header *header = launch->device_memory;
	const struct event_list *list = &launch->plan->events;
	const struct program_end *end = &launch->end;
	struct event_result events[TARE_MAX_EVENTS] = { 0 };
	struct outcome outcome = { .log = &header->log };
	struct notes notes = { 0 };
	struct draft draft;

	launch_read(launch, events);
	outcome.uncounted = events[0].quality == TARE_INVALID ? events[0].reason : NULL;
	for (uint32_t i = 0; i < list->count; i++) {
		if (events[i].quality != TARE_ESTIMATED)
			continue;
		outcome.estimated = events[i].reason;
		outcome.has_estimated_instructions |= list->events[i].id == EVENT_INSTRUCTIONS;
	}
	add_notes(&notes, &outcome);
	if (launch->shortage)
		notes_add(&notes, "%s", launch->shortage);

	draft_open(&draft, text, output, "tare-run");
	text_add(draft.text, "tare run: the virtual PMU of ");
	text_add_visible(draft.text, cpu_name);
	if (stand_in_for)
		text_printf(draft.text, " (%s)", stand_in_for);
	json_put_string(&draft.json, "cpu", cpu_name);
	json_put_strings(&draft.json, "command", (const char *const *)launch->command);
	json_put_count(&draft.json, "exit_status",
		       end->signal ? TARE_NO_VALUE : (int64_t)end->exit_status);
	json_put_count(&draft.json, "signal", end->signal ? (int64_t)end->signal : TARE_NO_VALUE);
	write_events(&draft, &outcome);
	notes_write_text(draft.text, &notes, "  ");
	write_findings(&draft, outcome.log);
	notes_write_json(&draft.json, &notes);
	draft_close(&draft);
	notes_free(&notes);
}

/* What `tare run` says once the program has ended. */
#include "run.h"

#include "explain/explain.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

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

static uint32_t quality_of(const struct run_outcome *outcome, uint32_t event)
{
	if (outcome->uncounted || outcome->log->seen & VIRTUAL_SAW_TOO_MANY_THREADS ||
	    (event == MODEL_INSTRUCTIONS ? outcome->has_estimated_instructions
					 : !!outcome->estimated))
		return TARE_ESTIMATED;
	return virtual_is_exact(event) ? TARE_EXACT : TARE_SIMULATED;
}

static json_t *describe_events(const struct run_outcome *outcome)
{
	const struct virtual_log *log = outcome->log;
	json_t *events = json_array();

	for (uint32_t event = 0; event < MODEL_EVENTS; event++) {
		uint32_t quality = quality_of(outcome, event);

		if (log->events >> event & 1 && virtual_can_count(event))
			json_array_append_new(events, json_pack("{s:s, s:s}", "name",
								model_event_name(event), "quality",
								tare_quality_name(quality)));
	}
	return events;
}

static json_t *describe_fault(const struct virtual_fault *fault)
{
	json_t *places = run_describe_places(fault);
	json_t *line = json_object_get(json_array_get(places, 0), "line");
	bool has_msr = fault->model.fault.access != MODEL_ACCESS_RDPMC;
	json_t *finding = json_object();
	struct text message = { 0 };
	char msr[NUMBER_BYTES];

	explain_fault(&message, &fault->model);
	snprintf(msr, sizeof(msr), "0x%x", fault->model.fault.address);
	json_object_set_new(finding, "severity", json_string("fault"));
	json_object_set(finding, "line", line ? line : json_null());
	json_object_set_new(finding, "msr", document_string(has_msr ? msr : NULL));
	json_object_set_new(finding, "message", document_string(message.data));
	json_object_set_new(finding, "stopped_program", json_boolean(fault->is_fatal));
	json_object_set_new(finding, "places", places);
	text_free(&message);
	return finding;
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
static void add_idle_reads(json_t *findings, const struct virtual_log *log)
{
	struct text message = { 0 };
	uint32_t cpu = 0;

	while (cpu < VIRTUAL_MAX_CPUS && !log->idle_reads[cpu])
		cpu++;
	if (cpu == VIRTUAL_MAX_CPUS)
		return;
	text_printf(&message, "the program read 0 from what was never enabled on CPU %u (", cpu);
	add_counter_names(&message, log->idle_reads[cpu]);
	text_add(&message, "), and that is no count; open a perf event or program the counter "
			   "there first, and check that code with 'tare explain'");
	json_array_append_new(findings,
			      json_pack("{s:s, s:n, s:n, s:o, s:b, s:[]}", "severity", "wrong",
					"line", "msr", "message", document_string(message.data),
					"stopped_program", false, "places"));
	text_free(&message);
}

static void add_note(json_t *notes, struct text *note)
{
	json_array_append_new(notes, document_string(note->data));
	text_free(note);
}

static void note_codes(json_t *notes, const struct virtual_codes *list, const char *effect)
{
	struct text note = { 0 };

	if (!list->count)
		return;
	text_add(&note, "These event codes are not modelled:");
	for (uint32_t i = 0; i < list->count && i < VIRTUAL_MAX_CODES; i++)
		text_printf(&note, "%s 0x%" PRIx64, i ? "," : "", list->codes[i]);
	text_printf(&note, "; %s.", effect);
	add_note(notes, &note);
}

static json_t *describe_notes(const struct run_outcome *outcome)
{
	const struct virtual_log *log = outcome->log;
	json_t *notes = json_array();
	struct text note = { 0 };

	if (log->events & CYCLE_EVENTS) {
		text_printf(
			&note,
			"Cycles are 1 for each instruction, %u for each branch miss, %u for each "
			"L1 miss and %u for each last-level miss.",
			VIRTUAL_BRANCH_MISS_CYCLES, VIRTUAL_L1_MISS_CYCLES,
			VIRTUAL_LLC_MISS_CYCLES);
		add_note(notes, &note);
	}
	note_codes(notes, &log->read_codes,
		   "what the program read from such a counter is no count");
	note_codes(notes, &log->refused_codes, "perf_event_open refused them with ENOENT");
	for (size_t i = 0; i < ARRAY_COUNT(remarks); i++)
		if (log->seen & remarks[i].seen)
			json_array_append_new(notes, json_string(remarks[i].text));
	if (outcome->uncounted) {
		text_printf(&note, "Part of the job had no virtual PMU: %s.", outcome->uncounted);
		add_note(notes, &note);
	}
	if (outcome->estimated && log->events) {
		text_printf(&note, "Counts are estimated: %s.", outcome->estimated);
		add_note(notes, &note);
	}
	if (outcome->shortage)
		json_array_append_new(notes, json_string(outcome->shortage));
	return notes;
}

static json_t *describe(const struct run_outcome *outcome)
{
	json_t *document = document_new("tare-run");
	json_t *command = json_array(), *findings = json_array();
	int status = outcome->wait_status;

	for (char **word = outcome->command; *word; word++)
		json_array_append_new(command, document_string(*word));
	for (uint32_t i = 0; i < outcome->log->fault_count && i < VIRTUAL_MAX_FAULTS; i++)
		json_array_append_new(findings, describe_fault(&outcome->log->faults[i]));
	add_idle_reads(findings, outcome->log);
	json_object_set_new(document, "cpu", document_string(outcome->cpu_name));
	json_object_set_new(document, "command", command);
	json_object_set_new(document, "exit_status",
			    WIFEXITED(status) ? json_integer(WEXITSTATUS(status)) : json_null());
	json_object_set_new(document, "signal",
			    WIFSIGNALED(status) ? json_integer(WTERMSIG(status)) : json_null());
	json_object_set_new(document, "events", describe_events(outcome));
	json_object_set_new(document, "findings", findings);
	json_object_set_new(document, "notes", describe_notes(outcome));
	return document;
}

static void put_events(struct text *text, const json_t *events, uint32_t quality)
{
	const char *name = tare_quality_name(quality);
	bool has_any = false;

	for (size_t i = 0; i < json_array_size(events); i++) {
		const json_t *event = json_array_get(events, i);

		if (strcmp(document_member(event, "quality"), name) != 0)
			continue;
		if (!has_any)
			text_printf(text, "  %s:", name);
		text_printf(text, "%s %s", has_any ? "," : "", document_member(event, "name"));
		has_any = true;
	}
	text_add(text, has_any ? "\n" : "");
}

static void put_place(struct text *text, const json_t *place, bool is_first)
{
	bool is_guess = json_is_true(json_object_get(place, "is_guess"));
	json_int_t line = json_integer_value(json_object_get(place, "line"));

	text_add(text, is_first ? "    at " : is_guess ? "    probably from " : "    from ");
	text_add_visible(text, document_member(place, line ? "file" : "module"));
	if (line)
		text_printf(text, ":%d", (int)line);
	else
		text_printf(text, " (%s)", document_member(place, "address"));
	text_add(text, *document_member(place, "function") ? ", in " : "");
	text_add_visible(text, document_member(place, "function"));
	text_add(text, "\n");
}

static void put_finding(struct text *text, const struct output *output, const json_t *finding)
{
	const json_t *places = json_object_get(finding, "places");
	const char *severity = document_member(finding, "severity");
	bool is_fault = !strcmp(severity, "fault");

	text_add(text, "  ");
	output_paint(text, output, is_fault ? COLOUR_RED : COLOUR_YELLOW, 0, severity);
	text_printf(text, ": %s\n", document_member(finding, "message"));
	for (size_t i = 0; i < json_array_size(places); i++)
		put_place(text, json_array_get(places, i), !i);
	if (is_fault)
		text_add(text, json_is_true(json_object_get(finding, "stopped_program"))
				       ? "    That process was stopped, by SIGSEGV.\n"
				       : "    /dev/cpu gave it EIO.\n");
}

static void put_report(struct text *text, const struct output *output,
		       const struct run_outcome *outcome, const json_t *document)
{
	const json_t *events = json_object_get(document, "events");
	const json_t *findings = json_object_get(document, "findings");
	const json_t *notes = json_object_get(document, "notes");

	text_add(text, "tare run: the virtual PMU of ");
	text_add_visible(text, outcome->cpu_name);
	if (outcome->stand_in_for)
		text_printf(text, " (%s)", outcome->stand_in_for);
	text_add(text, json_array_size(events) ? " counted\n" : " counted no event\n");
	put_events(text, events, TARE_EXACT);
	put_events(text, events, TARE_SIMULATED);
	put_events(text, events, TARE_ESTIMATED);
	for (size_t i = 0; i < json_array_size(notes); i++) {
		text_add(text, "  ");
		text_add_visible(text, json_string_value(json_array_get(notes, i)));
		text_add(text, "\n");
	}
	for (size_t i = 0; i < json_array_size(findings); i++)
		put_finding(text, output, json_array_get(findings, i));
}

int run_report(const struct output *output, const struct run_outcome *outcome)
{
	json_t *document = describe(outcome);
	struct text text = { 0 };

	if (output->format == FORMAT_TEXT)
		put_report(&text, output, outcome, document);
	return document_report(output, document, &text);
}

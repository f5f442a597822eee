/* The ring-0 core's plan for some events: where each goes, and every write with its reason. */
#include "doctor.h"

#include "count/events/core_events.h"
#include "explain/explain.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define COMMENT_COLUMN 34

static const char *const reasons[PMU_ROLES] = {
	[PMU_ROLE_HALT] = "hold these counters while they are set up",
	[PMU_ROLE_LOAD] = "start from zero",
	[PMU_ROLE_SELECT] = "choose the event and its rings",
	[PMU_ROLE_MERGE] = "lend this counter to the one before it",
	[PMU_ROLE_IDLE] = "keep this counter still",
	[PMU_ROLE_SHARED_ENABLE] = "this register's EN also runs counter 1",
	[PMU_ROLE_ERRATUM_SELECT] = "erratum AAK100: choose an event that resets the counter",
	[PMU_ROLE_ERRATUM_PULSE] = "erratum AAK100: run those events briefly",
	[PMU_ROLE_FIXED_CONTROL] = "choose the fixed counters' rings",
	[PMU_ROLE_ACKNOWLEDGE] = "clear old overflows, by writing 1",
	[PMU_ROLE_RUN] = "start the counters together",
	[PMU_ROLE_CESR] = "choose the events and their rings, which starts them",
	[PMU_ROLE_ESCR] = "choose the event and its rings",
	[PMU_ROLE_CCCR] = "connect the counter to that ESCR, and start it",
	[PMU_ROLE_LVT] = "deliver overflows as an NMI, unmasked",
};

static json_t *hex(uint64_t value)
{
	char digits[NUMBER_BYTES];

	snprintf(digits, sizeof(digits), "0x%" PRIx64, value);
	return json_string(digits);
}

static json_t *describe_slot(const struct pmu_slot *slot, const char *name)
{
	bool is_fixed = slot->counter >= PMU_FIRST_FIXED;
	json_t *object = json_object();
	json_t *notes = json_array();

	for (uint32_t note = 1; pmu_note_text(note); note <<= 1)
		if (slot->notes & note)
			json_array_append_new(notes, json_string(pmu_note_text(note)));
	json_object_set_new(object, "name", document_string(name));
	json_object_set_new(object, "counter_kind", json_string(is_fixed ? "fixed" : "general"));
	json_object_set_new(object, "counter", json_integer(slot->counter % PMU_FIRST_FIXED));
	json_object_set_new(object, "rings",
			    json_string(slot->rings == PMU_USER	    ? "user"
					: slot->rings == PMU_KERNEL ? "kernel"
								    : "both"));
	json_object_set_new(object, "control_msr", hex(slot->control_msr));
	json_object_set_new(object, "count_msr", hex(slot->count_msr));
	json_object_set_new(object, "rdpmc_index",
			    slot->rdpmc_index == PMU_NO_RDPMC ? json_null()
							      : hex(slot->rdpmc_index));
	json_object_set_new(object, "notes", notes);
	return object;
}

static json_t *describe_write(const struct model *model, const struct pmu_write *write,
			      const char *event)
{
	bool is_msr = write->space == PMU_SPACE_MSR;
	struct model_register found = { .name = "LVT_PERFMON" };
	json_t *object = json_object();

	if (is_msr)
		model_find_register(model, write->address, &found);
	json_object_set_new(object, "space", json_string(is_msr ? "msr" : "apic"));
	json_object_set_new(object, "register", json_string(found.name));
	json_object_set_new(object, "address", hex(write->address));
	json_object_set_new(object, "value", hex(write->value));
	json_object_set_new(object, "mask",
			    write->mask == UINT64_MAX ? json_null() : hex(write->mask));
	json_object_set_new(object, "event", document_string(event));
	json_object_set_new(object, "reason",
			    json_string(write->role == PMU_ROLE_LOAD && write->value
						? "start one period below zero"
						: reasons[write->role]));
	return object;
}

static void put_fields(struct text *text, const struct explain_step *step)
{
	for (size_t i = 0; i < step->field_count; i++) {
		const struct explain_field *field = &step->fields[i];

		if (!field->value)
			continue;
		text_printf(text, "%s%s", text->length ? " " : "", field->name);
		if (field->high_bit != field->low_bit)
			text_printf(text, "=0x%" PRIx64, field->value);
	}
}

/* `tare explain` decodes them, with a line for each write. */
static void add_fields(json_t *writes, const struct model_cpu *cpu, const struct pmu_plan *plan)
{
	struct explanation explanation = { 0 };
	struct text lines = { 0 }, fields = { 0 };

	for (uint32_t i = 0; i < plan->write_count; i++) {
		const struct pmu_write *write = &plan->writes[i];

		json_object_set_new(json_array_get(writes, i), "fields", json_string(""));
		if (write->space == PMU_SPACE_MSR && write->role != PMU_ROLE_LOAD)
			text_printf(&lines, "wrmsr 0x%x 0x%" PRIx64, write->address, write->value);
		text_add(&lines, "\n");
	}
	if (lines.has_failed || explain_text(&explanation, cpu, lines.data, lines.length))
		document_spoil();
	for (size_t i = 0; i < explanation.step_count; i++) {
		put_fields(&fields, &explanation.steps[i]);
		if (fields.has_failed)
			document_spoil();
		else if (fields.length)
			json_object_set_new(json_array_get(writes, explanation.steps[i].line - 1),
					    "fields", json_string(fields.data));
		text_free(&fields);
	}
	explain_free(&explanation);
	text_free(&lines);
}

static int make_plan(struct pmu_plan *plan, struct core_events *events, struct event_list *list,
		     const struct pmu_caps *caps, uint64_t period)
{
	int error = core_events_fit(events, list, plan, caps);
	const struct pmu_slot first = plan->slots[0];

	if (!error && !events->request.event_count)
		return fail(TARE_EINVAL, "clocks need no counter; ask for one such as 'cycles'");
	if (error || !period)
		return error;
	events->request.events[0].period = period;
	error = pmu_plan(plan, caps, &events->request);
	if (error == PMU_EPERIOD)
		return fail(
			TARE_EINVAL,
			"this counter cannot take that period; give a multiple of %u from %" PRIu64
			" to %" PRIu64,
			first.period_step, first.min_period, first.max_period);
	return error ? core_fail(error, &list->events[events->positions[0]]) : 0;
}

/* Adds the word to the list; but as a raw code if it is that CPU's own name for an event. */
static void add_word(struct text *list, const struct model_cpu *cpu, const char *word)
{
	const char *colon = strrchr(word, ':');
	const char *rings = colon && !colon[1 + strspn(colon + 1, "ukUK")] ? colon : "";
	char name[EVENT_NAME_BYTES];
	uint64_t code;

	snprintf(name, sizeof(name), "%.*s", (int)(strlen(word) - strlen(rings)), word);
	if (strpbrk(name, "_:") && explain_find_event(cpu, name, &code))
		text_printf(list, "r%" PRIx64 "%s,", code, rings);
	else
		text_printf(list, "%s,", word);
}

static int read_events(struct event_list *list, const struct doctor_subject *subject,
		       const char *text)
{
	static const char *const presets[PRESETS] = CORE_PRESETS;
	char word[EVENT_NAME_BYTES + 1];
	struct text words = { 0 };

	text_add(&words, ",");
	while (words_next(&text, word, sizeof(word)))
		add_word(&words, &subject->model.cpu, word);

	int error =
		words.has_failed ? fail_out_of_memory() : events_parse(list, words.data, presets);
	text_free(&words);
	/* What is left of libpfm4's names has this machine's codes. */
	for (uint32_t i = 0; !error && !subject->is_host && i < list->count; i++)
		if (list->events[i].id == EVENT_MODEL)
			error = fail(
				TARE_EUNKNOWN,
				"libpfm4 has no '%s' for that CPU; give the event's code, as in "
				"r412e",
				list->events[i].name);
	return error;
}

json_t *doctor_describe_plan(const struct doctor_subject *subject, const char *text,
			     uint64_t period)
{
	static struct event_list list;
	static struct core_events events;
	static struct pmu_plan plan;

	if (read_events(&list, subject, text) ||
	    make_plan(&plan, &events, &list, &subject->caps, period))
		return NULL;

	json_t *object = json_object(), *slots = json_array(), *writes = json_array();
	for (uint32_t i = 0; i < events.request.event_count; i++)
		json_array_append_new(slots, describe_slot(&plan.slots[i],
							   list.events[events.positions[i]].name));
	for (uint32_t i = 0; i < plan.write_count; i++) {
		const struct pmu_write *write = &plan.writes[i];
		const char *event = write->event == PMU_NO_EVENT
					    ? NULL
					    : list.events[events.positions[write->event]].name;

		json_array_append_new(writes, describe_write(&subject->model, write, event));
	}
	add_fields(writes, &subject->model.cpu, &plan);
	json_object_set_new(object, "events", slots);
	json_object_set_new(object, "writes", writes);
	if (!object)
		(void)fail_out_of_memory();
	return object;
}

static void put_slots(struct text *text, const json_t *slots)
{
	text_printf(text, "\n%-22s %-7s %-11s %-12s %-12s %s\n", "Event", "Rings", "Counter",
		    "Control MSR", "Count MSR", "RDPMC index");
	for (size_t i = 0; i < json_array_size(slots); i++) {
		const json_t *slot = json_array_get(slots, i);
		const json_t *notes = json_object_get(slot, "notes");

		text_printf(
			text, "%-22s %-7s %-7s %-3d %-12s %-12s %s\n",
			document_member(slot, "name"), document_member(slot, "rings"),
			document_member(slot, "counter_kind"), (int)number_in(slot, "counter"),
			document_member(slot, "control_msr"), document_member(slot, "count_msr"),
			has(slot, "rdpmc_index") ? document_member(slot, "rdpmc_index") : "none");
		for (size_t n = 0; n < json_array_size(notes); n++)
			text_printf(text, "  note: %s\n",
				    json_string_value(json_array_get(notes, n)));
	}
}

/* As msr-tools takes it. */
static void put_write(struct text *text, const json_t *write)
{
	bool is_msr = !strcmp(document_member(write, "space"), "msr");
	char command[2 * NUMBER_BYTES];

	snprintf(command, sizeof(command), "%s %s %s", is_msr ? "wrmsr" : "# APIC offset",
		 document_member(write, "address"), document_member(write, "value"));
	text_printf(text, "%-*s # %s: %s", COMMENT_COLUMN, command,
		    document_member(write, "register"), document_member(write, "reason"));
	if (has(write, "event"))
		text_printf(text, " (%s)", document_member(write, "event"));
	text_add(text, "\n");
	if (*document_member(write, "fields"))
		text_printf(text, "%*s #   %s\n", COMMENT_COLUMN, "",
			    document_member(write, "fields"));
	if (has(write, "mask"))
		text_printf(text, "%*s #   the core keeps the bits outside %s as they were\n",
			    COMMENT_COLUMN, "", document_member(write, "mask"));
}

void doctor_put_plan(struct text *text, const json_t *plan)
{
	const json_t *writes = json_object_get(plan, "writes");

	put_slots(text, json_object_get(plan, "events"));
	text_add(text, "\n");
	for (size_t i = 0; i < json_array_size(writes); i++)
		put_write(text, json_array_get(writes, i));
}

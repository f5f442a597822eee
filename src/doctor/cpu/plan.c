/* The ring-0 core's plan for some events: where each goes, and every write with its reason. */
#include "cpu.h"

#include "base/table.h"
#include "base/words.h"
#include "count/events/core/core.h"
#include "explain/decode/decode.h"

#include <inttypes.h>
#include <stdio.h>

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

/* Adds the word to the list; but as a raw code if it is that CPU's own name for an event. */
static void add_word(struct text *list, struct decoder *decoder, const char *word)
{
	const char *colon = strrchr(word, ':');
	const char *rings = colon && !colon[1 + strspn(colon + 1, "ukUK")] ? colon : "";
	char name[EVENT_NAME_BYTES];
	uint64_t code;

	snprintf(name, sizeof(name), "%.*s", (int)(strlen(word) - strlen(rings)), word);
	if (strpbrk(name, "_:") &&
	    event_names_find(&decoder->names, &decoder->model->cpu, name, &code))
		text_printf(list, "r%" PRIx64 "%s,", code, rings);
	else
		text_printf(list, "%s,", word);
}

static int read_events(struct event_list *list, struct decoder *decoder, bool is_host,
		       const char *text)
{
	static const char *const presets[PRESETS] = CORE_PRESETS;
	char word[EVENT_NAME_BYTES + 1];
	struct text words = { 0 };

	text_add(&words, ",");
	while (words_next(&text, word, sizeof(word)))
		add_word(&words, decoder, word);

	int error =
		words.has_failed ? fail_out_of_memory() : events_parse(list, words.data, presets);
	text_free(&words);
	/* What is left of libpfm4's names has this machine's codes. */
	for (uint32_t i = 0; !error && !is_host && i < list->count; i++)
		if (list->events[i].id == EVENT_MODEL)
			error = fail(
				TARE_EUNKNOWN,
				"libpfm4 has no '%s' for that CPU; give the event's code, as in "
				"r412e",
				list->events[i].name);
	return error;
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

static void write_slot(struct json *json, struct table *table, const struct pmu_slot *slot,
		       const char *name)
{
	const char *kind = slot->counter >= PMU_FIRST_FIXED ? "fixed" : "general";
	const char *rings = slot->rings == PMU_USER	? "user"
			    : slot->rings == PMU_KERNEL ? "kernel"
							: "both";

	table_printf(table, CELL_LEFT, "%s", name);
	table_printf(table, CELL_LEFT, "%s", rings);
	table_printf(table, CELL_LEFT, "%s %u", kind, slot->counter % PMU_FIRST_FIXED);
	table_printf(table, CELL_LEFT, "0x%x", slot->control_msr);
	table_printf(table, CELL_LEFT, "0x%x", slot->count_msr);
	if (slot->rdpmc_index == PMU_NO_RDPMC)
		table_printf(table, CELL_LEFT, "none");
	else
		table_printf(table, CELL_LEFT, "0x%x", slot->rdpmc_index);
	table_end_row(table);

	json_open_object(json, NULL);
	json_put_string(json, "name", name);
	json_put_string(json, "counter_kind", kind);
	json_put_count(json, "counter", slot->counter % PMU_FIRST_FIXED);
	json_put_string(json, "rings", rings);
	json_put_hex(json, "control_msr", true, slot->control_msr);
	json_put_hex(json, "count_msr", true, slot->count_msr);
	json_put_hex(json, "rdpmc_index", slot->rdpmc_index != PMU_NO_RDPMC, slot->rdpmc_index);
	json_open_array(json, "notes");
	for (uint32_t note = 1; pmu_note_text(note); note <<= 1) {
		if (!(slot->notes & note))
			continue;
		json_put_string(json, NULL, pmu_note_text(note));
		table_printf(table, CELL_LOOSE, "  note: %s", pmu_note_text(note));
		table_end_row(table);
	}
	json_close(json);
	json_close(json);
}

/* Such as "event=0xc0 USR EN". */
static void write_fields(struct draft *draft, struct decoder *decoder,
			 const struct model_register *reg, uint64_t value)
{
	field_list fields = { 0 };
	struct text names = { 0 };

	decode_fields(decoder, &fields, reg, value);
	foreach (field, fields) {
		if (!field->value)
			continue;
		text_printf(&names, "%s%s", names.length ? " " : "", field->name);
		if (field->high_bit != field->low_bit)
			text_printf(&names, "=0x%" PRIx64, field->value);
	}
	json_put_string(&draft->json, "fields", text_string(&names));
	if (names.length)
		text_printf(draft->text, "%*s #   %s\n", COMMENT_COLUMN, "", names.data);
	decoder->has_failed |= names.has_failed;
	text_free(&names);
	fields_free(&fields);
}

/* The text is as msr-tools takes it. `event` may be NULL. */
static void write_write(struct draft *draft, struct decoder *decoder, const struct pmu_write *write,
			const char *event)
{
	bool is_msr = write->space == PMU_SPACE_MSR, is_load = write->role == PMU_ROLE_LOAD;
	const char *reason =
		is_load && write->value ? "start one period below zero" : reasons[write->role];
	struct model_register reg = { .name = "LVT_PERFMON" };
	struct json *json = &draft->json;
	char command[2 * NUMBER_BYTES];

	if (is_msr)
		model_find_register(decoder->model, write->address, &reg);
	snprintf(command, sizeof(command), "%s 0x%x 0x%" PRIx64, is_msr ? "wrmsr" : "# APIC offset",
		 write->address, write->value);
	text_printf(draft->text, "%-*s # %s: %s", COMMENT_COLUMN, command, reg.name, reason);
	if (event)
		text_printf(draft->text, " (%s)", event);
	text_add(draft->text, "\n");

	json_open_object(json, NULL);
	json_put_string(json, "space", is_msr ? "msr" : "apic");
	json_put_string(json, "register", reg.name);
	json_put_hex(json, "address", true, write->address);
	json_put_hex(json, "value", true, write->value);
	json_put_hex(json, "mask", write->mask != UINT64_MAX, write->mask);
	json_put_string(json, "event", event);
	json_put_string(json, "reason", reason);
	write_fields(draft, decoder, &reg, is_msr && !is_load ? write->value : 0);
	json_close(json);
	if (write->mask != UINT64_MAX)
		text_printf(draft->text,
			    "%*s #   the core keeps the bits outside 0x%" PRIx64 " as they were\n",
			    COMMENT_COLUMN, "", write->mask);
}

static void write_plan(struct draft *draft, struct decoder *decoder, const struct pmu_plan *plan,
		       const struct core_events *events, const struct event_list *list)
{
	static const char *const headings[] = { "Event",       "Rings",	    "Counter",
						"Control MSR", "Count MSR", "RDPMC index" };
	struct json *json = &draft->json;
	struct table table = { 0 };

	for (size_t i = 0; i < ARRAY_COUNT(headings); i++)
		table_add_heading(&table, headings[i], false);
	table_end_row(&table);
	json_open_object(json, "plan");
	json_open_array(json, "events");
	for (uint32_t i = 0; i < events->request.event_count; i++)
		write_slot(json, &table, &plan->slots[i], list->events[events->positions[i]].name);
	json_close(json);
	text_add(draft->text, "\n");
	table_finish(&table, draft->text);
	text_add(draft->text, "\n");
	json_open_array(json, "writes");
	for (uint32_t i = 0; i < plan->write_count; i++) {
		uint32_t event = plan->writes[i].event;

		write_write(draft, decoder, &plan->writes[i],
			    event == PMU_NO_EVENT ? NULL
						  : list->events[events->positions[event]].name);
	}
	json_close(json);
	json_close(json);
}

int cpu_write_plan(struct draft *draft, const struct cpu_facts *cpu, const char *events,
		   uint64_t period)
{
	static struct event_list list;
	static struct core_events fitted;
	static struct pmu_plan plan;
	struct decoder decoder = { .model = &cpu->model };
	int error = read_events(&list, &decoder, cpu->is_host, events);

	if (!error)
		error = make_plan(&plan, &fitted, &list, &cpu->caps, period);
	if (!error)
		write_plan(draft, &decoder, &plan, &fitted, &list);
	return decoder_finish(&decoder) ? TARE_ENOMEM : error;
}

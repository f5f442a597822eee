/* Whether tare.sys runs, and what it offers. */
#include "count/backends/driver/driver.h"
#include "base/table.h"
#include "count/backends/driver/service/service.h"
#include "doctor/doctor.h"

static const char *const state_names[] = {
	[SERVICE_IS_ABSENT] = "not installed",
	[SERVICE_IS_STOPPED] = "stopped",
	[SERVICE_IS_RUNNING] = "running",
	[SERVICE_IS_STOPPING] = "stopping",
};

static const struct {
	const char *key, *label;
	uint32_t flag;
} abilities[] = {
	{ "rdpmc", "user RDPMC", DRIVER_CAN_RDPMC },
	{ "sampling", "sampling", DRIVER_CAN_SAMPLE },
	{ "tracing", "branch tracing", DRIVER_CAN_TRACE },
	{ "page_table_isolation", "page-table isolation", DRIVER_HAS_ISOLATION },
};

static void write_offer(struct json *json, struct table *table, const struct driver_facts *facts)
{
	json_put_count(json, "general_counters", facts->general_counters);
	json_put_count(json, "fixed_counters", facts->fixed_counters);
	json_put_truth(json, "model", facts->flags & DRIVER_IS_MODEL);
	table_printf(table, CELL_LEFT, "counters");
	table_printf(table, CELL_LOOSE,
		     "%u general and %u fixed, which count all that runs on their CPU",
		     facts->general_counters, facts->fixed_counters);
	table_end_row(table);
	for (size_t i = 0; i < ARRAY_COUNT(abilities); i++) {
		bool has_it = facts->flags & abilities[i].flag;

		json_put_truth(json, abilities[i].key, has_it);
		table_add_pair(table, abilities[i].label, has_it ? "yes" : "no");
	}
}

int doctor_check_driver(struct text *text, const struct output *output, bool *can_count)
{
	struct driver_link link = { 0 };
	struct table table = { 0 };
	enum service_state state;
	struct draft draft;
	int error = service_find_state(&state);

	if (error)
		return error;
	error = link_open(&link);
	if (!error && link.facts.error)
		error = link_fail(link.facts.error, link.facts.absence, NULL);
	draft_open(&draft, text, output, "tare-driver");
	json_put_string(&draft.json, "state", state_names[state]);
	json_put_string(&draft.json, "problem", error ? tare_last_error() : NULL);
	table_add_pair(&table, "driver", state_names[state]);
	if (error)
		table_add_pair(&table, "cannot count", tare_last_error());
	else
		write_offer(&draft.json, &table, &link.facts);
	table_finish(&table, draft.text);
	if (!error && link.facts.flags & DRIVER_IS_MODEL)
		text_add(draft.text, "This is a test build: its counters are a model.\n");
	draft_close(&draft);
	link_close(&link);
	*can_count = !error;
	return 0;
}

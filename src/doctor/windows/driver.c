/* Whether tare.sys runs, and what it offers. */
#include "count/backends/driver/driver.h"
#include "base/json.h"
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

struct driver_status {
	enum service_state state;
	const char *problem; /* why it cannot count, or NULL */
	struct driver_facts facts;
};

static void write_text(struct text *text, const struct driver_status *status)
{
	const struct driver_facts *facts = &status->facts;
	struct table table = { 0 };

	table_add_pair(&table, "driver", state_names[status->state]);
	if (status->problem) {
		table_add_pair(&table, "cannot count", status->problem);
		table_finish(&table, text);
		return;
	}
	table_printf(&table, CELL_LEFT, "counters");
	table_printf(&table, CELL_LOOSE,
		     "%u general and %u fixed, which count all that runs on their CPU",
		     facts->general_counters, facts->fixed_counters);
	table_end_row(&table);
	for (size_t i = 0; i < ARRAY_COUNT(abilities); i++)
		table_add_pair(&table, abilities[i].label,
			       facts->flags & abilities[i].flag ? "yes" : "no");
	table_finish(&table, text);
	if (facts->flags & DRIVER_IS_MODEL)
		text_add(text, "This is a test build: its counters are a model.\n");
}

static void write_json(struct json *json, const struct driver_status *status)
{
	const struct driver_facts *facts = &status->facts;

	json_open_document(json, "tare-driver");
	json_put_string(json, "state", state_names[status->state]);
	json_put_string(json, "problem", status->problem);
	if (!status->problem) {
		json_put_count(json, "general_counters", facts->general_counters);
		json_put_count(json, "fixed_counters", facts->fixed_counters);
		json_put_truth(json, "model", facts->flags & DRIVER_IS_MODEL);
		for (size_t i = 0; i < ARRAY_COUNT(abilities); i++)
			json_put_truth(json, abilities[i].key, facts->flags & abilities[i].flag);
	}
	json_close(json);
}

int doctor_check_driver(struct text *text, const struct output *output, bool *can_count)
{
	struct driver_status status = { 0 };
	struct driver_link link = { 0 };
	int error = service_find_state(&status.state);

	if (error)
		return error;
	error = link_open(&link);
	if (!error && link.facts.error)
		error = link_fail(link.facts.error, link.facts.absence, NULL);
	status.problem = error ? tare_last_error() : NULL;
	status.facts = link.facts;
	link_close(&link);
	if (output->format == FORMAT_JSON)
		write_json(&(struct json){ .text = text }, &status);
	else
		write_text(text, &status);
	*can_count = !error;
	return 0;
}

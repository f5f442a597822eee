/* The head of a report: what was recorded, its totals, its ranks and its regions. */
#include "views.h"

#include "results/write/write.h"

#include <inttypes.h>

#define MAX_LISTED_RANKS 32u
#define MAX_COMMAND_BYTES 200

static void write_profile(struct json *json, const struct profile *profile)
{
	json_put_string(json, "event", profile->event_count ? chosen_name(profile) : NULL);
	json_open_array(json, "columns");
	for (uint32_t i = 0; i < profile->event_count; i++) {
		if (!is_column(profile, i))
			continue;
		json_open_row(json, NULL);
		json_put_string(json, "name", profile->events[i].name);
		json_put_count(json, "value", (int64_t)profile->events[i].charged);
		json_put_string(json, "quality", tare_quality_name(profile->events[i].quality));
		json_put_string(json, "total_quality",
				profile->has_call_paths
					? tare_quality_name(total_quality(profile, i))
					: NULL);
		json_close(json);
	}
	json_close(json);
	json_put_truth(json, "has_call_paths", profile->has_call_paths);
	if (profile->mode == RECORDING_SAMPLED) {
		json_put_count(json, "samples", (int64_t)profile->samples);
		json_put_count(json, "lost_samples", (int64_t)profile->lost_samples);
	}
}

static void write_summary(struct json *json, const struct subject *subject)
{
	static const char *const modes[] = { [RECORDING_EXACT] = "exact",
					     [RECORDING_SAMPLED] = "sampled",
					     [RECORDING_TRACE] = "trace",
					     [RECORDING_TIMELINE] = "timeline" };
	bool is_of_results = subject_is_of_results(subject);

	json_put_string(json, "mode", is_of_results ? "stat" : modes[subject->profile.mode]);
	result_write_json_summary(json, subject_result(subject));
	if (!is_of_results)
		write_profile(json, &subject->profile);
}

static void add_kind(struct text *title, const struct subject *subject)
{
	const struct profile *profile = &subject->profile;
	char number[NUMBER_BYTES];
	bool has_estimate = false;

	for (uint32_t i = 0; i < profile->event_count; i++)
		has_estimate |= profile->events[i].quality == TARE_ESTIMATED;
	if (subject_is_of_results(subject))
		text_add(title, "Counts");
	else if (profile->mode == RECORDING_SAMPLED)
		text_printf(title, "%s samples", text_number(number, (int64_t)profile->samples));
	else if (profile->mode == RECORDING_EXACT)
		text_add(title, has_estimate ? "Profile" : "Exact profile");
	else
		text_add(title, profile->mode == RECORDING_TRACE ? "Trace" : "Timeline");
}

static void print_title(struct printer *printer, const struct result *result)
{
	const char *backend = or_empty(result->backend);
	struct text title = { 0 }, command = { 0 };

	add_kind(&title, printer->subject);
	subject_add_command(&command, printer->subject);
	if (command.length)
		text_printf(&title, " of '%.*s%s'", MAX_COMMAND_BYTES, command.data,
			    command.length > MAX_COMMAND_BYTES ? "..." : "");
	if (!strcmp(backend, "bts"))
		text_add(&title, " of raw BTS records");
	else if (backend[0])
		text_printf(&title, " on the %s backend", backend);
	if (result->ranks.count)
		text_printf(&title, ", summed over %zu files", result->ranks.count);
	if (result->signal > 0)
		text_printf(&title, ", killed by signal %" PRId64, result->signal);
	print_heading(printer, "%s:", text_string(&title));
	free_checked(&title);
	free_checked(&command);
}

static void print_counts(struct printer *printer, const struct counts *counts)
{
	bool has_ranks = counts->spread == SPREAD_OVER_RANKS;

	if (has_ranks && counts->count) {
		cell_titles(printer, CELL_RIGHT, "sum");
		cell_blanks(printer, 2);
		last_titles(printer, "min mean max", "");
	}
	foreach (event, *counts) {
		if (event->value == TARE_NO_VALUE)
			cell_printf(printer, CELL_RIGHT, "not counted");
		else
			cell_count(printer, event->value);
		cell_printf(printer, CELL_LEFT, "%s", event->name);
		cell_printf(printer, CELL_LEFT, "%s", tare_quality_name(event->quality));
		if (has_ranks)
			cells_of_spread(printer, event->min, event->ranks.mean, event->max,
					event->ranks.max_at);
		if (event->reason[0])
			cell_printf(printer, CELL_LOOSE, "(%s)", event->reason);
		else
			table_end_row(&printer->table);
	}
	print_table(printer);
}

static void print_ranks(struct printer *printer, const struct result *sum)
{
	foreach (event, sum->totals)
		cell_titles(printer, CELL_RIGHT, event->name);
	last_titles(printer, "rank", "host file");
	foreach (rank, sum->ranks) {
		foreach (event, sum->totals) {
			const struct event_result *own = counts_find(&rank->totals, event->name);

			cell_count(printer, own ? own->value : TARE_NO_VALUE);
		}
		cell_count(printer, rank->rank);
		cell_printf(printer, CELL_LEFT, "%s", or_empty(rank->host));
		cell_printf(printer, CELL_LEFT, "%s", rank->file);
		table_end_row(&printer->table);
	}
	print_table(printer);
}

static void print_summary(struct printer *printer, const struct result *result)
{
	char number[NUMBER_BYTES];

	print_title(printer, result);
	/* A timeline has only what lies inside regions, and so no totals. */
	if (printer->profile->mode != RECORDING_TIMELINE)
		print_counts(printer, &result->totals);
	if (result->ranks.count &&
	    (result->ranks.count <= MAX_LISTED_RANKS || printer->request->top == UINT32_MAX))
		print_ranks(printer, result);
	foreach (region, result->regions) {
		print_heading(printer, "Region '%s', %s call%s:", region->name,
			      text_number(number, (int64_t)region->calls),
			      region->calls == 1 ? "" : "s");
		print_counts(printer, &region->counts);
	}
}

void view_summary(struct printer *printer)
{
	if (printer->json)
		write_summary(printer->json, printer->subject);
	else
		print_summary(printer, subject_result(printer->subject));
}

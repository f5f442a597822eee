/* A result as JSON. The library uses this too, so that programs need not link a JSON library. */
#include "write.h"

/* `tare report` has "min" and "max" only over ranks, so that no others are taken for those. */
enum style {
	STYLE_WHOLE,
	STYLE_SUMMARY
};

static void put_spread(struct json *json, const struct event_result *event, enum spread_kind spread,
		       enum style style)
{
	if (spread == SPREAD_OVER_RANKS || (spread && style == STYLE_WHOLE)) {
		json_put_count(json, "min", event->min);
		json_put_count(json, "max", event->max);
	}
	if (spread == SPREAD_OVER_CALLS) {
		json_put_count(json, "median", event->calls.median);
		json_put_count(json, "p99", event->calls.p99);
		json_put_string(json, "median_quality",
				tare_quality_name(event->calls.median_quality));
		json_put_string(json, "p99_quality", tare_quality_name(event->calls.p99_quality));
	} else if (spread == SPREAD_OVER_RUNS) {
		json_put_real(json, "stddev", event->runs.stddev);
		json_open_list(json, "values");
		for (uint32_t run = 0; run < event->runs.count; run++)
			json_put_count(json, NULL, event->runs.values[run]);
		json_close(json);
	} else if (spread == SPREAD_OVER_RANKS && event->quality == TARE_INVALID) {
		json_put_literal(json, "mean", "null");
	} else if (spread == SPREAD_OVER_RANKS) {
		json_put_real(json, "mean", event->ranks.mean);
		json_put_count(json, "min_at", (int64_t)event->ranks.min_at);
		json_put_count(json, "max_at", (int64_t)event->ranks.max_at);
	}
}

static void put_counts(struct json *json, const struct counts *counts, enum style style)
{
	struct ratios ratios = ratios_of(counts);
	char number[NUMBER_BYTES];

	json_open_array(json, "events");
	foreach (event, *counts) {
		json_open_row(json, NULL);
		json_put_string(json, "name", event->name);
		json_put_count(json, "value", event->value);
		json_put_string(json, "quality", tare_quality_name(event->quality));
		if (event->reason[0])
			json_put_string(json, "reason", event->reason);
		put_spread(json, event, counts->spread, style);
		json_close(json);
	}
	json_close(json);
	/* The library's report has no totals. */
	if (!counts->items && style == STYLE_SUMMARY)
		return;
	json_open_array(json, "ratios");
	for (size_t i = 0; i < ratios.count; i++) {
		json_open_row(json, NULL);
		json_put_string(json, "name", ratios.items[i].name);
		json_put_literal(json, "value", ratio_decimal(number, &ratios.items[i]));
		json_put_string(json, "quality", tare_quality_name(ratios.items[i].quality));
		json_close(json);
	}
	json_close(json);
}

static void put_regions(struct json *json, const struct result *result, enum style style)
{
	if (!result->is_of_regions)
		return;
	json_open_array(json, "regions");
	foreach (region, result->regions) {
		json_open_object(json, NULL);
		json_put_string(json, "name", region->name);
		if (region->backend)
			json_put_string(json, "backend", region->backend);
		if (region->is_per_cpu)
			json_put_truth(json, "per_cpu", true);
		if (region->unfinished_calls)
			json_put_count(json, "unfinished_calls", (int64_t)region->unfinished_calls);
		json_put_count(json, "calls", (int64_t)region->calls);
		put_counts(json, &region->counts, style);
		json_close(json);
	}
	json_close(json);
}

static void put_parts(struct json *json, const struct result *result, enum part_kind kind,
		      const char *key)
{
	bool is_of_tasks = kind == PART_THREAD || kind == PART_PROCESS;

	if (!result->parts[kind].count && !(is_of_tasks && result->wants_parts[kind]))
		return;
	json_open_array(json, key);
	foreach (part, result->parts[kind]) {
		json_open_object(json, NULL);
		if (is_of_tasks) {
			json_put_count(json, "pid", part->process_id);
			json_put_count(json, "tid", part->thread_id);
			json_put_string(json, "name", part->name);
		} else if (kind == PART_CPU) {
			json_put_count(json, "cpu", part->cpu);
		} else {
			json_put_count(json, "time_ns", part->end_ns);
		}
		put_counts(json, &part->counts, STYLE_WHOLE);
		json_close(json);
	}
	json_close(json);
}

static void put_program(struct json *json, const struct result *result)
{
	json_put_string(json, "backend", result->backend);
	if (result->command)
		json_put_strings(json, "command", result->command);
	else
		json_put_literal(json, "command", "null");
	json_put_count(json, "exit_status", result->exit_status);
	json_put_count(json, "signal", result->signal);
}

static void put_stat(struct json *json, const struct result *result)
{
	put_program(json, result);
	json_put_truth(json, "reproducible", result->is_reproducible);
	json_put_string(json, "cpu_level", result->cpu_level);
	if (result->repeats)
		json_put_count(json, "runs", result->run_count);
	json_put_string(json, "cpu", result->cpu);
	json_put_string(json, "host", result->host);
	json_put_count(json, "rank", result->rank);
	put_counts(json, &result->totals, STYLE_WHOLE);
	put_parts(json, result, PART_THREAD, "threads");
	put_parts(json, result, PART_PROCESS, "processes");
	put_parts(json, result, PART_CPU, "cpus");
	put_parts(json, result, PART_INTERVAL, "intervals");
	put_regions(json, result, STYLE_WHOLE);
	notes_write_json(json, &result->notes);
}

static void put_result(const struct result_writer *writer, const struct result *result)
{
	struct json json = { .text = writer->text };

	json_open_document(&json, result->command ? STAT_FORMAT_NAME : REGIONS_FORMAT_NAME);
	if (result->command) {
		put_stat(&json, result);
	} else {
		json_put_string(&json, "backend", result->backend);
		put_regions(&json, result, STYLE_WHOLE);
	}
	json_close(&json);
}

const struct result_format result_as_json = { put_result, NULL };

static void put_summary(struct json *json, const struct result *result)
{
	json->text->has_failed |= result->has_failed;
	if (!result->ranks.count) {
		json_put_string(json, "file", result->file);
		json_put_count(json, "rank", result->rank);
		json_put_string(json, "host", result->host);
	}
	put_program(json, result);
	json_put_truth(json, "is_whole", !result->is_cut_short);
	put_counts(json, &result->totals, STYLE_SUMMARY);
	put_regions(json, result, STYLE_SUMMARY);
}

void result_write_json_summary(struct json *json, const struct result *result)
{
	put_summary(json, result);
	if (!result->ranks.count)
		return;
	json_open_array(json, "ranks");
	foreach (rank, result->ranks) {
		json_open_object(json, NULL);
		put_summary(json, rank);
		json_close(json);
	}
	json_close(json);
}

/* Results in Google Benchmark's JSON, with tare's own members on each median. */
#include "report.h"

#include "base/numbers.h"
#include "bench/harness/system.h"

#include <inttypes.h>
#include <time.h>

static void put_number(struct text *text, const char *key, double value)
{
	char number[NUMBER_BYTES];

	text_add(text, ", ");
	text_add_json(text, key);
	text_printf(text, ": %s", numbers_exact(number, value, "null"));
}

static void put_string(struct text *text, const char *key, const char *value)
{
	text_printf(text, ", \"%s\": ", key);
	if (*value)
		text_add_json(text, value);
	else
		text_add(text, "null");
}

static void put_truth(struct text *text, const char *key, bool value)
{
	text_printf(text, ", \"%s\": %s", key, value ? "true" : "false");
}

static void put_methods(struct text *text, const struct clocks *clocks)
{
	text_add(text, ",\n    \"methods\": [");
	for (enum method i = 0; i < METHODS; i++) {
		const tare_bench_method *method = &clocks->methods[i];

		text_printf(text, "%s\n      {\"name\": \"%s\"", i ? "," : "", method->name);
		put_truth(text, "available", method->is_available);
		put_truth(text, "stable", method->is_stable);
		put_number(text, "overhead_ns", method->overhead_ns);
		put_number(text, "jitter_ns", method->jitter_ns);
		text_add(text, "}");
	}
	text_add(text, "\n    ]");
}

static void put_context(struct text *text, const tare_bench *bench)
{
	const struct clocks *clocks = &bench->clocks;
	char date[32] = "", brand[CPU_BRAND_BYTES];
	time_t now = time(NULL);
	const struct tm *parts = gmtime(&now);

	if (parts)
		strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%S+00:00", parts);
	cpu_brand(brand);
	text_printf(text, "  \"context\": {\n    \"date\": \"%s\"", date);
	put_string(text, "tare_version", TARE_VERSION);
	put_string(text, "cpu", brand);
	put_number(text, "num_cpus", system_cpu_count());
	put_number(text, "mhz_per_cpu",
		   (uint32_t)((is_number(clocks->tsc_hz) ? clocks->tsc_hz : clocks->core_hz) / 1e6 +
			      0.5));
	put_number(text, "tsc_hz", clocks->tsc_hz);
	put_string(text, "backend", bench->blank.events[ROW_INSTRUCTIONS].backend);
	put_string(text, "best_method", method_names[clocks->best]);
	put_methods(text, clocks);
	text_add(text, "\n  },\n");
}

/* `aggregate` is NULL for a repetition. Leaves the object open. */
static void open_entry(struct text *text, const struct row *row, const char *aggregate,
		       uint64_t iterations, double time, double cpu_time)
{
	struct text name = { 0 };
	bool is_first = !text->has_failed && text->data[text->length - 1] == '[';

	text_printf(&name, "%s%s%s", row->name, aggregate ? "_" : "", aggregate ? aggregate : "");
	text_printf(text, "%s\n    {\"name\": ", is_first ? "" : ",");
	text_add_json(text, name.has_failed ? "" : name.data);
	text->has_failed |= name.has_failed;
	text_free(&name);
	put_number(text, "family_index", row->family);
	put_number(text, "per_family_instance_index", row->instance);
	put_string(text, "run_name", row->name);
	put_string(text, "run_type", aggregate ? "aggregate" : "iteration");
	put_number(text, "repetitions", row->repetition_count);
	put_number(text, "threads", 1);
	if (aggregate)
		put_string(text, "aggregate_name", aggregate);
	text_printf(text, ", \"iterations\": %" PRIu64, iterations);
	put_number(text, "real_time", time);
	put_number(text, "cpu_time", cpu_time);
	put_string(text, "time_unit", "ns");
}

static void put_rates(struct text *text, const struct row *row, double time_ns)
{
	double scale = row->time.median / time_ns;

	if (row->bytes)
		put_number(text, "bytes_per_second", row_per_second(row, row->bytes) * scale);
	if (row->items)
		put_number(text, "items_per_second", row_per_second(row, row->items) * scale);
}

static void put_events(struct text *text, const struct row *row)
{
	for (uint32_t i = 0; i < row->event_count; i++)
		put_number(text, row->events[i].name, row->events[i].value);
	put_string(text, "cycles_quality", tare_quality_name(row->events[ROW_CYCLES].quality));
	put_string(text, "instructions_quality",
		   tare_quality_name(row->events[ROW_INSTRUCTIONS].quality));
	put_number(text, "ipc", row_ipc(row));
	text_add(text, ",\n     \"events\": [");
	for (uint32_t i = 0; i < row->event_count; i++) {
		const struct row_event *event = &row->events[i];

		text_printf(text, "%s\n      {\"name\": ", i ? "," : "");
		text_add_json(text, event->name);
		put_number(text, "value", event->value);
		put_string(text, "quality", tare_quality_name(event->quality));
		put_string(text, "backend", event->backend);
		put_number(text, "noise",
			   event->quality == TARE_INVALID ? NO_NUMBER : event->noise);
		if (event->reason[0])
			put_string(text, "reason", event->reason);
		text_add(text, "}");
	}
	text_add(text, "]");
}

static void put_samples(struct text *text, const struct row *row)
{
	static const char *const causes[DISTURBANCES] = { "switches", "migrations", "faults",
							  "cold_start", "slow_spells" };
	const tare_statistics *time = &row->time;

	text_printf(text, ",\n     \"statistics\": {\"samples\": %u", time->count);
	put_number(text, "min", time->min);
	put_number(text, "median", time->median);
	put_number(text, "mean", time->mean);
	put_number(text, "max", time->max);
	put_number(text, "variance", time->variance);
	put_number(text, "stddev", time->stddev);
	put_number(text, "mad", time->mad);
	put_number(text, "low", time->low);
	put_number(text, "high", time->high);
	put_number(text, "unfiltered_median", row->unfiltered_ns);
	text_printf(text, "},\n     \"set_aside\": {\"total\": %u", row_set_aside(row));
	for (uint32_t cause = 0; cause < DISTURBANCES; cause++)
		put_number(text, causes[cause], row->set_aside[cause]);
	text_add(text, "}, \"histogram\": [");
	for (uint32_t bin = 0; bin < ROW_BINS; bin++)
		text_printf(text, "%s%u", bin ? ", " : "", row->histogram[bin]);
	text_add(text, "]");
}

static void put_details(struct text *text, const struct row *row)
{
	put_rates(text, row, row->time.median);
	put_events(text, row);
	put_samples(text, row);
	text_printf(text, ",\n     \"status\": \"%s\"", row_status(row));
	put_truth(text, "unstable", row->flags & TARE_BENCH_UNSTABLE);
	put_truth(text, "optimised_away", row->flags & TARE_BENCH_EMPTY);
	put_truth(text, "interrupted", row->flags & TARE_BENCH_PARTIAL);
	put_truth(text, "waits", row->is_outside_thread);
	put_string(text, "note", row->note);
	put_string(text, "method", method_names[row->method]);
	put_number(text, "noise", row_noise(row));
	put_number(text, "overhead_ns", row->overhead_ns);
	put_number(text, "resolution_ns", row->resolution_ns);
	put_number(text, "core_hz", row->core_hz);
	put_number(text, "probe_cycles", row->wide_cycles);
	put_number(text, "estimated_seconds", row->estimated_s);
	put_number(text, "elapsed_seconds", row->elapsed_s);
}

/* Google's tools compute with every time, so one that does not exist goes with its entry. */
static void put_aggregate(struct text *text, const struct row *row, const char *name,
			  const char *unit, double time, double cpu_time)
{
	if (!is_number(time) || !is_number(cpu_time))
		return;
	open_entry(text, row, name, row->repetition_count, time, cpu_time);
	put_string(text, "aggregate_unit", unit);
	text_add(text, "}");
}

static void put_row(struct text *text, const struct row *row)
{
	const tare_statistics *time = &row->time, *cpu = &row->cpu;

	for (uint32_t i = 0; i < row->repetition_count; i++) {
		const struct repetition *repetition = &row->repetitions[i];

		open_entry(text, row, NULL, repetition->calls, repetition->time_ns,
			   repetition->cpu_ns);
		put_number(text, "repetition_index", i);
		put_rates(text, row, repetition->time_ns);
		text_add(text, "}");
	}
	put_aggregate(text, row, "mean", "time", time->mean, cpu->mean);
	open_entry(text, row, "median", row->repetition_count, time->median, cpu->median);
	put_string(text, "aggregate_unit", "time");
	put_details(text, row);
	text_add(text, "}");
	put_aggregate(text, row, "stddev", "time", time->stddev, cpu->stddev);
	put_aggregate(text, row, "cv", "percentage", time->stddev / time->mean,
		      cpu->stddev / cpu->mean);
	put_aggregate(text, row, "min", "time", time->min, cpu->min);
}

/* Google's own have times of 0, which its tools then compare. So failures are listed apart. */
static void put_failures(struct text *text, const tare_bench *bench)
{
	const struct row *row;
	bool is_first = true;

	text_add(text, "  \"failures\": [");
	for (uint32_t i = 0; (row = bench_next_row(bench, &i));) {
		if (row->time.count)
			continue;
		text_printf(text, "%s\n    {\"name\": ", is_first ? "" : ",");
		text_add_json(text, row->name);
		put_truth(text, "error_occurred", true);
		put_string(text, "error_message", row->note);
		text_add(text, "}");
		is_first = false;
	}
	text_add(text, "]\n");
}

void bench_report_json(struct text *text, const tare_bench *bench)
{
	const struct row *row;

	text_printf(text, "{\n  \"format\": \"%s\",\n  \"version\": %d,\n", BENCH_FORMAT_NAME,
		    BENCH_FORMAT_VERSION);
	put_context(text, bench);
	text_add(text, "  \"benchmarks\": [");
	for (uint32_t i = 0; (row = bench_next_row(bench, &i));)
		if (row->time.count)
			put_row(text, row);
	text_add(text, "\n  ],\n");
	put_failures(text, bench);
	text_add(text, "}\n");
}

/* Results in Google Benchmark's JSON, with tare's own members on each median. */
#include "report.h"

#include "os/host.h"

#include <time.h>

static void put_unless_empty(struct json *json, const char *key, const char *value)
{
	json_put_string(json, key, *value ? value : NULL);
}

static void put_methods(struct json *json, const struct clocks *clocks)
{
	json_open_array(json, "methods");
	for (enum method i = 0; i < METHODS; i++) {
		const tare_bench_method *method = &clocks->methods[i];

		json_open_row(json, NULL);
		json_put_string(json, "name", method->name);
		json_put_truth(json, "available", method->is_available);
		json_put_truth(json, "stable", method->is_stable);
		json_put_real(json, "overhead_ns", method->overhead_ns);
		json_put_real(json, "jitter_ns", method->jitter_ns);
		json_close(json);
	}
	json_close(json);
}

static void put_context(struct json *json, const tare_bench *bench)
{
	const struct clocks *clocks = &bench->clocks;
	char date[32] = "";
	time_t now = time(NULL);
	const struct tm *parts = gmtime(&now);

	if (parts)
		strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%S+00:00", parts);
	json_open_object(json, "context");
	json_put_string(json, "date", date);
	json_put_string(json, "tare_version", TARE_VERSION);
	put_unless_empty(json, "cpu", host_cpu_brand());
	json_put_real(json, "num_cpus", system_cpu_count());
	json_put_real(json, "mhz_per_cpu", bench_mhz(bench));
	json_put_real(json, "tsc_hz", clocks->tsc_hz);
	put_unless_empty(json, "backend", bench->blank.events[ROW_INSTRUCTIONS].backend);
	json_put_string(json, "best_method", method_names[clocks->best]);
	put_methods(json, clocks);
	json_close(json);
}

/* `aggregate` is NULL for a repetition. Leaves the object open. */
static void open_entry(struct json *json, const struct row *row, const char *aggregate,
		       uint64_t iterations, double time, double cpu_time)
{
	/* The median has the details, which are too many for a line. */
	(aggregate && !strcmp(aggregate, "median") ? json_open_object : json_open_row)(json, NULL);
	json_put_printed(json, "name", "%s%s%s", row->name, aggregate ? "_" : "",
			 aggregate ? aggregate : "");
	json_put_real(json, "family_index", row->family);
	json_put_real(json, "per_family_instance_index", row->instance);
	json_put_string(json, "run_name", row->name);
	json_put_string(json, "run_type", aggregate ? "aggregate" : "iteration");
	json_put_real(json, "repetitions", row->repetition_count);
	json_put_real(json, "threads", 1);
	if (aggregate)
		json_put_string(json, "aggregate_name", aggregate);
	json_put_count(json, "iterations", (int64_t)iterations);
	json_put_real(json, "real_time", time);
	json_put_real(json, "cpu_time", cpu_time);
	json_put_string(json, "time_unit", "ns");
}

static void put_rates(struct json *json, const struct row *row, double time_ns)
{
	double scale = row->time.median / time_ns;

	if (row->bytes)
		json_put_real(json, "bytes_per_second", row_per_second(row, row->bytes) * scale);
	if (row->items)
		json_put_real(json, "items_per_second", row_per_second(row, row->items) * scale);
}

static void put_events(struct json *json, const struct row *row)
{
	for (uint32_t i = 0; i < row->event_count; i++)
		json_put_real(json, row->events[i].name, row->events[i].value);
	json_put_string(json, "cycles_quality", tare_quality_name(row->events[ROW_CYCLES].quality));
	json_put_string(json, "instructions_quality",
			tare_quality_name(row->events[ROW_INSTRUCTIONS].quality));
	json_put_real(json, "ipc", row_ipc(row));
	json_open_array(json, "events");
	for (uint32_t i = 0; i < row->event_count; i++) {
		const struct benchmark_event *event = &row->events[i];

		json_open_row(json, NULL);
		json_put_string(json, "name", event->name);
		json_put_real(json, "value", event->value);
		json_put_string(json, "quality", tare_quality_name(event->quality));
		put_unless_empty(json, "backend", event->backend);
		json_put_real(json, "noise",
			      event->quality == TARE_INVALID ? NO_NUMBER : event->noise);
		if (event->reason[0])
			json_put_string(json, "reason", event->reason);
		json_close(json);
	}
	json_close(json);
}

static void put_samples(struct json *json, const struct row *row)
{
	static const char *const causes[DISTURBANCES] = { "switches", "migrations", "faults",
							  "cold_start", "slow_spells" };
	const tare_statistics *time = &row->time;

	json_open_object(json, "statistics");
	json_put_count(json, "samples", time->count);
	json_put_real(json, "min", time->min);
	json_put_real(json, "median", time->median);
	json_put_real(json, "mean", time->mean);
	json_put_real(json, "max", time->max);
	json_put_real(json, "variance", time->variance);
	json_put_real(json, "stddev", time->stddev);
	json_put_real(json, "mad", time->mad);
	json_put_real(json, "low", time->low);
	json_put_real(json, "high", time->high);
	json_put_real(json, "unfiltered_median", row->unfiltered_ns);
	json_close(json);
	json_open_object(json, "set_aside");
	json_put_count(json, "total", row_set_aside(row));
	for (uint32_t cause = 0; cause < DISTURBANCES; cause++)
		json_put_real(json, causes[cause], row->set_aside[cause]);
	json_close(json);
	json_open_list(json, "histogram");
	for (uint32_t bin = 0; bin < ROW_BINS; bin++)
		json_put_count(json, NULL, row->histogram[bin]);
	json_close(json);
}

static void put_details(struct json *json, const struct row *row)
{
	put_rates(json, row, row->time.median);
	put_events(json, row);
	put_samples(json, row);
	json_put_string(json, "status", row_status(row));
	json_put_truth(json, "unstable", row->flags & TARE_BENCH_UNSTABLE);
	json_put_truth(json, "optimised_away", row->flags & TARE_BENCH_EMPTY);
	json_put_truth(json, "interrupted", row->flags & TARE_BENCH_PARTIAL);
	json_put_truth(json, "waits", row->is_outside_thread);
	put_unless_empty(json, "note", row->note);
	json_put_string(json, "method", method_names[row->method]);
	json_put_real(json, "noise", row_noise(row));
	json_put_real(json, "overhead_ns", row->overhead_ns);
	json_put_real(json, "resolution_ns", row->resolution_ns);
	json_put_real(json, "core_hz", row->core_hz);
	json_put_real(json, "probe_cycles", row->wide_cycles);
	json_put_real(json, "estimated_seconds", row->estimated_s);
	json_put_real(json, "elapsed_seconds", row->elapsed_s);
}

/* Google's tools compute with every time, so one that does not exist goes with its entry. */
static void put_aggregate(struct json *json, const struct row *row, const char *name,
			  const char *unit, double time, double cpu_time)
{
	if (!is_number(time) || !is_number(cpu_time))
		return;
	open_entry(json, row, name, row->repetition_count, time, cpu_time);
	json_put_string(json, "aggregate_unit", unit);
	json_close(json);
}

static void put_row(struct json *json, const struct row *row)
{
	const tare_statistics *time = &row->time, *cpu = &row->cpu;

	for (uint32_t i = 0; i < row->repetition_count; i++) {
		const struct repetition *repetition = &row->repetitions[i];

		open_entry(json, row, NULL, repetition->calls, repetition->time_ns,
			   repetition->cpu_ns);
		json_put_real(json, "repetition_index", i);
		put_rates(json, row, repetition->time_ns);
		json_close(json);
	}
	put_aggregate(json, row, "mean", "time", time->mean, cpu->mean);
	open_entry(json, row, "median", row->repetition_count, time->median, cpu->median);
	json_put_string(json, "aggregate_unit", "time");
	put_details(json, row);
	json_close(json);
	put_aggregate(json, row, "stddev", "time", time->stddev, cpu->stddev);
	put_aggregate(json, row, "cv", "percentage", time->stddev / time->mean,
		      cpu->stddev / cpu->mean);
	put_aggregate(json, row, "min", "time", time->min, cpu->min);
}

/* Google's own have times of 0, which its tools then compare. So failures are listed apart. */
static void put_failures(struct json *json, const tare_bench *bench)
{
	const struct row *row;

	json_open_array(json, "failures");
	for (uint32_t i = 0; (row = bench_next_row(bench, &i));) {
		if (row->time.count)
			continue;
		json_open_row(json, NULL);
		json_put_string(json, "name", row->name);
		json_put_truth(json, "error_occurred", true);
		put_unless_empty(json, "error_message", row->note);
		json_close(json);
	}
	json_close(json);
}

void bench_report_json(struct text *text, const tare_bench *bench)
{
	struct json json = { .text = text };
	const struct row *row;

	json_open_document(&json, BENCH_FORMAT_NAME);
	put_context(&json, bench);
	json_open_array(&json, "benchmarks");
	for (uint32_t i = 0; (row = bench_next_row(bench, &i));)
		if (row->time.count)
			put_row(&json, row);
	json_close(&json);
	put_failures(&json, bench);
	json_close(&json);
}

/* A result as CSV with a header, and a row for each event and ratio. No count is an empty cell. */
#include "write.h"

#include <inttypes.h>
#include <stdio.h>

#define HEADER "scope,time_ns,pid,tid,name,event,value,quality,min,max,stddev,reason\n"
#define REGIONS_HEADER                                                                             \
	"region,calls,event,total,min,median,p99,max,quality,median_quality,p99_quality,reason\n"

static void put_number(struct text *text, int64_t value)
{
	text_add(text, ",");
	if (value != TARE_NO_VALUE)
		text_printf(text, "%" PRId64, value);
}

static void start_region_row(struct text *text, const struct region_result *region,
			     const char *event)
{
	text_add_csv(text, region->name);
	text_printf(text, ",%" PRIu64 ",", region->calls);
	text_add_csv(text, event);
}

static void end_region_row(struct text *text, const struct region_result *region,
			   const char *reason)
{
	char whole[REASON_BYTES + sizeof(PER_CPU_NOTE)];

	snprintf(whole, sizeof(whole), "%s%s%s", region->is_per_cpu ? PER_CPU_NOTE : "",
		 region->is_per_cpu && *reason ? " " : "", reason);
	text_add_csv(text, whole);
	text_add(text, "\n");
}

static void put_region(struct text *text, const struct region_result *region)
{
	struct ratios ratios = ratios_of(&region->counts);
	char number[NUMBER_BYTES];

	foreach (event, region->counts) {
		const int64_t numbers[] = { event->value, event->min, event->calls.median,
					    event->calls.p99, event->max };

		start_region_row(text, region, event->name);
		for (size_t i = 0; i < ARRAY_COUNT(numbers); i++)
			put_number(text, numbers[i]);
		text_printf(text, ",%s,%s,%s,", tare_quality_name(event->quality),
			    tare_quality_name(event->calls.median_quality),
			    tare_quality_name(event->calls.p99_quality));
		end_region_row(text, region, event->reason);
	}
	foreach (ratio, ratios) {
		start_region_row(text, region, ratio->name);
		text_printf(text, ",%s,,,,,%s,,,", ratio_decimal(number, ratio),
			    tare_quality_name(ratio->quality));
		end_region_row(text, region, "");
	}
}

/* `start` has the columns before the event's. It is freed. */
static void put_counts(struct text *text, struct text *start, const struct counts *counts)
{
	struct ratios ratios = ratios_of(counts);
	char number[NUMBER_BYTES];

	text->has_failed |= start->has_failed;
	foreach (event, *counts) {
		bool is_counted = event->quality != TARE_INVALID;

		text_printf(text, "%s,", text_string(start));
		text_add_csv(text, event->name);
		put_number(text, is_counted ? event->value : TARE_NO_VALUE);
		text_printf(text, ",%s,", tare_quality_name(event->quality));
		if (is_counted && counts->spread == SPREAD_OVER_RUNS && event->runs.count > 1)
			text_printf(text, "%" PRId64 ",%" PRId64 ",%.3f,", event->min, event->max,
				    event->runs.stddev);
		else
			text_add(text, ",,,");
		text_add_csv(text, event->reason);
		text_add(text, "\n");
	}
	foreach (ratio, ratios)
		text_printf(text, "%s,%s,%s,%s,,,,\n", text_string(start), ratio->name,
			    ratio_decimal(number, ratio), tare_quality_name(ratio->quality));
	text_free(start);
}

static void put_interval(const struct result_writer *writer, const struct part *interval,
			 bool is_first)
{
	struct text start = { 0 };

	text_add(writer->text, is_first ? HEADER : "");
	text_printf(&start, "interval,%" PRId64 ",,,", interval->end_ns);
	put_counts(writer->text, &start, &interval->counts);
}

static void put_result(const struct result_writer *writer, const struct result *result)
{
	struct text *text = writer->text, start = { 0 };

	if (result->is_of_regions) {
		text_add(text, REGIONS_HEADER);
		foreach (region, result->regions)
			put_region(text, region);
		return;
	}
	text_add(text, result->wants_parts[PART_INTERVAL] ? "" : HEADER);
	for (uint32_t kind = PART_THREAD; kind <= PART_PROCESS; kind++) {
		foreach (task, result->parts[kind]) {
			text_printf(&start, "%s,,%d,%d,",
				    kind == PART_THREAD ? "thread" : "process", task->process_id,
				    task->thread_id);
			text_add_csv(&start, task->name);
			put_counts(text, &start, &task->counts);
		}
	}
	foreach (part, result->parts[PART_CPU]) {
		text_printf(&start, "cpu,,,,CPU%u", part->cpu);
		put_counts(text, &start, &part->counts);
	}
	text_add(&start, "total,,,,");
	put_counts(text, &start, &result->totals);
	foreach (note, result->notes.sentences) {
		text_add(text, "note,,,,,,,,,,,");
		text_add_csv(text, *note);
		text_add(text, "\n");
	}
}

const struct result_format result_as_csv = { put_result, put_interval };

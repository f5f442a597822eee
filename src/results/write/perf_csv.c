/*
 * A result in the columns of `perf stat -x`:
 * [time or task,] value, unit, event, [variance,] running time, percentage, metric, metric's unit.
 */
#include "write.h"

#include "base/units.h"
#include "results/statistics/statistics.h"

#include <inttypes.h>

static void put_value(const struct result_writer *writer, const struct event_result *event)
{
	bool is_in_ms = event_is(event, "task-clock");
	const char *unit = event_is(event, "time") ? "ns" : "";

	if (event->quality == TARE_INVALID)
		text_add(writer->text, "<not counted>");
	else if (is_in_ms)
		text_printf(writer->text, "%.2f", (double)event->value / 1e6);
	else
		text_printf(writer->text, "%" PRId64, event->value);
	text_printf(writer->text, "%s%s%s%s", writer->separator, is_in_ms ? "msec" : unit,
		    writer->separator, event->name);
}

/* These columns have no quoting, so a text must not hold the separator. */
static void put_words(const struct result_writer *writer, const char *words)
{
	char plain[REASON_BYTES];
	size_t length = 0;

	for (; *words && length + 1 < sizeof(plain); words++)
		plain[length++] = (char)(strchr(writer->separator, *words) ? '_' : *words);
	plain[length] = '\0';
	text_add_visible(writer->text, plain);
}

static void put_estimate(const struct result_writer *writer, const struct event_result *event,
			 const struct ratio *ratio)
{
	if (event->quality == TARE_ESTIMATED) {
		text_add(writer->text, ratio ? " (estimated" : "(estimated");
		put_words(writer, ": ");
		put_words(writer, event->reason);
		text_add(writer->text, ")");
	} else if (ratio && ratio->quality == TARE_ESTIMATED) {
		text_add(writer->text, " (estimated ratio)");
	}
}

/* The standard error of the mean. */
static double error_percent(const struct event_result *event)
{
	double sum = 0;

	if (event->quality == TARE_INVALID || event->runs.count < 2)
		return 0;
	for (uint32_t run = 0; run < event->runs.count; run++)
		sum += (double)event->runs.values[run];
	return sum > 0 ? 100 * event->runs.stddev * statistics_square_root(event->runs.count) / sum
		       : 0;
}

static void put_row(const struct result_writer *writer, const struct counts *counts,
		    const struct event_result *event, bool has_variance)
{
	struct text *text = writer->text;
	const char *separator = writer->separator;
	double percent = event->running_ns < event->enabled_ns
				 ? 100 * (double)event->running_ns / (double)event->enabled_ns
				 : 100;
	struct ratios ratios = ratios_of(counts);
	const struct ratio *ratio = NULL;

	for (size_t i = 0; i < ratios.count && !ratio; i++)
		ratio = ratios.items[i].numerator == event ? &ratios.items[i] : NULL;
	put_value(writer, event);
	if (has_variance)
		text_printf(text, "%s%.2f%%", separator, error_percent(event));
	text_printf(text, "%s%" PRIu64 "%s%.2f%s", separator, event->running_ns, separator, percent,
		    separator);
	if (ratio)
		text_printf(text, "%.2f",
			    (double)ratio->millionths / (ratio->is_share ? 1e4 : 1e6));
	text_printf(text, "%s%s", separator, ratio ? ratio->label : "");
	/* perf's only sign of an estimate is a share below 100%, so any other goes in the label. */
	if (percent > 99.99)
		put_estimate(writer, event, ratio);
	text_add(text, "\n");
}

static void put_part(const struct result_writer *writer, enum part_kind kind,
		     const struct part *part)
{
	foreach (event, part->counts) {
		if (kind == PART_INTERVAL) {
			text_printf(writer->text, "%6" PRId64 ".%09" PRId64,
				    part->end_ns / NS_PER_SECOND, part->end_ns % NS_PER_SECOND);
		} else if (kind == PART_CPU) {
			text_printf(writer->text, "CPU%u", part->cpu);
		} else {
			put_words(writer, part->name);
			text_printf(writer->text, "-%d", part->thread_id);
		}
		text_add(writer->text, writer->separator);
		put_row(writer, &part->counts, event, false);
	}
}

static void put_interval(const struct result_writer *writer, const struct part *interval,
			 bool is_first)
{
	(void)is_first;
	put_part(writer, PART_INTERVAL, interval);
}

/* As in perf, totals are left out beside rows that have another column. */
static void put_result(const struct result_writer *writer, const struct result *result)
{
	const bool *wants = result->wants_parts;

	for (enum part_kind kind = PART_THREAD; kind <= PART_PROCESS; kind++)
		foreach (task, result->parts[kind])
			put_part(writer, kind, task);
	if (wants[PART_INTERVAL] || wants[PART_THREAD] || wants[PART_PROCESS])
		return;
	if (wants[PART_CPU] && result->parts[PART_CPU].count) {
		foreach (part, result->parts[PART_CPU])
			put_part(writer, PART_CPU, part);
		return;
	}
	foreach (event, result->totals)
		put_row(writer, &result->totals, event, result->repeats > 1);
}

const struct result_format result_as_perf_csv = { put_result, put_interval };

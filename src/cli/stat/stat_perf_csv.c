/*
 * The report in the columns of `perf stat -x`:
 * [time or task,] value, unit, event, [variance,] running time, percentage, metric, metric's unit.
 */
#include "stat.h"

#include <inttypes.h>
#include <string.h>

#define NS_PER_SECOND 1000000000

static void put_value(struct text *text, const char *separator, const struct event_result *event,
		      enum event_id id)
{
	const char *unit = id == EVENT_TIME ? "ns" : "";

	if (event->quality == TARE_INVALID)
		text_add(text, "<not counted>");
	else if (id == EVENT_TASK_CLOCK)
		text_printf(text, "%.2f", (double)event->value / 1e6);
	else
		text_printf(text, "%" PRId64, event->value);
	text_printf(text, "%s%s%s%s", separator, id == EVENT_TASK_CLOCK ? "msec" : unit, separator,
		    event->name);
}

static void put_metric(struct text *text, const char *separator, const struct counts *counts,
		       uint32_t index)
{
	struct ratio ratios[MAX_RATIOS];
	uint32_t count = ratios_find(counts->events, counts->count, ratios);

	for (uint32_t i = 0; i < count; i++) {
		if (ratios[i].numerator != &counts->events[index])
			continue;
		text_printf(text, "%s%.2f%s%s\n", separator,
			    (double)ratios[i].millionths / (ratios[i].is_share ? 1e4 : 1e6),
			    separator, ratios[i].label);
		return;
	}
	text_printf(text, "%s%s\n", separator, separator);
}

static void put_row(struct text *text, const struct stat_results *results,
		    const struct counts *counts, uint32_t index)
{
	const char *separator = results->request->separator;
	uint64_t enabled_ns = counts->enabled_ns[index];
	uint64_t running_ns = counts->running_ns[index];

	put_value(text, separator, &counts->events[index], results->plan->events.events[index].id);
	if (results->request->repeats > 1)
		text_printf(text, "%s%.2f%%", separator, results->spreads[index].error_percent);
	text_printf(text, "%s%" PRIu64 "%s%.2f", separator, running_ns, separator,
		    running_ns < enabled_ns ? 100 * (double)running_ns / (double)enabled_ns : 100);
	put_metric(text, separator, counts, index);
}

static void put_interval(struct stat_results *results, const struct counts *counts, bool is_first)
{
	(void)is_first;
	for (uint32_t i = 0; i < counts->count; i++) {
		text_printf(&results->intervals, "%6" PRId64 ".%09" PRId64 "%s",
			    counts->end_ns / NS_PER_SECOND, counts->end_ns % NS_PER_SECOND,
			    results->request->separator);
		put_row(&results->intervals, results, counts, i);
	}
}

static void put_tasks(struct text *text, const struct stat_results *results,
		      const struct task_list *list)
{
	const char *separator = results->request->separator;
	struct counts counts;

	for (size_t i = 0; i < list->count; i++) {
		struct task_result task = list->tasks[i];

		/* These columns have no quoting, so a name must not hold the separator. */
		for (char *letter = task.name; *letter; letter++)
			if (strchr(separator, *letter))
				*letter = '_';
		counts_of_task(&counts, &results->totals, &task);
		for (uint32_t event = 0; event < counts.count; event++) {
			text_add_visible(text, task.name);
			text_printf(text, "-%d%s", task.thread_id, separator);
			put_row(text, results, &counts, event);
		}
	}
}

static void put_cpus(struct text *text, const struct stat_results *results)
{
	for (uint32_t i = 0; i < results->cpu_count; i++) {
		for (uint32_t event = 0; event < results->totals.count; event++) {
			text_printf(text, "CPU%u%s", results->cpus[i].cpu,
				    results->request->separator);
			put_row(text, results, &results->cpus[i].counts, event);
		}
	}
}

/* As in perf, totals are left out beside rows that have another column. */
static void put_report(struct text *text, const struct stat_results *results)
{
	const struct stat_request *request = results->request;

	if (results->intervals.length)
		text_add(text, results->intervals.data);
	put_tasks(text, results, &results->threads);
	put_tasks(text, results, &results->processes);
	if (request->interval_ms || request->wants_threads || request->wants_processes)
		return;
	if (results->cpu_count && CPU_COUNT(&request->cpus)) {
		put_cpus(text, results);
		return;
	}
	for (uint32_t i = 0; i < results->totals.count; i++)
		put_row(text, results, &results->totals, i);
}

const struct stat_writer stat_perf_csv_writer = { put_interval, put_report, .is_live = true };

/*
 * The report in the columns of `perf stat -x`:
 * [time or task,] value, unit, event, [variance,] running time, percentage, metric, metric's unit.
 */
#include "stat/stat.h"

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

/* These columns have no quoting, so a text must not hold the separator. */
static void put_words(struct text *text, const char *separator, const char *words)
{
	char plain[REASON_BYTES];
	size_t length = 0;

	for (; *words && length + 1 < sizeof(plain); words++)
		plain[length++] = (char)(strchr(separator, *words) ? '_' : *words);
	plain[length] = '\0';
	text_add_visible(text, plain);
}

static const struct ratio *ratio_of(const struct event_result *event, const struct counts *counts,
				    struct ratio ratios[MAX_RATIOS])
{
	uint32_t count = ratios_find(counts->events, counts->count, ratios);

	for (uint32_t i = 0; i < count; i++)
		if (ratios[i].numerator == event)
			return &ratios[i];
	return NULL;
}

static void put_estimate(struct text *text, const char *separator, const struct event_result *event,
			 const struct ratio *ratio)
{
	if (event->quality == TARE_ESTIMATED) {
		text_add(text, ratio ? " (estimated" : "(estimated");
		put_words(text, separator, ": ");
		put_words(text, separator, event->reason);
		text_add(text, ")");
	} else if (ratio && ratio->quality == TARE_ESTIMATED) {
		text_add(text, " (estimated ratio)");
	}
}

static void put_row(struct text *text, const struct stat_results *results,
		    const struct counts *counts, uint32_t index)
{
	const char *separator = results->request->separator;
	const struct event_result *event = &counts->events[index];
	uint64_t enabled_ns = counts->enabled_ns[index];
	uint64_t running_ns = counts->running_ns[index];
	double percent =
		running_ns < enabled_ns ? 100 * (double)running_ns / (double)enabled_ns : 100;
	struct ratio ratios[MAX_RATIOS];
	const struct ratio *ratio = ratio_of(event, counts, ratios);

	put_value(text, separator, event, results->plan->events.events[index].id);
	if (results->request->repeats > 1)
		text_printf(text, "%s%.2f%%", separator, results->spreads[index].error_percent);
	text_printf(text, "%s%" PRIu64 "%s%.2f%s", separator, running_ns, separator, percent,
		    separator);
	if (ratio)
		text_printf(text, "%.2f",
			    (double)ratio->millionths / (ratio->is_share ? 1e4 : 1e6));
	text_printf(text, "%s%s", separator, ratio ? ratio->label : "");
	/* perf's only sign of an estimate is a share below 100%, so any other goes in the label. */
	if (percent > 99.99)
		put_estimate(text, separator, event, ratio);
	text_add(text, "\n");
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
		const struct task_result *task = &list->tasks[i];

		counts_of_task(&counts, results, task);
		for (uint32_t event = 0; event < counts.count; event++) {
			put_words(text, separator, task->name);
			text_printf(text, "-%d%s", task->thread_id, separator);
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

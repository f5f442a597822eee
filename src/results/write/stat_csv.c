/* The report of `tare stat` as CSV with a header. What was not counted is empty. */
#include "stat/stat.h"

#include <inttypes.h>

#define HEADER "scope,time_ns,pid,tid,name,event,value,quality,min,max,stddev,reason\n"

/* `start` has the columns before the event's. `spreads` may be NULL. */
static void put_counts(struct text *text, struct text *start, const struct counts *counts,
		       const struct spread *spreads)
{
	struct ratio ratios[MAX_RATIOS];
	uint32_t ratio_count = ratios_find(counts->events, counts->count, ratios);
	char number[NUMBER_BYTES];

	text->has_failed |= start->has_failed;
	for (uint32_t i = 0; i < counts->count && !text->has_failed; i++) {
		const struct event_result *event = &counts->events[i];
		bool is_counted = event->quality != TARE_INVALID;

		text_printf(text, "%s,", start->data);
		text_add_csv(text, event->name);
		text_add(text, ",");
		if (is_counted)
			text_printf(text, "%" PRId64, event->value);
		text_printf(text, ",%s,", tare_quality_name(event->quality));
		if (is_counted && spreads)
			text_printf(text, "%" PRId64 ",%" PRId64 ",%.3f,", spreads[i].min,
				    spreads[i].max, spreads[i].stddev);
		else
			text_add(text, ",,,");
		text_add_csv(text, event->reason);
		text_add(text, "\n");
	}
	for (uint32_t i = 0; i < ratio_count && !text->has_failed; i++)
		text_printf(text, "%s,%s,%s,%s,,,,\n", start->data, ratios[i].name,
			    ratio_decimal(number, &ratios[i]),
			    tare_quality_name(ratios[i].quality));
	text_free(start);
}

static void put_interval(struct stat_results *results, const struct counts *counts, bool is_first)
{
	struct text start = { 0 };

	text_add(&results->intervals, is_first ? HEADER : "");
	text_printf(&start, "interval,%" PRId64 ",,,", counts->end_ns);
	put_counts(&results->intervals, &start, counts, NULL);
}

static void put_tasks(struct text *text, const struct stat_results *results, const char *scope,
		      const struct task_list *list)
{
	struct counts counts;

	for (size_t i = 0; i < list->count; i++) {
		const struct task_result *task = &list->tasks[i];
		struct text start = { 0 };

		text_printf(&start, "%s,,%d,%d,", scope, task->process_id, task->thread_id);
		text_add_csv(&start, task->name);
		counts_of_task(&counts, results, task);
		put_counts(text, &start, &counts, NULL);
	}
}

static void put_report(struct text *text, const struct stat_results *results)
{
	struct text start = { 0 };

	if (results->request->wants_regions) {
		report_write_csv(text, &results->regions);
		return;
	}
	if (!results->request->interval_ms)
		text_add(text, HEADER);
	if (results->intervals.length)
		text_add(text, results->intervals.data);
	put_tasks(text, results, "thread", &results->threads);
	put_tasks(text, results, "process", &results->processes);
	for (uint32_t i = 0; i < results->cpu_count; i++) {
		text_printf(&start, "cpu,,,,CPU%u", results->cpus[i].cpu);
		put_counts(text, &start, &results->cpus[i].counts, NULL);
	}
	text_add(&start, "total,,,,");
	put_counts(text, &start, &results->totals,
		   results->run_count > 1 ? results->spreads : NULL);
	for (size_t i = 0; i < results->note_count; i++) {
		text_add(text, "note,,,,,,,,,,,");
		text_add_csv(text, results->notes[i]);
		text_add(text, "\n");
	}
}

const struct stat_writer stat_csv_writer = { put_interval, put_report, .is_live = true };

/* The report of `tare stat`, for people. */
#include "stat/stat.h"

#include <string.h>
#include <sys/wait.h>

#define VALUE_WIDTH 19

static int name_width(const struct counts *counts)
{
	size_t width = 0;

	for (uint32_t i = 0; i < counts->count; i++)
		if (strlen(counts->events[i].name) > width)
			width = strlen(counts->events[i].name);
	return (int)width;
}

/* The position of the first event with the same reason, so that each reason is given once. */
static uint32_t first_with_reason(const struct counts *counts, uint32_t index)
{
	uint32_t first = 0;

	while (strcmp(counts->events[first].reason, counts->events[index].reason) != 0)
		first++;
	return first;
}

static uint32_t reason_number(const struct counts *counts, uint32_t index)
{
	uint32_t first = first_with_reason(counts, index);
	uint32_t number = 1;

	for (uint32_t i = 0; i < first; i++)
		number += counts->events[i].reason[0] && first_with_reason(counts, i) == i;
	return number;
}

/* Without the end of the line. */
static void put_event(struct text *text, const struct output *output, const struct counts *counts,
		      uint32_t index)
{
	const struct event_result *event = &counts->events[index];
	char number[NUMBER_BYTES];

	if (event->quality == TARE_INVALID)
		output_paint(text, output, COLOUR_RED, VALUE_WIDTH, "not counted");
	else
		output_paint(text, output, COLOUR_BOLD, VALUE_WIDTH,
			     text_number(number, event->value));
	text_printf(text, "  %-*s  ", name_width(counts), event->name);
	output_paint(text, output, event->quality >= TARE_ESTIMATED ? COLOUR_YELLOW : COLOUR_DIM, 0,
		     tare_quality_name(event->quality));
}

static void put_interval(struct stat_results *results, const struct counts *counts, bool is_first)
{
	(void)is_first;
	for (uint32_t i = 0; i < counts->count; i++) {
		text_printf(&results->intervals, "%10.3f s", (double)counts->end_ns / 1e9);
		put_event(&results->intervals, &results->request->output, counts, i);
		text_add(&results->intervals, "\n");
	}
}

static void put_part(struct text *text, const struct stat_results *results,
		     const struct counts *counts)
{
	for (uint32_t event = 0; event < counts->count; event++) {
		put_event(text, &results->request->output, counts, event);
		text_add(text, "\n");
	}
	text_add(text, "\n");
}

static void put_tasks(struct text *text, const struct stat_results *results,
		      const struct task_list *list)
{
	struct counts counts;

	for (size_t i = 0; i < list->count; i++) {
		const struct task_result *task = &list->tasks[i];

		if (list == &results->threads)
			text_printf(text, "Thread %d of process %d (", task->thread_id,
				    task->process_id);
		else
			text_printf(text, "Process %d (", task->process_id);
		text_add_visible(text, task->name);
		text_add(text, ")\n");
		counts_of_task(&counts, results, task);
		put_part(text, results, &counts);
	}
}

static void put_cpus(struct text *text, const struct stat_results *results)
{
	for (uint32_t i = 0; results->cpu_count > 1 && i < results->cpu_count; i++) {
		text_printf(text, "CPU %u\n", results->cpus[i].cpu);
		put_part(text, results, &results->cpus[i].counts);
	}
}

static void put_spread(struct text *text, const struct event_result *event,
		       const struct spread *spread)
{
	char min[NUMBER_BYTES], max[NUMBER_BYTES];

	if (event->quality == TARE_INVALID)
		return;
	if (spread->min == spread->max)
		text_add(text, "  (the same in every run)");
	else
		text_printf(text, "  (%s to %s, stddev %.1f)", text_number(min, spread->min),
			    text_number(max, spread->max), spread->stddev);
}

static void put_totals(struct text *text, const struct stat_results *results)
{
	const struct counts *totals = &results->totals;
	struct ratio ratios[MAX_RATIOS];
	uint32_t ratio_count = ratios_find(totals->events, totals->count, ratios);
	char number[NUMBER_BYTES];

	if (results->threads.count || results->processes.count || results->cpu_count > 1)
		text_add(text, "Total\n");
	for (uint32_t i = 0; i < totals->count; i++) {
		put_event(text, &results->request->output, totals, i);
		if (totals->events[i].reason[0])
			text_printf(text, " [%u]", reason_number(totals, i));
		if (results->run_count > 1)
			put_spread(text, &totals->events[i], &results->spreads[i]);
		text_add(text, "\n");
	}
	text_add(text, ratio_count ? "\n" : "");
	for (uint32_t i = 0; i < ratio_count; i++)
		text_printf(text, "%*s  %s (%s)%s\n", VALUE_WIDTH,
			    ratio_rounded(number, &ratios[i]), ratios[i].label, ratios[i].name,
			    ratios[i].quality == TARE_ESTIMATED ? "  estimated" : "");
	text_add(text, "\n");
	for (uint32_t i = 0; i < totals->count; i++) {
		if (!totals->events[i].reason[0] || first_with_reason(totals, i) != i)
			continue;
		text_printf(text, "[%u] ", reason_number(totals, i));
		text_add_visible(text, totals->events[i].reason);
		text_add(text, "\n");
	}
}

static void put_heading(struct text *text, const struct stat_results *results)
{
	text_printf(text, "\n%s '", results->request->wants_regions ? "Regions of" : "Counts for");
	for (char **word = results->request->command; *word; word++) {
		text_add_visible(text, *word);
		text_add(text, word[1] ? " " : "'");
	}
	if (!results->request->wants_regions)
		text_printf(text, " on the %s backend", results->plan->backend->name);
	if (results->cpu_count == 1)
		text_printf(text, ", on CPU %u", results->cpus[0].cpu);
	if (results->run_count > 1)
		text_printf(text, ", the mean of %u runs", results->run_count);
	text_add(text, ":\n\n");
}

static void put_report(struct text *text, const struct stat_results *results)
{
	int status = results->wait_status;

	if (results->intervals.length)
		text_add(text, results->intervals.data);
	put_heading(text, results);
	put_tasks(text, results, &results->threads);
	put_tasks(text, results, &results->processes);
	put_cpus(text, results);
	if (!results->request->wants_regions)
		put_totals(text, results);
	else if (results->regions.regions)
		report_write_text(text, &results->regions);
	for (size_t i = 0; i < results->note_count; i++) {
		text_add_visible(text, results->notes[i]);
		text_add(text, "\n");
	}
	if (WIFSIGNALED(status))
		text_printf(text, "The program was ended by signal %d (%s).\n", WTERMSIG(status),
			    strsignal(WTERMSIG(status)));
	else if (status)
		text_printf(text, "The program exited with status %d.\n", WEXITSTATUS(status));
}

const struct stat_writer stat_text_writer = { put_interval, put_report, .is_live = true };

/* The arithmetic of `tare stat`: means over runs, differences over intervals, sums over tasks. */
#include "stat.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void set_invalid(struct event_result *event, const char *reason)
{
	event->value = TARE_NO_VALUE;
	event->quality = TARE_INVALID;
	snprintf(event->reason, sizeof(event->reason), "%s", reason);
}

int results_add_run(struct stat_results *results, const struct counts *counts)
{
	struct counts *totals = &results->totals;

	if (!results->run_values)
		results->run_values =
			calloc(results->request->repeats + (size_t)1, sizeof(*results->run_values));
	if (!results->run_values)
		return fail_out_of_memory();
	totals->count = counts->count;
	for (uint32_t i = 0; i < counts->count; i++) {
		results->run_values[results->run_count][i] = counts->events[i].value;
		if (!results->run_count || counts->events[i].quality > totals->events[i].quality)
			totals->events[i] = counts->events[i];
		totals->enabled_ns[i] += counts->enabled_ns[i];
		totals->running_ns[i] += counts->running_ns[i];
	}
	results->run_count++;
	return 0;
}

/* A long double holds every 64-bit count exactly. */
static void average(struct stat_results *results, uint32_t event)
{
	struct spread *spread = &results->spreads[event];
	uint32_t count = results->run_count;
	long double sum = 0, squares = 0;

	spread->min = spread->max = results->run_values[0][event];
	for (uint32_t run = 0; run < count; run++) {
		int64_t value = results->run_values[run][event];

		sum += (long double)value;
		spread->min = value < spread->min ? value : spread->min;
		spread->max = value > spread->max ? value : spread->max;
	}

	long double mean = sum / count;
	for (uint32_t run = 0; run < count; run++) {
		long double deviation = (long double)results->run_values[run][event] - mean;

		squares += deviation * deviation;
	}
	results->totals.events[event].value = (int64_t)(mean + (mean < 0 ? -0.5L : 0.5L));
	spread->stddev = count > 1 ? sqrt((double)squares / (count - 1)) : 0;
	spread->error_percent = mean > 0 ? 100 * spread->stddev / sqrt(count) / (double)mean : 0;
}

void results_finish(struct stat_results *results)
{
	for (uint32_t i = 0; i < results->totals.count; i++) {
		results->totals.enabled_ns[i] /= results->run_count;
		results->totals.running_ns[i] /= results->run_count;
		results->spreads[i].min = results->spreads[i].max = TARE_NO_VALUE;
		if (results->totals.events[i].quality != TARE_INVALID)
			average(results, i);
	}
}

int results_add_note(struct stat_results *results, const char *note)
{
	for (size_t i = 0; i < results->note_count; i++)
		if (!strcmp(results->notes[i], note))
			return 0;

	char **grown = reallocarray(results->notes, results->note_count + 1, sizeof(char *));
	if (!grown)
		return fail_out_of_memory();
	results->notes = grown;
	grown[results->note_count] = strdup(note);
	if (!grown[results->note_count])
		return fail_out_of_memory();
	results->note_count++;
	return 0;
}

/* Tasks are sorted by process, by thread, and then in the backend's order. */
struct task_key {
	pid_t process_id;
	uint32_t process_serial;
	pid_t thread_id;
	uint32_t index;
};

static int compare_keys(const void *first, const void *second)
{
	const struct task_key *a = first, *b = second;

	if (a->process_id != b->process_id)
		return a->process_id < b->process_id ? -1 : 1;
	if (a->process_serial != b->process_serial)
		return a->process_serial < b->process_serial ? -1 : 1;
	if (a->thread_id != b->thread_id)
		return a->thread_id < b->thread_id ? -1 : 1;
	return (a->index > b->index) - (a->index < b->index);
}

static void merge_task(struct task_result *sum, const struct task_result *part, uint32_t events)
{
	/* A process is named after its main thread. */
	if (part->thread_id == sum->thread_id)
		memcpy(sum->name, part->name, sizeof(sum->name));
	sum->doubts |= part->doubts;
	for (uint32_t i = 0; i < events; i++)
		sum->values[i] = sum->values[i] == TARE_NO_VALUE || part->values[i] == TARE_NO_VALUE
					 ? TARE_NO_VALUE
					 : sum->values[i] + part->values[i];
}

static int merge_tasks(struct task_list *merged, const struct task_list *all, uint32_t events,
		       bool by_thread)
{
	struct task_key *keys = calloc(all->count + 1, sizeof(*keys));

	merged->tasks = calloc(all->count + 1, sizeof(*merged->tasks));
	if (!keys || !merged->tasks) {
		free(keys);
		return fail_out_of_memory();
	}
	for (uint32_t i = 0; i < all->count; i++) {
		const struct task_result *task = &all->tasks[i];

		keys[i] = (struct task_key){ task->process_id, task->process_serial,
					     by_thread ? task->thread_id : task->process_id, i };
	}
	qsort(keys, all->count, sizeof(*keys), compare_keys);
	for (size_t i = 0; i < all->count; i++) {
		const struct task_result *task = &all->tasks[keys[i].index];

		if (i && keys[i].process_serial == keys[i - 1].process_serial &&
		    keys[i].thread_id == keys[i - 1].thread_id) {
			merge_task(&merged->tasks[merged->count - 1], task, events);
			continue;
		}
		merged->tasks[merged->count] = *task;
		merged->tasks[merged->count++].thread_id = keys[i].thread_id;
	}
	free(keys);
	return 0;
}

int results_add_tasks(struct stat_results *results, const struct run_operations *operations,
		      struct run *run)
{
	const struct stat_request *request = results->request;
	struct task_list all = { 0 };
	struct task_result task;
	int error = 0;

	if (!request->wants_threads && !request->wants_processes)
		return 0;
	while (operations->task(run, (uint32_t)all.count, &task))
		all.count++;
	all.tasks = calloc(all.count + 1, sizeof(*all.tasks));
	if (!all.tasks)
		return fail_out_of_memory();
	for (uint32_t i = 0; i < all.count; i++) {
		operations->task(run, i, &all.tasks[i]);
		all.tasks[i].name[TASK_NAME_BYTES - 1] = '\0';
	}
	if (request->wants_threads)
		error = merge_tasks(&results->threads, &all, results->totals.count, true);
	if (request->wants_processes && !error)
		error = merge_tasks(&results->processes, &all, results->totals.count, false);
	free(all.tasks);
	return error;
}

int results_add_cpus(struct stat_results *results, struct run *run, uint32_t doubts)
{
	struct cpu_counts next = { .counts = results->totals };

	while (msr_run_read_cpu(run, results->cpu_count, &next.cpu, next.counts.events)) {
		struct cpu_counts *grown =
			reallocarray(results->cpus, results->cpu_count + (size_t)1, sizeof(next));

		if (!grown)
			return fail_out_of_memory();
		for (uint32_t i = 0; i < next.counts.count; i++)
			run_cast_doubts(&next.counts.events[i], results->plan->events.events[i].id,
					doubts);
		results->cpus = grown;
		grown[results->cpu_count++] = next;
	}
	return 0;
}

void results_free(struct stat_results *results)
{
	free(results->cpus);
	while (results->note_count)
		free(results->notes[--results->note_count]);
	free(results->notes);
	free(results->run_values);
	free(results->threads.tasks);
	free(results->processes.tasks);
	report_free(&results->regions);
	text_free(&results->intervals);
}

void counts_subtract(struct counts *difference, const struct counts *later,
		     const struct counts *earlier)
{
	*difference = *later;
	for (uint32_t i = 0; i < earlier->count; i++) {
		struct event_result *event = &difference->events[i];

		difference->enabled_ns[i] -= earlier->enabled_ns[i];
		difference->running_ns[i] -= earlier->running_ns[i];
		if (event->quality == TARE_INVALID)
			continue;
		if (earlier->events[i].quality == TARE_INVALID)
			set_invalid(event, earlier->events[i].reason);
		else if (event->quality == TARE_ESTIMATED && difference->enabled_ns[i] &&
			 (!difference->running_ns[i] || event->value < earlier->events[i].value))
			set_invalid(event, "the counter was shared, and ran too little in this "
					   "interval; ask for fewer events, or longer intervals");
		else
			event->value -= earlier->events[i].value;
	}
}

void counts_of_task(struct counts *counts, const struct stat_results *results,
		    const struct task_result *task)
{
	*counts = results->totals;
	for (uint32_t i = 0; i < counts->count; i++) {
		struct event_result *event = &counts->events[i];

		event->value = task->values[i];
		if (event->value == TARE_NO_VALUE) {
			if (event->quality != TARE_INVALID)
				set_invalid(event, "this task ran uncounted; see the notes");
			continue;
		}
		/* It may have been another task that spoilt the total. */
		event->quality = plan_quality(results->plan, i);
		event->reason[0] = '\0';
		run_cast_doubts(event, results->plan->events.events[i].id, task->doubts);
	}
}

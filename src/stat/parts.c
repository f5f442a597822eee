#include "stat.h"

#include "base/map.h"

/* The tasks of one thread, or of one process, together. */
struct task_sum {
	uint64_t process; /* its id, and then its serial */
	uint64_t thread_id;
	struct task_result total;
	bool has_begun;
};

_Static_assert(sizeof(struct task_sum) <= MAP_MAX_ROW_BYTES, "it is a map's row");

static int compare_sums(const void *first, const void *second)
{
	const struct task_sum *a = first, *b = second;

	return a->process != b->process ? ORDER(a->process, b->process)
					: ORDER(a->thread_id, b->thread_id);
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

static int add_task(struct result *result, enum part_kind kind, const struct plan *plan,
		    const struct task_result *task)
{
	struct event_result events[TARE_MAX_EVENTS];
	struct part part = { .process_id = task->process_id,
			     .thread_id = task->thread_id,
			     .counts = { events, result->totals.count, SPREAD_NONE } };

	memcpy(part.name, task->name, sizeof(part.name) - 1);
	for (uint32_t i = 0; i < part.counts.count; i++) {
		struct event_result *event = &events[i];

		*event = result->totals.items[i];
		event->value = task->values[i];
		if (event->value == TARE_NO_VALUE) {
			if (event->quality != TARE_INVALID)
				event_invalidate(event, "this task ran uncounted; see the notes");
			continue;
		}
		/* It may have been another task that spoilt the total. */
		event->quality = plan_quality(plan, i);
		event->reason[0] = '\0';
		run_cast_doubts(event, plan->events.events[i].id, task->doubts);
	}
	return result_add_part(result, kind, &part);
}

static int add_tasks(struct result *result, enum part_kind kind, const struct launch *launch)
{
	struct map sums = { .row_bytes = sizeof(struct task_sum) };
	struct task_result task;

	for (uint32_t next = 0; launch_read_task(launch, &next, &task);) {
		int32_t thread_id = kind == PART_THREAD ? task.thread_id : task.process_id;
		struct task_sum *sum =
			map_get(&sums, (uint64_t)task.process_id << 32 | task.process_serial,
				(uint64_t)thread_id);

		if (sum->has_begun)
			merge_task(&sum->total, &task, launch->plan->events.count);
		else
			sum->total = task;
		sum->total.thread_id = thread_id;
		sum->has_begun = true;
	}

	int error = sums.has_failed ? fail_out_of_memory() : 0;
	if (sums.count)
		qsort(sums.rows, sums.count, sums.row_bytes, compare_sums);
	foreach_row (const struct task_sum, sum, sums)
		error = error ? error : add_task(result, kind, launch->plan, &sum->total);
	map_clear(&sums);
	return error;
}

int stat_add_parts(struct result *result, const struct launch *launch)
{
	struct event_result events[TARE_MAX_EVENTS];
	struct part part = { .counts = { events, result->totals.count, SPREAD_NONE } };
	int error = 0;

	for (uint32_t i = 0;
	     !error && !result->repeats && launch_read_cpu(launch, i, &part.cpu, events); i++)
		error = result_add_part(result, PART_CPU, &part);
	for (enum part_kind kind = PART_THREAD; kind <= PART_PROCESS && !error; kind++)
		error = result->wants_parts[kind] ? add_tasks(result, kind, launch) : 0;
	return error;
}

#include "parts.h"

/* Tasks are sorted by process, by thread, and then in the backend's order. */
struct task_key {
	int32_t process_id;
	uint32_t process_serial;
	int32_t thread_id;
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

static int merge_tasks(struct result *result, enum part_kind kind, const struct plan *plan,
		       const struct task_result *tasks, uint32_t count)
{
	struct task_key *keys = calloc(count + (size_t)1, sizeof(*keys));
	int error = 0;

	if (!keys)
		return fail_out_of_memory();
	for (uint32_t i = 0; i < count; i++)
		keys[i] = (struct task_key){ tasks[i].process_id, tasks[i].process_serial,
					     kind == PART_THREAD ? tasks[i].thread_id
								 : tasks[i].process_id,
					     i };
	qsort(keys, count, sizeof(*keys), compare_keys);
	for (uint32_t first = 0, next; first < count && !error; first = next) {
		struct task_result sum = tasks[keys[first].index];

		sum.thread_id = keys[first].thread_id;
		for (next = first + 1; next < count && keys[next].thread_id == sum.thread_id &&
				       keys[next].process_serial == sum.process_serial;
		     next++)
			merge_task(&sum, &tasks[keys[next].index], plan->events.count);
		error = add_task(result, kind, plan, &sum);
	}
	free(keys);
	return error;
}

static int add_tasks(struct result *result, const struct launch *launch)
{
	ARRAY(struct task_result) all = { 0 };
	struct task_result task;
	int error = 0;

	if (!result->wants_parts[PART_THREAD] && !result->wants_parts[PART_PROCESS])
		return 0;
	while (!error && launch_read_task(launch, (uint32_t)all.count, &task))
		error = ARRAY_ADD(all, task) ? 0 : fail_out_of_memory();
	for (enum part_kind kind = PART_THREAD; kind <= PART_PROCESS && !error; kind++)
		if (result->wants_parts[kind])
			error = merge_tasks(result, kind, launch->plan, all.items,
					    (uint32_t)all.count);
	free(all.items);
	return error;
}

static int add_cpus(struct result *result, const struct launch *launch)
{
	struct event_result events[TARE_MAX_EVENTS];
	struct part part = { .counts = { events, result->totals.count, SPREAD_NONE } };
	int error = 0;

	for (uint32_t index = 0; !error && launch_read_cpu(launch, index, &part.cpu, events);
	     index++)
		error = result_add_part(result, PART_CPU, &part);
	return error;
}

int parts_add(struct result *result, const struct launch *launch)
{
	int error = result->repeats ? 0 : add_cpus(result, launch);

	return error ? error : add_tasks(result, launch);
}

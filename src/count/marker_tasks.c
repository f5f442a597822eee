/* What a marker does only the first time, or when something is wrong. */
#include "markers.h"

#include "tally.h"

void marker_complain(void *message)
{
	error_set("%s", (const char *)message);
}

void marker_prepare_thread(void *argument)
{
	struct marker_task *task = argument;

	task->thread = thread_get();
	if (task->thread && task->thread->process_mark != *os_process_mark)
		thread_after_fork(task->thread);
}

void marker_find_region(void *argument)
{
	struct marker_task *task = argument;
	bool is_refused = false;
	tare *set;

	task->region =
		tare_default(&set) ? NULL : region_for_marker(set->set, task->name, &is_refused);
	if (is_refused)
		task->flaw = FLAW_REFUSED_NAME;
}

void marker_bind(void *argument)
{
	struct marker_task *task = argument;
	struct binding *binding = thread_bind(task->thread, task->region);

	if (binding && !binding->meter)
		binding->meter = meter_find(task->region->set, task->thread);
	if (!binding || !binding->meter) {
		task->region->has_lost_calls = true;
		task->binding = NULL;
		return;
	}
	task->binding = binding;
	if (!binding->tally)
		binding->tally = tally_take(task->region);
	binding->is_ready = binding->tally != NULL;

	struct meter *meter = binding->meter;
	if (!meter->is_open && meter_open(meter))
		task->flaw = FLAW_NO_COUNTERS;
	else if (!meter->is_calibrated)
		meter_calibrate(meter, NULL);
}

void marker_calibrate_neighbours(void *argument)
{
	const struct marker_task *task = argument;

	for (uint32_t position = 0; position < task->thread->running_count; position++)
		if (!meter_neighbour(task->thread->running[position], task->binding->meter))
			meter_calibrate(task->thread->running[position], task->binding->meter);
}

void marker_release_tracer(void *argument)
{
	const struct marker_task *task = argument;

	if (task->thread->tracer)
		tracer_release(task->thread->tracer);
	task->thread->tracer = NULL;
}

void marker_acquire_tracer(void *argument)
{
	struct marker_task *task = argument;

	marker_release_tracer(task);
	task->flaw = tracer_acquire(&task->thread->tracer, task->setup);
}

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

	if (thread_is_in_transition())
		return;
	task->thread = thread_get();
	if (task->thread && task->thread->process_mark != *os_process_mark)
		thread_after_fork(task->thread);
	else if (!task->thread && task->region)
		region_lose_call(task->region);
	else if (!task->thread && task->name)
		default_set_lose_call();
}

void marker_find_region(void *argument)
{
	struct marker_task *task = argument;
	tare *set;
	int error = tare_default(&set);

	task->region = NULL;
	if (!error && (error = tare_region(&task->region, set, task->name)) &&
	    error != TARE_ENOMEM) {
		task->flaw = FLAW_REFUSED_NAME;
		error = region_for_refused_names(&task->region, set->set);
	}
	if (error == TARE_ENOMEM)
		default_set_lose_call();
}

void marker_bind(void *argument)
{
	struct marker_task *task = argument;

	/* It is a signal handler's, and that has interrupted the marker which is calibrating. */
	task->binding = NULL;
	if (task->thread->is_stand_in)
		return;

	struct binding *binding = thread_bind(task->thread, task->region);
	if (binding && !binding->meter)
		binding->meter = meter_find(task->region->set, task->thread);
	if (!binding || !binding->meter) {
		region_lose_call(task->region);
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

/* What a marker does only the first time, or when something is wrong. */
#include "markers.h"

#include "count/ledger/lifeline.h"
#include "count/ledger/tally.h"

#include <string.h>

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
	if (task->thread)
		thread_notice_fork(task->thread);
	else if (task->region)
		region_lose_call(task->region);
	else if (task->name)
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
	else if (error)
		lifeline_tell_lost_region(task->name);
}

/* Any will do, since the command adds them all up. A parent's are not the child's to write. */
static struct tally *current_tally_of(const struct tare *region)
{
	struct tally *tally =
		*markers_process_mark ? __atomic_load_n(&region->tallies, __ATOMIC_ACQUIRE) : NULL;

	while (tally && __atomic_load_n(&tally->is_stale, __ATOMIC_ACQUIRE))
		tally = tally->next;
	return tally;
}

static void miss_call_of(struct tare *region)
{
	struct tally *tally = current_tally_of(region);

	region->loss = flaw_worse(region->loss, FLAW_MISSED);
	if (!tally && region != &region->set->root)
		lifeline_tell_lost_region(region->name);
	/* The tally's own thread may be storing a graver flaw. */
	for (uint32_t i = 0; tally && i < tally->event_count; i++)
		__atomic_compare_exchange_n(&tally->events[i].flaw, &(uint32_t){ FLAW_NONE },
					    FLAW_MISSED, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

void marker_miss_call_unlocked(void *argument)
{
	const struct marker_task *task = argument;
	struct timeline_page *page =
		task->thread && task->thread->process_mark == *markers_process_mark
			? task->thread->timeline.page
			: NULL;
	struct set *set = default_set_if_open();
	struct tare *region = task->region;

	if (page)
		page->flaw = flaw_worse(page->flaw, FLAW_MISSED);
	if (!region && set)
		region = region_look_up(set, task->name);
	if (region) {
		miss_call_of(region);
		return;
	}
	if (set)
		set->loss = flaw_worse(set->loss, FLAW_MISSED);
	lifeline_tell_lost_region(task->name);
}

void marker_miss_call(void *argument)
{
	struct marker_task *task = argument;

	if (!task->region)
		marker_find_region(task);
	if (!task->region)
		return;

	struct tally *tally = current_tally_of(task->region) ? NULL : tally_take(task->region);
	if (tally)
		__atomic_store_n(&tally->is_taken, false, __ATOMIC_RELEASE);
	marker_miss_call_unlocked(task);
}

void marker_bind(void *argument)
{
	struct marker_task *task = argument;

	/* It is a signal handler's, and that has interrupted the marker which is calibrating. */
	task->binding = NULL;
	if (task->thread->is_stand_in) {
		marker_miss_call_unlocked(task);
		return;
	}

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
	if (binding->tally)
		binding->open = tally_open_calls(binding->tally);

	struct meter *meter = binding->meter;
	if (!meter->is_open && meter_open(meter))
		task->flaw = FLAW_NO_COUNTERS;
	else if (!meter->is_calibrated)
		meter_calibrate(meter, NULL);
}

static struct tare *region_at(uint32_t slot)
{
	uint32_t next = slot;

	set_lock();
	struct tare *region = region_next(&next);
	if (region && (region->slot != slot || !region->set->is_default))
		region = NULL;
	markers_unlock();
	return region;
}

static void spoil_sums_of(const struct thread *thread, struct region_id region)
{
	markers_lock();
	if (region_exists(region.slot, region.serial))
		binding_spoil_sums(thread->bindings[region.slot], FLAW_SUSPENDED);
	markers_unlock();
}

void marker_spoil_crossed(void *argument)
{
	const struct marker_task *task = argument;

	spoil_sums_of(task->thread, task->thread->crossed);
}

/* It began in another thread, or was taken for abandoned. That is where it counts as a call. */
void marker_end_stray(void *argument)
{
	struct marker_task *task = argument;

	task->region = region_at(task->guard->slot - GUARD_FIRST_SLOT);
	if (!task->region)
		return;
	marker_bind(task);
	if (!task->binding)
		return;
	binding_spoil_sums(task->binding, FLAW_SUSPENDED);
	memset(task->binding->last.flaws, FLAW_SUSPENDED, TARE_MAX_EVENTS);
	task->binding->has_last = true;
	if (task->binding->passed_stamp == task->guard->stamp)
		spoil_sums_of(task->thread, task->binding->passer);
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

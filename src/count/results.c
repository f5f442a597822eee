/* Reading and resetting a region's results. */
#include "count/count.h"
#include "count/markers/thread.h"

struct sum {
	uint64_t calls;
	int64_t value;
	uint32_t flaw;
	uint64_t flaw_address;
	bool has_unfinished_calls;
};

/* `frame_address` is that of the public function. Every set has event 0. */
static int check_handle(tare *t, uint32_t event, const char *function, const void *frame_address)
{
	if (!t)
		return fail(TARE_EINVAL,
			    "%s was given a null handle; check the result of tare_open", function);

	struct thread *thread = thread_get();
	if (!thread)
		return TARE_ENOMEM;
	if (thread->is_in_marker)
		return fail(TARE_EINVAL,
			    "%s was called by a signal handler that had interrupted tare; call it "
			    "outside the handler, and let the handler return",
			    function);
	thread_notice_fork(thread);
	thread_notice_jumps(frame_address);
	if (event < tare_event_count(t))
		return 0;
	return fail(TARE_EINVAL, "there is no event %u; this set's are numbered 0 to %u", event,
		    tare_event_count(t) - 1);
}

static struct sum sum_all_threads(const tare *t, uint32_t event)
{
	struct sum sum = { .flaw = region_loss(t) };

	set_lock();
	for (const volatile struct tally *tally = t->tallies; tally; tally = tally->next) {
		if (tally->is_stale)
			continue;
		sum.calls += tally->calls;
		sum.value += tally->events[event].total;
		sum.flaw = flaw_worse(sum.flaw, tally->events[event].flaw);
		if (tally_open_calls((const struct tally *)tally)->unfinished)
			sum.has_unfinished_calls = true;
		if (!sum.flaw_address)
			sum.flaw_address = tally->flaw_address;
	}
	markers_unlock();
	return sum;
}

static struct sum sum_this_thread(const tare *t, uint32_t scope, uint32_t event)
{
	const struct binding *binding = thread_binding(this_thread, t);

	if (!binding)
		return (struct sum){ .flaw = region_loss(t) };
	if (binding->tally && binding->tally->is_stale)
		return (struct sum){ 0 };

	const struct bound_event *values = &binding->events[event];
	const struct event_flaws *reading = scope == TARE_LAST ? &binding->last : &binding->total;
	struct sum sum = { scope == TARE_LAST ? binding->has_last : binding->calls,
			   scope == TARE_LAST ? values->last : values->total, reading->flaws[event],
			   reading->flaw_address, false };

	if (!sum.calls && scope == TARE_LAST)
		sum.flaw = FLAW_NONE;
	if (scope == TARE_THREAD)
		sum.flaw = flaw_worse(region_loss(t), sum.flaw);
	return sum;
}

static int sum_scope(struct sum *sum, const tare *t, uint32_t scope, uint32_t event)
{
	if (scope > TARE_ALL)
		return fail(TARE_EINVAL, "%u is no scope; give TARE_LAST, TARE_THREAD or TARE_ALL",
			    scope);
	*sum = scope == TARE_ALL ? sum_all_threads(t, event) : sum_this_thread(t, scope, event);
	if (!sum->calls)
		sum->flaw = flaw_worse(sum->flaw, FLAW_NO_CALLS);
	return 0;
}

int32_t tare_read(tare *t, uint32_t scope, uint32_t event, int64_t *value, uint32_t *quality)
{
	char reason[REASON_BYTES];
	struct sum sum;

	if (quality)
		*quality = TARE_INVALID;
	if (!value)
		return fail(TARE_EINVAL,
			    "tare_read was given a null 'value'; pass a variable's address");
	*value = TARE_NO_VALUE;

	int error = check_handle(t, event, "tare_read", __builtin_frame_address(0));
	if (error || (error = sum_scope(&sum, t, scope, event)))
		return error;
	if (sum.flaw) {
		flaw_describe(sum.flaw, sum.flaw_address, reason);
		error_set("'%s' is %s: %s", tare_event_name(t, event),
			  tare_quality_name(flaw_quality(sum.flaw, TARE_EXACT)), reason);
	} else if (sum.has_unfinished_calls) {
		flaw_describe(FLAW_UNFINISHED, 0, reason);
		error_set("%s", reason);
	}
	if (flaw_invalidates(sum.flaw))
		return TARE_EINVALID;
	*value = sum.value;
	if (quality)
		*quality = flaw_quality(sum.flaw, plan_quality(&t->set->plan, event));
	return 0;
}

int32_t tare_calls(tare *t, uint32_t scope, uint64_t *calls)
{
	struct sum sum;

	if (!calls)
		return fail(TARE_EINVAL,
			    "tare_calls was given a null 'calls'; pass a variable's address");

	int error = check_handle(t, 0, "tare_calls", __builtin_frame_address(0));
	if (error || (error = sum_scope(&sum, t, scope, 0)))
		return error;
	*calls = sum.calls;
	return 0;
}

static int fill_summary(tare_summary *summary, const struct region_result *region, uint32_t event)
{
	const struct event_result *result = &region->counts.items[event];

	*summary = (tare_summary){ summary->size,
				   result->quality,
				   region->calls,
				   result->value,
				   result->min,
				   result->calls.median,
				   result->calls.p99,
				   result->max,
				   result->calls.median_quality,
				   result->calls.p99_quality };
	if (result->quality != TARE_INVALID)
		return 0;
	return fail(TARE_EINVALID, "'%s' is invalid: %s", result->name, result->reason);
}

int32_t tare_summarize(tare *t, uint32_t event, tare_summary *summary)
{
	struct ledger_sum sum = { .is_live = true, .is_of_finished_calls = true };
	struct result result = EMPTY_RESULT;

	if (!summary || summary->size < sizeof(*summary))
		return fail(TARE_EINVAL,
			    "tare_summarize needs a summary whose 'size' is sizeof(tare_summary)");

	int error = check_handle(t, event, "tare_summarize", __builtin_frame_address(0));
	if (error)
		return error;
	error = set_gather_regions(t->set, t, &sum, &result);
	if (!error)
		error = fill_summary(summary, result.regions.items, event);
	result_free(&result);
	return error;
}

int32_t tare_reset(tare *t)
{
	int error = check_handle(t, 0, "tare_reset", __builtin_frame_address(0));
	uint32_t slot = 0;

	if (error)
		return error;
	set_lock();
	if (t == &t->set->root)
		t->set->loss = FLAW_NONE;
	for (struct tare *region; (region = region_next(&slot));) {
		if (region != t && &region->set->root != t)
			continue;
		region->loss = FLAW_NONE;
		for (struct tally *tally = region->tallies; tally; tally = tally->next)
			__atomic_store_n(&tally->is_stale, true, __ATOMIC_RELEASE);
	}
	markers_unlock();
	return 0;
}

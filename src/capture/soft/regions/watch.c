#include "regions.h"

#include "count/count.h"
#include "os/process.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <tare_profile.h>
#include <unistd.h>

struct callback {
	uint64_t serial; /* 0 in a free place */
	uint64_t region_serial;
	uint32_t region_slot;
	uint32_t event; /* a soft_event */
	uint64_t period;
	tare_callback *function;
	void *context;
};

/* What is to be watched. */
struct orders {
	uint64_t version;
	uint64_t source_serial; /* 0 unless something is recorded */
	uint64_t target_serial; /* or 0 for the regions named `region_name` */
	struct callback callbacks[TARE_MAX_CALLBACKS];
};

/* One thread's. */
struct watch {
	struct orders orders;
	uint32_t seen_closings;
	struct countdown {
		uint64_t count;
		uint64_t due;
		int64_t seen_total; /* the tracer's, when `count` was brought up to date */
		bool is_running;
	} countdowns[TARE_MAX_CALLBACKS];
};

/* Guarded by markers_lock. The version and the callbacks' serials are also read without it. */
static struct {
	struct orders orders;
	struct journal_source source;
	uint32_t identified_mark; /* markers_process_mark when the source's owner was set */
	char executable[SOFT_PATH_BYTES];
	char region_name[TARE_MAX_NAME_BYTES + 1];
} shared;

static const struct watcher watcher;

static bool has_work(const struct orders *orders)
{
	uint64_t any = orders->source_serial;

	for (uint32_t i = 0; i < TARE_MAX_CALLBACKS; i++)
		any |= orders->callbacks[i].serial;
	return any;
}

static uint64_t next_version(void)
{
	return __atomic_add_fetch(&shared.orders.version, 1, __ATOMIC_RELEASE);
}

static void announce(void)
{
	next_version();
	region_watcher = has_work(&shared.orders) ? &watcher : NULL;
}

static void drop_callbacks_of_closed_sets(void)
{
	for (uint32_t i = 0; i < TARE_MAX_CALLBACKS; i++) {
		struct callback *callback = &shared.orders.callbacks[i];

		if (!callback->serial ||
		    region_exists(callback->region_slot, callback->region_serial))
			continue;
		__atomic_store_n(&callback->serial, 0, __ATOMIC_RELAXED);
		announce();
	}
}

/* The thread's state with the latest orders, or NULL if there is no memory. */
static struct watch *refresh(struct thread *thread)
{
	struct watch *watch = thread->watch ? thread->watch : calloc(1, sizeof(*watch));
	uint32_t closings = __atomic_load_n(&set_closings, __ATOMIC_RELAXED);

	thread->watch = watch;
	if (!watch ||
	    (watch->orders.version == __atomic_load_n(&shared.orders.version, __ATOMIC_ACQUIRE) &&
	     watch->seen_closings == closings))
		return watch;
	markers_lock();
	drop_callbacks_of_closed_sets();
	for (uint32_t i = 0; i < TARE_MAX_CALLBACKS; i++)
		if (watch->orders.callbacks[i].serial != shared.orders.callbacks[i].serial)
			watch->countdowns[i] =
				(struct countdown){ .due = shared.orders.callbacks[i].period };
	watch->orders = shared.orders;
	watch->seen_closings = closings;
	markers_unlock();
	return watch;
}

static bool is_recorded(const struct orders *orders, const struct tare *region)
{
	if (!orders->source_serial)
		return false;
	if (!orders->target_serial)
		return !strcmp(region->name, shared.region_name);
	return region->serial == orders->target_serial ||
	       region->set->root.serial == orders->target_serial;
}

static void choose(void *argument)
{
	struct marker_task *task = argument;
	const struct watch *watch = refresh(task->thread);

	/* A journal needs no counts, but the region must be traced for some event. */
	task->events = watch && is_recorded(&watch->orders, task->region)
			       ? SOFT_BIT(SOFT_INSTRUCTIONS)
			       : 0;
	for (uint32_t i = 0; watch && i < TARE_MAX_CALLBACKS; i++) {
		const struct callback *callback = &watch->orders.callbacks[i];

		if (callback->serial && callback->region_serial == task->region->serial)
			task->events |= SOFT_BIT(callback->event);
	}
}

/* The region that the thread's tracer is counting for at this depth, or NULL. */
static const struct tare *traced_region(const struct thread *thread, uint32_t depth)
{
	const struct frame *frame = &thread->frames[depth];

	return frame->is_traced && frame->binding ? frame->binding->region : NULL;
}

static void follow_recording(const struct thread *thread, const struct orders *orders)
{
	struct soft_region *tracer = (struct soft_region *)thread->tracer;
	bool is_wanted = false;

	for (uint32_t depth = thread->traced_base; depth < thread->depth; depth++)
		is_wanted |= traced_region(thread, depth) &&
			     is_recorded(orders, traced_region(thread, depth));
	/* The journal is kept between calls, since each change of it drops the translations. */
	if (soft_region_journal_serial(tracer) != orders->source_serial) {
		markers_lock();
		is_wanted &= orders->source_serial == shared.orders.source_serial;
		if (is_wanted && shared.identified_mark != *markers_process_mark) {
			journal_identify(&shared.source);
			shared.identified_mark = *markers_process_mark;
		}
		soft_region_keep_journal(tracer, is_wanted ? &shared.source : NULL,
					 is_wanted ? orders->source_serial : 0);
		markers_unlock();
	}
	soft_region_mark_journal(tracer, is_wanted);
}

static bool is_open(const struct thread *thread, uint64_t region_serial)
{
	for (uint32_t depth = 0; depth < thread->depth; depth++)
		if (traced_region(thread, depth) &&
		    traced_region(thread, depth)->serial == region_serial)
			return true;
	return false;
}

static void ring(uint64_t address);

/* Brings the counts up to date, and sets the alarms for those that go on. */
static void wind_up(const struct thread *thread, struct watch *watch)
{
	struct soft_region *tracer = (struct soft_region *)thread->tracer;
	int64_t totals[SOFT_EVENTS] = { 0 };
	uint64_t left[SOFT_EVENTS];
	uint32_t events = 0;

	memset(left, 0xff, sizeof(left));
	soft_region_read(tracer, totals);
	for (uint32_t i = 0; i < TARE_MAX_CALLBACKS; i++) {
		const struct callback *callback = &watch->orders.callbacks[i];
		struct countdown *countdown = &watch->countdowns[i];

		if (!callback->serial)
			continue;
		if (countdown->is_running)
			countdown->count +=
				(uint64_t)(totals[callback->event] - countdown->seen_total);
		countdown->seen_total = totals[callback->event];
		countdown->is_running = is_open(thread, callback->region_serial);
		events |= SOFT_BIT(callback->event);
		/* One that is due already is about to be rung, and wound up again. */
		if (countdown->is_running &&
		    countdown->due - countdown->count < left[callback->event])
			left[callback->event] = countdown->due - countdown->count;
	}
	soft_region_set_alarms(tracer, events, left, ring);
}

static void call_back(void *argument)
{
	struct thread *thread = this_thread;
	struct watch *watch = thread->watch;

	/* A marker in a callback is ignored. */
	thread->is_in_marker = true;
	wind_up(thread, watch);
	for (uint32_t i = 0; i < TARE_MAX_CALLBACKS; i++) {
		const struct callback *callback = &watch->orders.callbacks[i];
		struct countdown *countdown = &watch->countdowns[i];

		for (; callback->serial && countdown->due <= countdown->count;
		     countdown->due += callback->period)
			if (callback->serial ==
			    __atomic_load_n(&shared.orders.callbacks[i].serial, __ATOMIC_RELAXED))
				callback->function(callback->context, *(uint64_t *)argument,
						   countdown->due);
	}
	wind_up(thread, watch);
	thread->is_in_marker = false;
}

static void ring(uint64_t address)
{
	marker_call_preserving(call_back, &address);
}

static void follow(void *argument)
{
	struct thread *thread = argument;
	struct watch *watch = refresh(thread);

	if (!watch || !thread->tracer)
		return;
	follow_recording(thread, &watch->orders);
	/* A signal handler's regions have another tracer, and call nothing back. */
	if (thread->traced_base)
		return;
	wind_up(thread, watch);
	if (!has_work(&watch->orders))
		thread->watcher = NULL;
}

static void leave_parent(void *argument)
{
	const struct thread *thread = argument;

	if (thread->tracer)
		soft_region_keep_journal((struct soft_region *)thread->tracer, NULL, 0);
	for (uint32_t depth = 0; depth < thread->depth; depth++)
		if (thread->frames[depth].interrupted_tracer)
			soft_region_keep_journal(
				(struct soft_region *)thread->frames[depth].interrupted_tracer,
				NULL, 0);
}

static const struct watcher watcher = { choose, follow, leave_parent };

static void start_recording(struct journal_pool *pool, uint32_t limit, uint64_t target_serial)
{
	memset(shared.executable, 0, sizeof(shared.executable));
	if (readlink("/proc/self/exe", shared.executable, sizeof(shared.executable) - 1) < 0)
		shared.executable[0] = '\0';
	shared.source = (struct journal_source){ .pool = pool,
						 .limit = limit,
						 .executable = shared.executable };
	shared.identified_mark = 0;
	shared.orders.source_serial = next_version();
	shared.orders.target_serial = target_serial;
	announce();
}

void watch_start_recording(struct journal_pool *pool, const struct tare *target)
{
	start_recording(pool, pool->capacity, target->serial);
}

void watch_stop_recording(void)
{
	shared.orders.source_serial = 0;
	announce();
}

bool watch_serves_command(void)
{
	return shared.region_name[0];
}

/* The command may be gone, and its number another's. So nothing is written until it is known. */
static void join_pool(const char *path, uint64_t identity, const char *name)
{
	struct stat status;
	struct journal_pool header;
	int fd = !stat(path, &status) && S_ISREG(status.st_mode) ? open(path, O_RDWR | O_CLOEXEC)
								 : -1;

	if (fd < 0)
		return;
	if (pread(fd, &header, offsetof(struct journal_pool, states), 0) ==
		    offsetof(struct journal_pool, states) &&
	    header.magic == JOURNAL_MAGIC && header.identity == identity) {
		uint32_t fitting = journal_pool_fit(false);
		uint32_t limit = fitting < header.capacity ? fitting : header.capacity;
		void *pool = collector_map_pool(NULL, fd, limit);

		if (pool) {
			snprintf(shared.region_name, sizeof(shared.region_name), "%s", name);
			start_recording(pool, limit, 0);
			lifeline_note_served(WATCH_VARIABLE);
		}
	}
	close(fd);
}

static __attribute__((constructor)) void join_command(void)
{
	const char *order = os_environment(WATCH_VARIABLE);
	size_t path_length = order ? strcspn(order, " ") : 0;
	char path[64];
	char *rest;

	if (!path_length || path_length >= sizeof(path))
		return;
	snprintf(path, path_length + 1, "%s", order);

	uint64_t identity = strtoull(order + path_length, &rest, 10);
	if (rest[0] == ' ' && rest[1])
		join_pool(path, identity, rest + 1);
}

static int check_callback(const struct tare *region, uint32_t event, uint64_t period)
{
	const struct event_list *list = &region->set->plan.events;

	if (event >= list->count)
		return fail(TARE_EINVAL,
			    "there is no event %" PRIu32 " in the set; use one below %" PRIu32,
			    event, list->count);
	if (!event_is_traceable(&list->events[event]))
		return fail(TARE_ENOTSUP,
			    "a callback cannot follow '%s'; use an event that 'tare list' marks as "
			    "soft",
			    list->events[event].name);
	if (!period || period > INT64_MAX)
		return fail(TARE_EINVAL,
			    "tare_every was given a period of %" PRIu64 "; use 1 to 2^63 - 1",
			    period);
	return 0;
}

/* The region's own place, or else a free one, or NULL. */
static struct callback *find_place(const struct tare *region)
{
	struct callback *free_place = NULL;

	for (uint32_t i = TARE_MAX_CALLBACKS; i-- > 0;) {
		struct callback *place = &shared.orders.callbacks[i];

		if (!place->serial)
			free_place = place;
		else if (place->region_serial == region->serial)
			return place;
	}
	return free_place;
}

int32_t tare_every(tare *t, uint32_t event, uint64_t period, tare_callback *callback, void *context)
{
	if (!t)
		return fail(TARE_EINVAL,
			    "tare_every was given a null handle; check the result of tare_open");

	int error = callback ? check_callback(t, event, period) : 0;
	if (error)
		return error;
	set_lock();
	drop_callbacks_of_closed_sets();

	struct callback *place = find_place(t);
	if (place && callback) {
		place->region_serial = t->serial;
		place->region_slot = t->slot;
		place->event = t->set->plan.events.events[event].id;
		place->period = period;
		place->function = callback;
		place->context = context;
	}
	if (place)
		__atomic_store_n(&place->serial, callback ? next_version() : 0, __ATOMIC_RELAXED);
	announce();
	markers_unlock();
	if (place || !callback)
		return 0;
	return fail(TARE_ETOOMANY,
		    "%u regions have callbacks already; end one with a null callback",
		    TARE_MAX_CALLBACKS);
}

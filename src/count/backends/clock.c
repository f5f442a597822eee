/* `time` and `tsc`: a source that other backends add, and a backend for sets with nothing else. */
#include "os/clock.h"
#include "base/error.h"
#include "count/markers/meter.h"

struct clock_source {
	struct source source;
	uint32_t events; /* a bit for each position in the set that this clock fills */
	int64_t before;
};

static inline int64_t read_tsc(void)
{
	uint32_t low, high;

	__asm__ volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
	return (int64_t)((uint64_t)high << 32 | low);
}

/* The system's clock fences only before it reads. */
static inline int64_t read_time(void)
{
	int64_t now = os_time_ns();

	__asm__ volatile("lfence" : : : "memory");
	return now;
}

static inline void finish(const struct source *source, struct meter *meter, int64_t now)
{
	const struct clock_source *clock = (const struct clock_source *)source;

	for (uint32_t events = clock->events; events; events &= events - 1)
		meter->segment[__builtin_ctz(events)] = now - clock->before;
}

static void start_tsc(struct source *source)
{
	((struct clock_source *)source)->before = read_tsc();
}

static void stop_tsc(struct source *source, struct meter *meter)
{
	finish(source, meter, read_tsc());
}

static void start_time(struct source *source)
{
	((struct clock_source *)source)->before = read_time();
}

static void stop_time(struct source *source, struct meter *meter)
{
	finish(source, meter, read_time());
}

static int add_clock(struct meter *meter, enum event_id id, const struct source *source)
{
	const struct event_list *list = &meter->set->plan.events;
	uint32_t events = 0;

	for (uint32_t i = 0; i < list->count; i++)
		events |= (uint32_t)(list->events[i].id == id) << i;
	if (!events)
		return 0;

	struct clock_source *clock = meter_add_source(meter, sizeof(*clock), *source);
	if (!clock)
		return fail_out_of_memory();
	clock->events = events;
	return 0;
}

int clock_source_open(struct meter *meter)
{
	static const struct source tsc = { start_tsc, stop_tsc, NULL };
	static const struct source time = { start_time, stop_time, NULL };
	int error = add_clock(meter, EVENT_TSC, &tsc);

	return error ? error : add_clock(meter, EVENT_TIME, &time);
}

static int check_clock(struct plan *plan)
{
	for (uint32_t i = 0; i < plan->events.count; i++)
		if (plan->events.events[i].sources != FROM_CLOCK)
			return fail(
				TARE_ENOTSUP,
				"the clock backend has only 'time' and 'tsc', not '%s'; leave the "
				"backend at auto",
				plan->events.events[i].name);
	return 0;
}

const struct backend clock_backend = {
	.name = "clock",
	.presets = { "time,tsc", "branches", "cache-misses" },
	.check = check_clock,
	.open = clock_source_open,
};

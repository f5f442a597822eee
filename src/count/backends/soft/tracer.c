/* The translator as the markers' tracer. A struct tracer is a struct soft_region. */
#include "count/markers/tracer.h"
#include "count/markers/thunks.h"
#include "soft.h"

_Static_assert((int)TRACED_EVENTS == (int)SOFT_EVENTS && (int)EVENT_STORES == (int)SOFT_STORES &&
		       (int)EVENT_SIM_L1D_MISSES == (int)SOFT_SIM_L1D_MISSES,
	       "events are numbered alike on both sides");

static const struct soft_stop stops[] = {
	{ (uint64_t)tare_thunk_end_entry, LEAD_OF_MACRO, 0 },
	{ (uint64_t)tare_thunk_leave_entry, LEAD_OF_MACRO + LEAD_OF_GUARD, 0 },
	{ (uint64_t)tare_thunk_begin_entry, LEAD_OF_MACRO, 0 },
	{ (uint64_t)tare_thunk_enter_entry, LEAD_OF_NAMED + LEAD_OF_GUARD, 0 },
	{ (uint64_t)tare_thunk_unwrap_entry, LEAD_OF_CLEANUP + LEAD_OF_GUARD, 1 },
	{ (uint64_t)tare_thunk_named_entry, LEAD_OF_NAMED, 0 },
	{ (uint64_t)tare_thunk_cleanup_entry, LEAD_OF_CLEANUP, 1 },
	{ (uint64_t)tare_end_entry, 0, 0 },
	{ (uint64_t)tare_begin_entry, 0, 0 },
	{ (uint64_t)tare_begin_named_entry, 0, 0 },
	{ (uint64_t)tare_frame_entry, 0, 0 },
	{ 0, 0, 0 },
};

void soft_config_from(struct soft_config *config, uint32_t events, const struct options *options)
{
	config->events = events;
	config->code_bytes = options->code_cache_bytes;
	config->force_far = options->forces_far;
	for (uint32_t level = 0; level < SOFT_CACHE_LEVELS; level++) {
		config->caches[level].size_bytes = options->caches[level].size_bytes;
		config->caches[level].ways = options->caches[level].ways;
		config->caches[level].line_bytes = options->caches[level].line_bytes;
	}
}

uint32_t flaw_of_obstacle(enum soft_obstacle obstacle)
{
	static const uint8_t flaws[SOFT_OBSTACLES] = {
		[SOFT_UNKNOWN_INSTRUCTION] = FLAW_UNKNOWN_INSTRUCTION,
		[SOFT_UNREADABLE_CODE] = FLAW_UNREADABLE_CODE,
		[SOFT_FAR_BRANCH] = FLAW_FAR_BRANCH,
		[SOFT_TRAP_FLAG] = FLAW_TRAP_FLAG,
		[SOFT_BREAKPOINT] = FLAW_BREAKPOINT,
		[SOFT_RSEQ] = FLAW_RSEQ,
		[SOFT_SHADOW_STACK] = FLAW_SHADOW_STACK,
		[SOFT_SYSTEM_CALL] = FLAW_SYSTEM_CALL,
		[SOFT_OUT_OF_MEMORY] = FLAW_OUT_OF_MEMORY,
		[SOFT_EMULATED_FAULT] = FLAW_EMULATED_FAULT,
	};

	return flaws[obstacle];
}

enum flaw tracer_acquire(struct tracer **tracer, const struct tracer_setup *setup)
{
	struct soft_config config;
	int error;

	soft_backend_follow_signals();
	soft_config_from(&config, setup->events, setup->options);
	*tracer = (struct tracer *)soft_region_acquire(&config, stops, &error);
	return *tracer ? FLAW_NONE : FLAW_OUT_OF_MEMORY;
}

void tracer_release(struct tracer *tracer)
{
	soft_region_release((struct soft_region *)tracer);
}

bool tracer_suits(const struct tracer *tracer, const struct options *options)
{
	return soft_region_config((const struct soft_region *)tracer)->code_bytes ==
	       options->code_cache_bytes;
}

enum flaw tracer_prepare(struct tracer *tracer, const struct tracer_setup *setup, bool is_outermost)
{
	struct soft_region *region = (struct soft_region *)tracer;
	const struct soft_config *present = soft_region_config(region);
	bool simulates = setup->own_events & SOFT_SIM_EVENTS;
	struct soft_config config;

	if (is_outermost && !soft_region_can_attach())
		return FLAW_SHADOW_STACK;
	if (simulates || present->events != setup->events ||
	    present->force_far != setup->options->forces_far) {
		soft_config_from(&config, setup->events, setup->options);
		/* The caches of an enclosing region stay as they are. */
		bool keeps_caches = !is_outermost && present->events & SOFT_SIM_EVENTS;
		if (keeps_caches && simulates && !soft_same_caches(present, &config))
			return FLAW_OTHER_GEOMETRY;
		for (uint32_t level = 0; level < SOFT_CACHE_LEVELS && keeps_caches; level++)
			config.caches[level] = present->caches[level];
		if (soft_region_configure(region, &config))
			return FLAW_OUT_OF_MEMORY;
	}
	if (is_outermost && setup->events & SOFT_SIM_EVENTS && !setup->options->starts_warm)
		soft_region_chill(region);
	return FLAW_NONE;
}

void tracer_arm(struct tracer *tracer)
{
	soft_region_arm((struct soft_region *)tracer);
}

bool tracer_has_left(struct tracer *tracer, uintptr_t entry_stack_pointer)
{
	return soft_region_has_left((struct soft_region *)tracer, entry_stack_pointer);
}

enum flaw tracer_flaw(const struct tracer *tracer, uint64_t *address)
{
	return (enum flaw)flaw_of_obstacle(
		soft_region_obstacle((const struct soft_region *)tracer, address));
}

void tracer_read(const struct tracer *tracer, int64_t counts[TRACED_EVENTS])
{
	soft_region_read((const struct soft_region *)tracer, counts);
}

void tracer_after_fork(void)
{
	soft_region_forget_pool();
}

void tracer_call_preserving(void (*function)(void *), void *argument)
{
	soft_call_preserving(function, argument);
}

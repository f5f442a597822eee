/* The source that watches for counters that stand still. It runs within markers. */
#include "stuck.h"

#include "count/markers/thread.h"

struct stuck_source {
	struct source source;
	uint32_t suspects; /* a bit for each position in the set */
};

static void start_nothing(struct source *source)
{
	(void)source;
}

static void judge_segment(struct source *base, struct meter *meter)
{
	struct stuck_source *source = (struct stuck_source *)base;

	for (uint32_t rest = source->suspects; rest; rest &= rest - 1) {
		uint32_t position = (uint32_t)__builtin_ctz(rest);
		uint32_t flaw = meter->set->plan.events.events[position].zero_flaw;
		uint8_t *found = &meter->segment_flaws[position];

		/* A calibration would throw a flawed 0 away, and so spoil the other events. */
		if (!meter->segment[position] && !this_thread->is_stand_in)
			*found = flaw_worse(*found, flaw);
		else if (meter->segment[position] && flaw == FLAW_NEVER_MOVED)
			source->suspects &= ~(1u << position);
	}
}

int stuck_source_open(struct meter *meter)
{
	static const struct source watcher = { start_nothing, judge_segment, NULL };
	const struct event_list *list = &meter->set->plan.events;
	uint32_t suspects = 0;

	for (uint32_t i = 0; i < list->count; i++)
		suspects |= (uint32_t)(list->events[i].zero_flaw != FLAW_NONE) << i;
	if (!suspects)
		return 0;

	struct stuck_source *source = meter_add_source(meter, sizeof(*source), watcher);
	if (!source)
		return fail_out_of_memory();
	source->suspects = suspects;
	return 0;
}

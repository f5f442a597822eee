/*
 * Stops a thread just after the instruction that brings an event's total to a given value.
 *
 * A trace that might get there does not start. The engine runs its first instruction alone and
 * tries again, so only the last few dozen before an alarm are slow. The engine must be counting
 * into totals, with no slots.
 */
#pragma once

#include "soft/soft.h"

struct engine;

struct alarms {
	uint32_t events;
	uint64_t negated_dues[SOFT_EVENTS]; /* against the totals of the first lane */
};

/* Each of `events` falls due after `left` more. Drops the translations if they are other events. */
void alarm_set(struct engine *engine, uint32_t events, const uint64_t left[SOFT_EVENTS]);
/* Whether one has fallen due, at `latest_single_pc`. */
bool alarm_is_due(const struct engine *engine);

/*
 * Stops a thread just after the instruction that brings an event's total to a given value.
 *
 * A trace that might get there does not start. The engine runs its first instruction alone and
 * tries again, so only the last few dozen before an alarm are slow. The engine must be counting
 * into totals, with no slots.
 */
#ifndef SOFT_ENGINE_ALARM_H
#define SOFT_ENGINE_ALARM_H

#include "path.h"

/* Each of `events` falls due after `left` more. Drops the translations if they are other events. */
void alarm_set(struct engine *engine, uint32_t events, const uint64_t left[SOFT_EVENTS]);
/* Whether one has fallen due, at `alarms.latest_pc`. */
bool alarm_is_due(const struct engine *engine);
/* For the start of a trace: leaves by `exit` if one may fall due along the path. */
void alarm_emit_check(struct engine *engine, const struct path *path, const struct exit *exit);

#endif

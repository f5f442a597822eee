/* How each backend fills in an event's result. */
#ifndef LAUNCH_RUNS_RESULT_H
#define LAUNCH_RUNS_RESULT_H

#include "launch/launch.h"

#include <stdio.h>
#include <string.h>

/* A measured 0, under the event's name. */
static inline void run_result_begin(struct event_result *result, const struct event *event)
{
	*result = (struct event_result){ .quality = TARE_MEASURED };
	memcpy(result->name, event->name, sizeof(result->name));
}

/* Lowers the quality as far as the flaw, if any, calls for, and gives the reason. */
static inline void run_result_judge(struct event_result *result, enum flaw flaw)
{
	if (!flaw)
		return;
	result->quality = flaw_quality(flaw, result->quality);
	flaw_describe(flaw, 0, result->reason);
	if (result->quality == TARE_INVALID)
		result->value = TARE_NO_VALUE;
}

static inline void run_result_refuse(struct event_result *result, const char *reason)
{
	result->value = TARE_NO_VALUE;
	result->quality = TARE_INVALID;
	snprintf(result->reason, sizeof(result->reason), "%s", reason);
}

#endif

#include "launch.h"

#include <stdio.h>

void run_cast_doubts(struct event_result *result, enum event_id id, uint32_t doubts)
{
	const char *reason = NULL;

	if (doubts & RUN_CUT_SHORT)
		reason = "a child outlived the program and is counted only up to its end; make the "
			 "program wait for its children";
	else if (doubts & RUN_UNKNOWN_INSTRUCTIONS && id != EVENT_INSTRUCTIONS)
		reason = "instructions that the decoder does not know were run and counted only as "
			 "instructions; use a newer Zydis or the perf backend";
	if (!reason || result->quality == TARE_INVALID)
		return;
	result->quality = TARE_ESTIMATED;
	snprintf(result->reason, sizeof(result->reason), "%s", reason);
}

/* Recognises branches to the functions where a region's thread goes native. */
#pragma once

#include "engine.h"

void stops_set(struct engine *engine, const struct soft_stop *stops);

/* The stop at exactly this address, or NULL. */
static inline const struct soft_stop *stop_at(const struct engine *engine, uint64_t pc)
{
	if (pc < engine->lowest_stop || pc > engine->highest_stop)
		return NULL;
	for (const struct soft_stop *stop = engine->stops; stop && stop->address; stop++)
		if (stop->address == pc)
			return stop;
	return NULL;
}

/* The same, looking through a PLT stub at `pc`. */
const struct soft_stop *stop_find(const struct engine *engine, uint64_t pc);
/* Whether the instruction at `pc` is in the lead of a branch to a stop. It may add a few shapes. */
bool stop_is_led_by(struct engine *engine, uint64_t pc);

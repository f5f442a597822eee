/*
 * What the command needs from the counting library beyond tare.h: a plan for a user's events and
 * options, and the pages that a program's markers leave for it.
 */
#pragma once

#include "backends/backends.h"
#include "ledger/lifeline.h"
#include "ledger/sum.h"
#include "ledger/timeline_page.h"

/*
 * Chooses the backend. NULL stands for the environment's value, or else the default. Gives 0 or a
 * TARE_E* code, with the error set.
 */
int plan_make(struct plan *plan, const char *events, const char *options);
/* The same on that backend, whatever the options say. Clocks alone still need no other. */
int plan_make_on(struct plan *plan, const struct backend *backend, const char *events,
		 const char *options);
/* How the plan's event will be counted when nothing goes wrong: a quality, or TARE_INVALID. */
uint32_t plan_quality(const struct plan *plan, uint32_t event);

/* A source of counts, and the choice of one for a list of events. */
#ifndef COUNT_BACKENDS_H
#define COUNT_BACKENDS_H

#include "count/events/events.h"
#include "count/options.h"

struct meter;
struct plan;

struct backend {
	const char *name;
	const char *presets[PRESETS];
	/* It runs the thread's code under the tracer, and reads no counters. */
	bool traces;
	/* Whether it can deliver the plan here. It may drop events that came from a preset. */
	int (*check)(struct plan *plan);
	/* What more it needs to count in this process, and not a whole program. May be NULL. */
	int (*check_regions)(void);
	/* Gives the meter its sources, for this thread. One that traces has none. */
	int (*open)(struct meter *meter);
};

/* What a user asked for, and the backend that will count it. */
struct plan {
	const struct backend *backend;
	struct event_list events;
	struct options options;
};

/* The platform's backends, in the order that `auto` tries them, then NULL. */
extern const struct backend *const backends[];
/* Those that it never tries, since they must be asked for by name; then NULL. */
extern const struct backend *const backends_on_request[];
extern const char backend_names[];
extern const struct backend clock_backend;

/* NULL stands for the environment's value, or else the default. */
int plan_make(struct plan *plan, const char *events, const char *options);

/* How the plan's event will be counted when nothing goes wrong: a quality, or TARE_INVALID. */
uint32_t plan_quality(const struct plan *plan, uint32_t event);

#endif

/*
 * One set's counters in one thread.
 *
 * A meter runs only from the end of one marker to the start of the next. What it reads over such a
 * segment, less what it reads over an empty one, goes into `elapsed`. So all of a marker's own work
 * is left out of every region around it, however much there is.
 */
#pragma once

#include "count/set.h"
#include "os/thread.h"
#include "results/flaw/flaw.h"

#define MAX_SOURCES 5u

struct thread;

/* Some of a meter's events, read together. `start` and `stop` touch no vector register. */
struct source {
	void (*start)(struct source *source);
	/* Sets the meter's `segment` and `segment_flaws` for its events. */
	void (*stop)(struct source *source, struct meter *meter);
	/* May be NULL. In the child of a fork its mappings are gone, and its descriptors may be. */
	void (*close)(struct source *source, bool has_mappings, bool has_descriptors);
};

/* What reading another set's meter, inside this one's segment, adds to it. */
struct neighbour {
	uint64_t serial;
	int64_t overhead[TARE_MAX_EVENTS];
	struct neighbour *next;
};

struct meter {
	struct set *set;
	const struct thread *thread;
	struct meter *next;
	uint32_t open_frames;
	bool is_open;
	bool is_calibrated;
	struct os_pin *pin;
	/* The first is started last and stopped first, so it should be the most precise. */
	struct source *sources[MAX_SOURCES];
	uint32_t source_count;
	int64_t segment[TARE_MAX_EVENTS];
	uint8_t segment_flaws[TARE_MAX_EVENTS];
	int64_t elapsed[TARE_MAX_EVENTS];
	int64_t overhead[TARE_MAX_EVENTS];
	struct neighbour *neighbours;
};

static inline const struct neighbour *meter_neighbour(const struct meter *outer,
						      const struct meter *inner)
{
	const struct neighbour *neighbour = outer->neighbours;

	while (neighbour && neighbour->serial != inner->set->root.serial)
		neighbour = neighbour->next;
	return neighbour;
}

/* The thread's meter for the set, made if need be but not opened. NULL means out of memory. */
struct meter *meter_find(struct set *set, const struct thread *thread);
/* In the meter's own thread. */
int meter_open(struct meter *meter);
/* These two need the lock. */
void meter_destroy(struct meter *meter);
void meter_close(struct meter *meter, bool has_mappings, bool has_descriptors);
/*
 * For a backend's `open`: a zeroed struct that starts with this source, or NULL. The meter closes
 * and frees it, also if `open` then fails.
 */
void *meter_add_source(struct meter *meter, size_t bytes, struct source source);

/* Measures an empty segment; or, with `inner`, what that meter adds. Only from within a marker. */
void meter_calibrate(struct meter *meter, struct meter *inner);

/* Adds a source for the meter's `time` and `tsc`, if it has them. */
int clock_source_open(struct meter *meter);

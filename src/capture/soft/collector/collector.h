/*
 * Reads a pool of journals (journal/journal.h) and writes what they say into a recording: spaces,
 * threads and mappings, and then costs, samples or branches. It runs in another process than the
 * journals' writers, and they wait for it.
 */
#pragma once

#include "capture/items.h"
#include "count/events/events.h"
#include "results/flaw/flaw.h"
#include "soft/observers/journal/journal.h"

struct collector_settings {
	enum recording_mode mode;
	bool wants_call_paths;
	bool is_of_whole_programs;
	/* The recording's, as soft_events. One from SOFT_EVENTS on is not counted. */
	uint32_t event_count;
	uint32_t events[TARE_MAX_EVENTS];
	/* For samples, which are of the first event. */
	uint64_t period;
	uint64_t jitter;
	uint64_t seed;
};

struct collector_result {
	uint64_t totals[SOFT_EVENTS];
	char fault[REASON_BYTES]; /* why they are not all that ran, or "" */
	uint32_t thread_count;
	struct notes notes;
};

struct collector;

static inline bool event_is_traceable(const struct event *event)
{
	return event->id < TRACED_EVENTS && !(event->rings & RING_KERNEL);
}

void collector_choose_events(struct collector_settings *settings, const struct event_list *list);

/* In place of what is at `address`, unless that is NULL; new if `fd` is -1. NULL on failure. */
struct journal_pool *collector_map_pool(void *address, int fd, uint32_t capacity);

/*
 * Fills in the pool, which is all zeros and has `capacity` journals, and makes the calling thread
 * its reader. Gives 0 or a TARE_E* code, with the error set.
 */
int collector_create(struct collector **out, const struct collector_settings *settings,
		     struct journal_pool *pool, uint32_t capacity, struct recording_writer *writer);
/* Reads what there is, or else sleeps briefly. It returns within some 50 ms. */
void collector_drain(struct collector *collector);
/*
 * Reads the rest and lets the writers go. `writers_have_stopped` says to read even what they have
 * not published. Gives 0 or TARE_ENOMEM; the writer keeps its own failures.
 */
int collector_finish(struct collector *collector, bool writers_have_stopped);
const struct collector_result *collector_result(const struct collector *collector);
/* `quality` is the event's when nothing goes wrong, and then there is no reason. */
struct recording_total collector_total(const struct collector_result *result,
				       const struct event *event, uint32_t quality);
/* NULL is left alone. */
void collector_destroy(struct collector *collector);

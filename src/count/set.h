/* Sets and their regions. All that is here is guarded by markers_lock, unless it says otherwise. */
#pragma once

#include "count/backends/backends.h"
#include "count/ledger/ledger.h"
#include "results/flaw/flaw.h"

#define REGION_BUCKETS 256u
/* The region that TARE_REGION's calls go to when their name is refused. */
#define REFUSED_REGION_NAME "(refused names)"

/* A region: a named one, or the set's own. Markers read these fields with no lock. */
struct tare {
	struct set *set;
	uint32_t slot;	 /* its place in each thread's bindings; reused once the set is closed */
	uint64_t serial; /* never reused */
	struct tally *tallies;
	uint8_t loss; /* the flaw for which a call went uncounted */
	struct tare *next_in_bucket;
	char name[TARE_MAX_NAME_BYTES + 1];
};

struct set {
	struct tare root;
	struct plan plan;
	uint32_t traced_events;		    /* a bit for each event_id */
	uint8_t event_ids[TARE_MAX_EVENTS]; /* the plan's, close together for the markers' sake */
	uint32_t untraced_positions; /* a bit for each of the plan's events that is not traced */
	struct meter *meters;
	struct ledger own_ledger;
	struct ledger named_ledger;
	struct tare *regions[REGION_BUCKETS];
	uint32_t region_count;
	uint8_t loss; /* of some named region; it is not known which */
	bool is_default;
	bool is_closed; /* but one of its regions was still open */
	struct set *next;
};

/* Changes whenever a set is closed. Read with no lock. */
extern uint32_t set_closings;

static inline struct ledger *region_ledger(struct tare *region)
{
	return region == &region->set->root ? &region->set->own_ledger : &region->set->named_ledger;
}

static inline uint8_t region_loss(const struct tare *region)
{
	return flaw_worse(region->loss,
			  region == &region->set->root ? FLAW_NONE : region->set->loss);
}

/* markers_lock, and then whatever a fork has left to be done. */
void set_lock(void);
/* Whether the region that had this slot and serial still exists. */
bool region_exists(uint32_t slot, uint64_t serial);
/* The region, of any set, at the next slot from `*slot` on that has one; or NULL. */
struct tare *region_next(uint32_t *slot);
/* Finds or makes the one called REFUSED_REGION_NAME. It takes the lock. */
int region_for_refused_names(struct tare **out, struct set *set);
/* These say that a call went uncounted, so that no sum passes for whole. They take no memory. */
void region_lose_call(struct tare *region);
void default_set_lose_call(void);
/* These take no lock. The first gives NULL for a new name, the second until the set is open. */
struct tare *region_look_up(struct set *set, const char *name);
struct set *default_set_if_open(void);
/* In a child: drops the parent's results and counters. Descriptors are closed only if `at_once`. */
void set_after_fork(bool at_once);

struct ledger_sum;
struct result;

/* Adds all of a set's regions, or only one, to an empty sum, and finishes that into the result. */
int set_gather_regions(struct set *set, const tare *only, struct ledger_sum *sum,
		       struct result *result);
/* As tare_report_file, when the process is ending. The file's ending gives the format. */
int set_write_final_report(tare *set, const char *path);

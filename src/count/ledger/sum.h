/* Adds ledgers up into the regions of a result. What gives an int gives 0 or a TARE_E* code. */
#pragma once

#include "base/map.h"
#include "ledger.h"
#include "results/results.h"

struct event_sum {
	char name[EVENT_NAME_BYTES];
	int64_t total;
	uint32_t quality; /* if it has no flaw */
	uint32_t flaw;
	ARRAY(struct bucket) buckets; /* those with calls in them, in the order of their values */
};

/* The tallies that have the same name, backend and events. */
struct region_sum {
	char name[TARE_MAX_NAME_BYTES + 1];
	char backend[BACKEND_NAME_BYTES];
	uint64_t calls;
	uint64_t unfinished_calls;
	uint64_t flaw_address;
	struct region_sum *next;
	uint32_t event_count;
	struct event_sum events[];
};

/* Start with only the first two set. */
struct ledger_sum {
	bool is_live;		   /* the program is running, so open calls may yet end */
	bool is_of_finished_calls; /* so unfinished ones take nothing from its quality */

	struct region_sum *regions; /* in the order of their first use */
	struct region_sum *last_region;
	struct map by_name; /* by its hash, and how many came before with that hash */
	/* For the ledger being read: where each tally went, or NULL. */
	ARRAY(struct region_sum *) by_tally;
};

/* Adds a chunk of a ledger, which need not be trusted. A ledger's chunks must come in order. */
int ledger_sum_add_chunk(struct ledger_sum *sum, const void *chunk, size_t bytes,
			 const char *only_name);
/* Finds or makes the region that this tally belongs to. NULL means out of memory. */
struct region_sum *ledger_sum_region(struct ledger_sum *sum, const struct tally *tally);
void region_sum_spoil(struct region_sum *region, enum flaw flaw);
/* Gives the result its regions, with their qualities and percentiles, and frees the sum. */
int ledger_sum_finish(struct ledger_sum *sum, struct result *result);
void ledger_sum_free(struct ledger_sum *sum);

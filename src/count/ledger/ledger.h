/*
 * Where results are kept: records in chunks of memory, appended and never moved.
 *
 * Under `tare stat --regions` the chunks are files, which the command reads once the program has
 * ended, however it ended. So records need no pointers to be understood, and their layout is fixed:
 * a program may have been linked with an older library than the command's.
 */
#pragma once

#include "count/events/events.h"

#include <stddef.h>

#define LEDGER_DIRECTORY_VARIABLE "TARE_LEDGER_DIRECTORY"
#define LEDGER_MAGIC UINT64_C(0x72676c2d65726174) /* "tare-lgr" */
#define LEDGER_VERSION 1u
#define LEDGER_VERSION_WITH_LISTS 2u /* it adds value lists, and each tally's open calls */
#define LEDGER_CHUNK_BYTES (64u << 10)

#define OCTAVE_BUCKETS 64u
#define LIST_VALUES 13u
#define LIST_COUNT_BITS 16u

/* The same size in 32- and 64-bit programs. It means nothing to another process. */
#define LEDGER_POINTER(type, name)                                                                 \
	union {                                                                                    \
		type *name; /* NOLINT(bugprone-macro-parentheses) */                               \
		uint64_t name##_bits;                                                              \
	}

struct chunk {
	uint64_t magic;
	uint32_t version;
	uint32_t used_bytes;
	LEDGER_POINTER(struct chunk, next);
};

enum record_kind {
	RECORD_TALLY = 1,
	RECORD_OCTAVE,
	RECORD_VALUES
};

struct record {
	uint32_t bytes;
	uint32_t kind; /* 0 until the record is filled in */
};

struct bucket {
	uint64_t count;
	int64_t min;
	int64_t max;
};

/* How the calls whose values lie between two powers of two are spread. */
struct octave {
	struct record record;
	uint32_t tally_number;
	uint16_t event;
	int16_t rank; /* octaves are in the order of their values */
	LEDGER_POINTER(struct octave, next);
	struct bucket buckets[OCTAVE_BUCKETS];
};

/*
 * Values that calls had, each with how many did. An event's first calls go into these, since most
 * of an octave's buckets would stay empty. Its histogram is the sum of its lists and its octaves.
 */
struct value_list {
	struct record record;
	uint32_t tally_number;
	uint32_t event;
	LEDGER_POINTER(struct value_list, next);
	int64_t entries[LIST_VALUES]; /* the value, above LIST_COUNT_BITS of count; 0 is free */
};

struct tally_event {
	int64_t total;
	LEDGER_POINTER(struct octave, octaves);
	LEDGER_POINTER(struct value_list, lists);
	uint32_t quality; /* if it has no flaw */
	uint32_t flaw;
	char name[EVENT_NAME_BYTES];
};

/* One region's calls. One thread at a time writes it, and another takes it over when that ends. */
struct tally {
	struct record record;
	uint32_t number;   /* from 0 in each ledger */
	uint32_t is_stale; /* it has been reset, and its writer has yet to clear it */
	uint64_t calls;
	uint64_t flaw_address;
	uint32_t event_count;
	uint32_t is_taken;
	LEDGER_POINTER(struct tally, next);
	char backend[BACKEND_NAME_BYTES];
	char name[TARE_MAX_NAME_BYTES + 1];
	struct tally_event events[];
};

/* It follows a tally's events. The process may end at any time, so this is kept up to date. */
struct open_calls {
	uint32_t count;
	uint32_t is_doubted; /* the finished calls are wrong, unless an outer region ends too */
	uint64_t unfinished; /* calls that were open when their thread ended */
};

static inline struct open_calls *tally_open_calls(const struct tally *tally)
{
	return (struct open_calls *)&tally->events[tally->event_count];
}

/* Values below 128 have a bucket each; above, a bucket is at most 1/64 of its values wide. */
static inline int16_t octave_locate(int64_t value, uint32_t *bucket)
{
	uint64_t magnitude = (uint64_t)(value < 0 ? ~value : value);
	int rank = magnitude < OCTAVE_BUCKETS ? 0 : 58 - __builtin_clzll(magnitude);

	*bucket = (uint32_t)(magnitude >> (rank ? rank - 1 : 0)) % OCTAVE_BUCKETS;
	if (value >= 0)
		return (int16_t)rank;
	*bucket = OCTAVE_BUCKETS - 1 - *bucket;
	return (int16_t)(-1 - rank);
}

/* All zeros is an empty ledger in private memory. */
struct ledger {
	struct chunk *first;
	struct chunk *last;
	const char *directory;
	uint64_t file_id;
	uint32_t chunk_count;
	uint32_t tally_count;
	bool is_cut_off; /* one of its chunks is in private memory */
};

/*
 * That page of a ledger or a timeline, which the command can read if that is at all possible. Page
 * 0 sets `file_id`. `is_lost` tells that it is private memory instead. NULL means out of memory.
 */
void *shared_page_map(const char *directory, uint64_t *file_id, uint32_t owner, uint32_t number,
		      bool *is_lost);
/* A zeroed record, or NULL. The caller holds the lock, and publishes it when it is whole. */
void *ledger_append(struct ledger *ledger, size_t bytes);
/* Leaves it empty. Its files stay. */
void ledger_clear(struct ledger *ledger);
/* Leaves the command a file that is too short, which it takes for results that were lost. */
void ledger_tell_of_loss(void);

static inline uint32_t region_name_hash(const char *name)
{
	uint32_t hash = 0;

	while (*name)
		hash = hash * 31 + (uint8_t)*name++;
	return hash;
}

static inline void ledger_publish(struct record *record, enum record_kind kind)
{
	__atomic_store_n(&record->kind, kind, __ATOMIC_RELEASE);
}

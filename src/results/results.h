/* Results gathered from ledgers, and the formats that they are written in. */
#ifndef RESULTS_H
#define RESULTS_H

#include "base/array.h"
#include "base/text.h"
#include "count/ledger/ledger.h"
#include "flaw.h"

/* What the calls made on a set's own handle are listed as. */
#define UNNAMED_REGION "(set)"

/* If the quality is TARE_INVALID, every number is TARE_NO_VALUE. */
struct event_result {
	char name[EVENT_NAME_BYTES];
	int64_t value;
	uint32_t quality;
	char reason[REASON_BYTES]; /* why it is estimated or invalid */
	/* Only for regions. */
	int64_t min, median, p99, max;
	uint32_t median_quality, p99_quality;
	uint32_t flaw;
	ARRAY(struct bucket) buckets; /* those with calls in them, in the order of their values */
};

struct region_result {
	char name[TARE_MAX_NAME_BYTES + 1];
	char backend[BACKEND_NAME_BYTES];
	uint64_t calls;
	uint64_t unfinished_calls; /* they are in none of the numbers */
	uint64_t flaw_address;
	struct region_result *next;
	struct region_result *next_in_bucket;
	uint32_t event_count;
	struct event_result events[];
};

#define PER_CPU_NOTE "Counts are per CPU: they include whatever else ran there meanwhile."

/* Whether its counters also count whatever else runs on the thread's CPU. */
bool region_is_per_cpu(const struct region_result *region);

/* All zeros is an empty report. Regions with the same name, backend and events are merged. */
struct report {
	struct region_result *regions; /* in the order of their first use */
	struct region_result *last_region;
	struct region_result *buckets[256];
	bool is_live; /* the program is running, so the calls that are open may yet end */
	bool is_of_finished_calls; /* so unfinished ones take nothing from its quality */
	/* For the ledger being read: the result that each tally went to, or NULL. */
	struct region_result **by_tally;
	size_t by_tally_capacity;
	uint32_t tally_count;
};

struct set;

/* Adds all of a set's regions, or only one, and finishes the report. */
int report_add_regions(struct report *report, struct set *set, const tare *only);
/* As tare_report_file, when the process is ending. */
int report_write_final(tare *set, const char *format, const char *path);
/* Adds a chunk of a ledger, which need not be trusted. A ledger's chunks must come in order. */
int report_add_chunk(struct report *report, const void *chunk, size_t bytes, const char *only_name);
/* Finds or makes the result that a tally with this name, backend and events belongs to. */
struct region_result *report_region_for(struct report *report, const struct tally *tally);
void region_result_spoil(struct region_result *region, enum flaw flaw);
/* Works out the qualities and percentiles. */
void report_finish(struct report *report);
void report_free(struct report *report);

/* A quotient of two events that were both counted. */
struct ratio {
	const char *name;
	const char *label;
	bool is_share; /* shown as a percentage */
	uint64_t millionths;
	uint32_t quality;
	const struct event_result *numerator;
};

#define MAX_RATIOS 8u

uint32_t ratios_find(const struct event_result *events, uint32_t count,
		     struct ratio out[MAX_RATIOS]);
/* "0.123456" for programs, or "12.35%" and "1.23" for people. Both give `buffer`. */
const char *ratio_decimal(char buffer[NUMBER_BYTES], const struct ratio *ratio);
const char *ratio_rounded(char buffer[NUMBER_BYTES], const struct ratio *ratio);

void report_write_text(struct text *text, const struct report *report);
void report_write_csv(struct text *text, const struct report *report);
/* These write members of an object, with no comma or newline after the last. */
void report_write_json_regions(struct text *text, const struct report *report);
void report_write_json_events(struct text *text, const struct event_result *events, uint32_t count,
			      bool has_calls, const char *indent);

#endif

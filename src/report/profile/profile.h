/*
 * The sum of some recordings, in terms that outlast a process: modules, functions, and sites in
 * them. Its size follows the code that ran, never the length of the run.
 *
 * Call profile_start, profile_load for each file, and then profile_finish. What gives an int gives
 * 0 or a TARE_E* code, with the error set. Rows follow base/map.h, so their keys come first.
 */
#pragma once

#include "input.h"
#include "request.h"
#include "results/results.h"
#include "rows.h"
#include "symbols/symbols.h"

enum module_kind {
	MODULE_FILE,
	MODULE_JIT, /* one process's anonymous code */
	MODULE_KERNEL,
	MODULE_UNKNOWN
};

struct module {
	uint64_t path_hash; /* with `identity`, its key */
	uint64_t identity;  /* equal for two copies of one build */
	enum module_kind kind;
	bool is_program, is_opened, is_met;
	int8_t wantedness; /* for the views: 1 or -1, or 0 until they have asked */
	const char *path, *name;
	const char *label;		/* for its code that is in no function */
	struct symbols_request request; /* its bytes are the module's own */
	/* NULL if there are none, and then a file's addresses are offsets into it. */
	struct symbols *symbols;
	uint64_t base; /* what was added to its addresses where it was first met */
};

/* How much one rank has of something, over all ranks. A rank is a file, numbered from 0. */
struct spread {
	uint64_t sum, min, max;
	uint32_t min_rank, max_rank;
};

void spread_add(struct spread *spread, uint32_t rank, uint64_t value);

struct function {
	uint64_t key[2];
	const char *name;
	uint32_t module;
	const struct symbol *symbol; /* NULL if it is inlined, or stands for all unnamed code */
	bool is_inlined;
	uint32_t target;		 /* of a PLT stub, or 0 */
	uint32_t open_count;		 /* while the tree is being walked */
	uint32_t first_site, site_count; /* in `sites_in_order` */
	uint64_t calls;
	struct spread spread; /* of the chosen event's self cost */
	uint64_t self[];      /* for each event; and then as many totals */
};

/* A function, as inlined into another scope or on its own. */
struct scope {
	uint64_t outer, function;
};

/* An instruction. */
struct site {
	uint64_t module, address;
	uint32_t scope;
	uint32_t function; /* the scope's innermost */
	uint32_t home;	   /* and its outermost */
	uint8_t kind;	   /* a branch_kind */
	uint64_t taken;	   /* over all its edges */
	uint64_t not_taken;
	uint64_t self[];
};

struct edge {
	uint64_t from, to; /* sites; `to` is 0 if it is unknown */
	uint64_t taken, mispredicted;
};

/* Code that ran straight through, from a branch's target to the next taken branch. */
struct stretch {
	uint32_t first, last;	  /* sites; `last` is 0 for the last stretch of a thread */
	uint64_t is_from_outside; /* it was entered from another function */
	uint64_t count;		  /* 0 once it has been found not to be straight */
};

/* A node of the tree of calls. Node 0 is the root, and a parent comes before its children. */
struct node {
	uint64_t parent;
	uint32_t function;
	uint32_t call_site; /* 0 if it is unknown, or the call is recursive */
	uint64_t calls;
	uint32_t first_child, next_sibling;
	uint32_t passage; /* the node of the PLT stub through which it was called, or 0 */
	bool is_called;	  /* and not just jumped to */
	uint64_t self[];  /* and then the totals */
};

/* The calls from one function to another. */
struct arc {
	uint32_t caller, callee;
	/* In `site_arcs`, that of the nodes; there `total` leaves out calls to an open function. */
	uint64_t call_site;
	uint64_t calls;
	uint32_t open_count;
	uint64_t total[];
};

/* The chosen event's cost in one thread, where the files say. */
struct thread_cost {
	uint64_t file, thread_id;
	int32_t process_id;
	const char *name;
	uint64_t cost;
};

struct profile_event {
	char name[EVENT_NAME_BYTES];
	uint32_t quality; /* of what is charged to code; TARE_INVALID if nothing is */
	bool has_gap;
	uint64_t charged;
};

struct profile {
	const struct profile_request *request;
	uint32_t file_count;
	const char *first_file;
	enum recording_mode mode;
	uint32_t event_count, chosen_event;
	struct profile_event events[TARE_MAX_EVENTS];
	uint64_t samples, lost_samples;
	bool has_marks;
	bool has_call_paths;
	bool has_unknown_callers; /* so a total may lack some cost, or have another's */
	bool has_call_counts;
	bool has_branches;
	bool has_gaps; /* a trace was filtered */
	bool has_mispredictions;
	bool has_wanted_thread;

	struct map modules, functions, scopes, sites, edges, stretches, nodes, threads;
	struct map kept; /* see profile_keep */
	struct notes notes;
	/* Made by profile_finish. */
	struct map arcs, site_arcs;
	number_list sites_in_order; /* by function, and then by address */
};

void profile_start(struct profile *profile, const struct profile_request *request);
/* Also fills in `rank`, with what the file says of itself. */
int profile_load(struct profile *profile, const struct input *input, struct result *rank);
int profile_finish(struct profile *profile);
void profile_free(struct profile *profile);

/* Each is kept once, however often it is said. */
PRINTF_LIKE(2) void profile_note(struct profile *profile, const char *format, ...);

/* A copy, with a 0 after it, that lasts as long as the profile; NULL if there is no memory. */
const void *profile_keep(struct profile *profile, const void *bytes, size_t count);
/* "" if there is no memory. */
const char *profile_keep_string(struct profile *profile, const char *string);

uint32_t profile_add_module(struct profile *profile, enum module_kind kind, uint64_t identity,
			    const struct symbols_request *file);
/* Reads its symbols if that has not been tried, and makes a note if it cannot. */
struct module *profile_open_module(struct profile *profile, uint32_t module);
uint32_t profile_add_site(struct profile *profile, uint32_t module, uint64_t address);
/* A function that is only a name, for the trees that are shown. */
uint32_t profile_add_label(struct profile *profile, const char *name);

static inline struct module *module_at(const struct profile *profile, uint64_t number)
{
	return map_at(&profile->modules, number);
}

static inline struct function *function_at(const struct profile *profile, uint64_t number)
{
	return map_at(&profile->functions, number);
}

static inline struct site *site_at(const struct profile *profile, uint64_t number)
{
	return map_at(&profile->sites, number);
}

static inline struct node *node_at(const struct profile *profile, uint64_t number)
{
	return map_at(&profile->nodes, number);
}

static inline struct edge *edge_at(const struct profile *profile, uint64_t number)
{
	return map_at(&profile->edges, number);
}

/* After profile_finish. */
static inline struct site *function_site(const struct profile *profile,
					 const struct function *function, uint32_t index)
{
	return site_at(profile, profile->sites_in_order.items[function->first_site + index]);
}

static inline struct symbols *symbols_of(const struct profile *profile, const struct site *site)
{
	return module_at(profile, site->module)->symbols;
}

static inline uint64_t site_executions(const struct site *site)
{
	uint64_t sum = site->taken;

	count_add(&sum, site->not_taken);
	return sum;
}

static inline const char *chosen_name(const struct profile *profile)
{
	return profile->events[profile->chosen_event].name;
}

/* An event is a column if any of it is charged to code. */
static inline bool is_column(const struct profile *profile, uint32_t event)
{
	return profile->events[event].quality != TARE_INVALID;
}

/* That of the event's totals, and of the costs of calls. */
static inline uint32_t total_quality(const struct profile *profile, uint32_t event)
{
	uint32_t quality = profile->events[event].quality;

	return profile->has_unknown_callers && quality < TARE_ESTIMATED ? TARE_ESTIMATED : quality;
}

/* The totals that follow the `self` of a function or a node. */
#define TOTALS(profile, row) ((row)->self + (profile)->event_count)

bool site_starts_function(const struct profile *profile, const struct site *site);
/* Its own line, in the innermost inlined function; NULL and 0 for what is unknown. */
struct source_frame site_source(const struct profile *profile, const struct site *site);
/* Where the function's source is; NULL and 0 if that is unknown. */
struct source_frame function_source(const struct profile *profile, const struct function *function);
/* As symbols_describe, and else "libz.so.1+0x3a40" or the bare address. */
void site_describe(const struct profile *profile, const struct site *site, struct text *text);

/*
 * What a recording holds: a stream of items. writer/writer.h takes them and reader/reader.h
 * gives the same ones back in the same order. docs/recording-format.md has the bytes.
 *
 * Order. ITEM_RUN is first and ITEM_END is last. Whatever an item names by number (a space, a
 * thread, a path, a route, a region) is in an earlier item, and so is the mapping of each address
 * in it. The reader refuses a file that names what is not there, so its callers may index by these
 * numbers without a check.
 *
 * Numbers. Spaces, threads, paths and regions are each numbered from 1, in the order in which they
 * are written; the writer gives the numbers out. 0 means none.
 *
 * Stamps. Code comes and goes, so an address means something only in a space and at a stamp. Stamps
 * are the backend's own clock (nanoseconds, or a count of mappings) and only their order matters.
 * An address belongs to the mapping that holds it and has the greatest stamp not above the item's;
 * of equals, the one written last. If the space has none, look in its parent at `fork_stamp`.
 *
 * Strings are never NULL when read, and NULL is written as "". They are the user's bytes and need
 * not be UTF-8. The numbers of the enums are in files: only append.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <tare.h>

#define RECORDING_VERSION 1u

#define RECORDING_MAX_STRING_BYTES 65535u /* the writer cuts longer ones */
#define RECORDING_MAX_BUILD_ID_BYTES 64u
#define RECORDING_MAX_IMAGE_BYTES (1u << 20)
#define RECORDING_MAX_CHAIN 4096u	 /* frames in one sample, and branches in its stack */
#define RECORDING_MAX_THREADS (1u << 22) /* and as many spaces, and as many route tables */
#define RECORDING_MAX_PATHS (1u << 28)
#define RECORDING_MAX_REGIONS (1u << 22)
#define RECORDING_MAX_ROUTES (1u << 24) /* in one table */
#define RECORDING_MAX_ROUTE_BRANCHES 1024u
#define RECORDING_MAX_LAST (1u << 24)

#define RECORDING_NO_RANK (-1)
#define RECORDING_LATEST UINT64_MAX /* as a stamp: every mapping written so far is in force */

enum recording_mode {
	RECORDING_EXACT = 1, /* costs and edges, and with call paths also paths and path costs */
	RECORDING_SAMPLED,
	RECORDING_TRACE,
	RECORDING_TIMELINE, /* marks alone; the other modes may have marks too */
};

#define RUN_HAS_CALL_PATHS 1u
#define RUN_IS_FILTERED 2u  /* the branches are a selection, so neighbours need not join up */
#define RUN_IS_OF_REGION 4u /* made through the library, and not of a whole program */

struct recording_run {
	uint32_t mode;
	uint32_t flags;
	const char *backend;
	const char *host;
	const char *cpu;
	const char *directory; /* where the command started */
	const char *tare_version;
	int64_t rank;
	int64_t start_unix_ns;
	uint64_t period; /* events between samples; 0 if it varies or there are no samples */
	uint64_t last;	 /* only each thread's last so many branches were kept; or 0 */
	uint32_t word_count;
	const char *const *command;
	/* Every `values` array and `event` index in the file follows this order. */
	uint32_t event_count;
	const char *event_names[TARE_MAX_EVENTS];
	uint32_t event_qualities[TARE_MAX_EVENTS]; /* when nothing goes wrong */
};

/* An address space: a process from its start or an exec until its end or the next exec. */
struct recording_space {
	uint32_t number; /* set by the writer */
	int32_t process_id;
	uint32_t parent; /* the space whose mappings it inherited by fork, or 0 */
	uint64_t fork_stamp;
	const char *executable; /* "" if it is unknown, or the parent's */
};

/* A thread while it lives in one space. One that calls exec goes on under a new number. */
struct recording_thread {
	uint32_t number; /* set by the writer; given by the caller in ITEM_THREAD_NAME */
	uint32_t space;
	int32_t thread_id;
	const char *name;
};

enum mapping_kind {
	MAPPING_FILE = 1,
	MAPPING_ANONYMOUS, /* a JIT's code; its names may be in /tmp/perf-PID.map */
	MAPPING_VDSO,
};

/* Executable memory. It hides whatever was mapped at these addresses at earlier stamps. */
struct recording_mapping {
	uint32_t space;
	uint32_t kind;
	uint64_t stamp;
	uint64_t start;
	uint64_t end;
	uint64_t file_offset; /* of `start` */
	const char *path;
	uint32_t build_id_bytes; /* 0 if it has none */
	uint8_t build_id[RECORDING_MAX_BUILD_ID_BYTES];
	/* To notice a change in a file with no build id. 0 if unknown. */
	uint64_t file_bytes;
	int64_t file_changed_ns; /* st_mtim */
	/* The vDSO's ELF image, which no file has. Only the first of equal build ids has it. */
	uint32_t image_bytes;
	const uint8_t *image;
};

/* The next whole lines of the space's /tmp/perf-PID.map, as it was when the run ended. */
struct recording_jit_names {
	uint32_t space;
	const char *lines;
};

/* Whose addresses an item has. */
struct recording_origin {
	uint32_t space;	 /* with a thread, the writer ignores this and the reader fills it in */
	uint32_t thread; /* may be 0 in costs, edges and paths: all of the space's threads */
	uint64_t stamp;
};

/*
 * ITEM_COSTS: the events charged to single instructions. An address may come many times; add them
 * up. The sum over the file is the total in ITEM_END.
 *
 * ITEM_PATH_COSTS: the same events over again, split by call path, so they too add up to the total.
 * An address here only has to be in the right function: a backend may charge a whole block to one.
 * Path 0 is code that ran with no call open.
 */
struct recording_costs {
	struct recording_origin origin;
	size_t count;
	const uint64_t *addresses; /* sorted ones take less room */
	const uint32_t *paths;	   /* NULL in ITEM_COSTS */
	const uint64_t *values;	   /* `count` rows of the run's `event_count` */
};

enum branch_kind {
	BRANCH_UNKNOWN = 0, /* hardware does not always say */
	BRANCH_CONDITIONAL,
	BRANCH_JUMP,
	BRANCH_INDIRECT_JUMP,
	BRANCH_CALL,
	BRANCH_INDIRECT_CALL,
	BRANCH_RETURN,
	BRANCH_SIGNAL, /* no instruction: into a handler, or back from one */
	BRANCH_KINDS
};

/*
 * How often one branch went to one target. Equal pairs add up. Summed over a `from`, `executed` is
 * how often that instruction ran; it exceeds `taken` only for a conditional branch.
 */
struct recording_edge {
	uint64_t from;
	uint64_t to; /* 0 if the targets were not kept */
	uint64_t executed;
	uint64_t taken;
	uint32_t kind;
};

struct recording_edges {
	struct recording_origin origin;
	size_t count;
	const struct recording_edge *edges;
};

/* A node of the tree of calls: its parent's path and then one more call. */
struct recording_path {
	uint32_t parent;    /* below this node's own number; 0 for an outermost call */
	uint32_t kind;	    /* a branch_kind: a call, a jump for a tail call, or a signal */
	uint64_t call_site; /* the address of the call instruction; 0 if there was none */
	uint64_t callee;    /* where it went */
	uint64_t calls;	    /* how often */
};

/*
 * It stands for callers that could not be told. With one in a file, even with no cost on it, any
 * function's total may be wrong.
 */
static inline bool path_is_unknown(const struct recording_path *path)
{
	return path->kind == BRANCH_UNKNOWN && !path->callee;
}

struct recording_paths {
	struct recording_origin origin;
	uint32_t first; /* set by the writer: the number of paths[0]; the rest follow */
	size_t count;
	const struct recording_path *paths;
};

#define BRANCH_MISPREDICTED 1u
#define BRANCH_PREDICTED 2u
#define BRANCH_TO_NEXT_ROUTE 4u /* see struct recording_route; the reader never gives it */

/* One taken branch. */
struct recording_branch {
	uint64_t from;
	uint64_t to;
	uint8_t kind;
	uint8_t flags;
	uint16_t cycles; /* since the branch before, from LBR; or 0 */
};

#define SAMPLE_IN_KERNEL 1u /* `address` is the kernel's, and in no mapping */
#define SAMPLE_NO_SKID 2u

struct recording_sample {
	struct recording_origin origin;
	uint32_t event;
	uint32_t flags;
	uint64_t address;
	uint64_t period; /* how many events it stands for */
	/* The callers come as a path, or as a chain, or not at all. */
	uint32_t path;
	uint32_t chain_count;
	const uint64_t *chain; /* return addresses, innermost first, without `address` */
	uint32_t branch_count;
	const struct recording_branch *branches; /* LBR, newest first */
};

/* The next taken branches of a thread, oldest first. */
struct recording_branches {
	struct recording_origin origin;
	size_t count;
	const struct recording_branch *branches;
};

/*
 * The cheap way to write a trace. A route is a stretch of code, such as one way through one of the
 * translator's traces, with the branches taken along it. Translated code only stores a route's id
 * each time it has run one. The reader turns routes and steps into ITEM_BRANCHES.
 *
 * If the last branch has BRANCH_TO_NEXT_ROUTE, its target is the `entry` of the thread's next step.
 * When something else comes next (a signal, a fault, the end), step first through a route that has
 * the target as its entry and no branches; or else the target reads as 0.
 */
struct recording_route {
	uint32_t table; /* from 1, the caller's choice; one for each code cache. Keep them small. */
	uint32_t id;	/* from 0, and keep them small too. Defining one again replaces it. */
	uint64_t entry;
	uint32_t count;
	const struct recording_branch *branches;
};

struct recording_steps {
	struct recording_origin origin;
	uint32_t table;
	size_t count;
	const uint32_t *ids;
};

enum loss_kind {
	LOSS_SAMPLES = 1,
	LOSS_BRANCHES,	  /* a gap at this point of the thread's trace */
	LOSS_OVERWRITTEN, /* older branches that a flight recorder let go, as it was asked to */
	LOSS_THROTTLED,	  /* times that the kernel paused sampling because it took too long */
	LOSS_MARKS,
	LOSS_KINDS
};

struct recording_loss {
	uint32_t thread; /* or 0 */
	uint32_t kind;
	uint64_t count; /* 0 if nobody knows how many */
};

/* Optional, but it frees memory in the writer and the reader. */
struct recording_thread_end {
	struct recording_origin origin;
	uint32_t signal;  /* the one that killed the process, if this thread got it; or 0 */
	uint64_t address; /* of the instruction at which it did; or 0 */
};

struct recording_region {
	uint32_t number; /* set by the writer */
	const char *name;
};

enum mark_kind {
	MARK_BEGIN = 1,
	MARK_END,   /* of the thread's innermost open region; one may lack its begin or its end */
	MARK_FRAME, /* tare_frame: one frame ends and the next begins, for the whole process */
	MARK_TAKEN_BACK, /* the region's innermost open call, as after a longjmp, has no length */
};

struct recording_mark {
	uint32_t kind;
	uint32_t region; /* 0 for a frame */
	int64_t position;
};

/* A thread's next marks, in order. */
struct recording_marks {
	uint32_t thread;
	/*
	 * What positions measure. "time" is nanoseconds of CLOCK_MONOTONIC, which all threads
	 * share. Anything else is an event, such as "instructions", which each thread counts from 0
	 * for itself: it must never be shown as a time.
	 */
	const char *axis;
	uint32_t quality;
	size_t count;
	const struct recording_mark *marks;
};

struct recording_total {
	int64_t value; /* TARE_NO_VALUE if the quality is TARE_INVALID */
	uint32_t quality;
	const char *reason; /* why it is estimated or invalid */
};

struct recording_end {
	bool has_status; /* false for a region, which does not exit */
	uint32_t exit_status;
	uint32_t signal; /* that killed the program, or 0 */
	struct recording_total totals[TARE_MAX_EVENTS];
};

enum item_kind {
	ITEM_RUN = 1,
	ITEM_END,
	ITEM_NOTE, /* a sentence that the user should see beside the numbers */
	ITEM_SPACE,
	ITEM_THREAD,
	ITEM_THREAD_NAME, /* `thread`, with only `number` and `name`: it has been renamed */
	ITEM_THREAD_END,
	ITEM_MAPPING,
	ITEM_COSTS,
	ITEM_PATH_COSTS,
	ITEM_EDGES,
	ITEM_PATHS,
	ITEM_SAMPLE,
	ITEM_BRANCHES,
	ITEM_LOSS,
	ITEM_REGION,
	ITEM_MARKS,
	ITEM_JIT_NAMES,
	/* These are written, but never come out of the reader. */
	ITEM_ROUTE,
	ITEM_STEPS,
	ITEM_TABLE_END, /* `route`, with only `table`: forget its routes */
	ITEM_KINDS
};

/* An item with an array may be of any length. It may be read back as several shorter ones. */
struct recording_item {
	enum item_kind kind;
	union {
		struct recording_run run;
		struct recording_end end;
		const char *note;
		struct recording_space space;
		struct recording_thread thread;
		struct recording_thread_end thread_end;
		struct recording_mapping mapping;
		struct recording_jit_names jit_names;
		struct recording_costs costs;
		struct recording_edges edges;
		struct recording_paths paths;
		struct recording_sample sample;
		struct recording_branches branches;
		struct recording_loss loss;
		struct recording_region region;
		struct recording_marks marks;
		struct recording_route route;
		struct recording_steps steps;
		struct recording_origin origin; /* of any of these that starts with one */
	};
};

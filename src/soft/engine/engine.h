/*
 * One thread's translator: its code cache, and the tables that describe what is in it.
 *
 * The unit of translation is a trace: a path with one entry and many exits. Nothing is counted
 * along the way; each exit tells of all that came before it. An exit first leads back to the
 * engine, which then links it to its target. Everything that translated code touches lies in one
 * mapping, so it is reached RIP-relative and no register or segment is taken from the program.
 */
#pragma once

#include "code_map.h"
#include "gates.h"
#include "soft/observers/observers.h"

enum exit_kind {
	EXIT_BRANCH,	/* to a known address */
	EXIT_INDIRECT,	/* through the lookup table */
	EXIT_BEFORE,	/* the host deals with the instruction at `target` */
	EXIT_STALE,	/* the code at `target` is no longer what was translated */
	EXIT_STOP,	/* a branch that was found to lead to a soft_stop */
	EXIT_KEYED,	/* an indirect exit with one of its targets; see `lookup_key` */
	EXIT_TO_SINGLE, /* an observer wants the instruction at `target` run by itself */
};

/* Places in the cache are offsets from `engine->code`. */
struct exit {
	union {
		uint64_t target;
		struct weights branch_weights; /* for EXIT_INDIRECT: those of the branch alone */
	};
	struct weights weights; /* what is still to be counted on leaving */
	uint32_t site; /* the rel32 that leads out; for EXIT_INDIRECT, the start of the lookup */
	uint32_t link; /* where the site leads once it is linked, or 0 */
	uint32_t trace;
	/* EXIT_BEFORE: the instruction's shape. EXIT_STOP: which stop. A move: its unwindings. */
	uint16_t detail;
	uint8_t steps; /* how many of the trace's instructions have run */
	uint8_t kind : 3;
	bool is_in_line : 1;	/* it has been observed before it reaches its site */
	uint8_t stack_move : 3; /* of its last step, which the engine has to see */
};

/* A trace follows no jump further than this from its start. */
#define MAX_PC_DISTANCE (INT64_C(1) << 27)
#define STEP_PLACE_BIAS (UINT64_C(1) << 28)

/* One instruction of a trace. */
struct step_record {
	uint32_t place : 29;   /* its address less the trace's, plus STEP_PLACE_BIAS */
	uint32_t borrowed : 3; /* a register that is in `cpu` if this faults, or RSP for none */
	uint16_t shape;
	uint16_t code_end : 15; /* from the trace's body */
	uint16_t taken : 1;	/* the trace goes on at this branch's target */
};

/* With at most two loads or stores each, and 32 for a final enter, weights fit their bytes. */
#define MAX_STEPS 96u

struct trace {
	uint64_t pc;
	uint32_t entry; /* where links lead. Retranslation keeps it and makes it jump to `start` */
	uint32_t start;
	uint32_t body; /* past the check of the bytes, if there is one */
	uint32_t check_failed;
	uint32_t landing; /* the entry for indirect branches, or 0 */
	uint32_t first_exit;
	uint32_t first_step;
	uint32_t page;
	uint32_t next_in_page;
	uint8_t exit_count;
	uint8_t step_count;
	uint8_t live_flags; /* the flags that may be read before they are written */
	bool checks_itself : 1;
	bool is_single : 1; /* one instruction, which only the engine enters and leaves */
};

/* The cache in address order: which trace the code from `start` on belongs to or leads to. */
struct piece {
	uint32_t start;
	uint32_t trace : 31;
	uint32_t is_landing : 1;
};

/* A page of the program that code was translated from. */
struct page {
	uint64_t address;
	uint64_t lines;	      /* a bit for each 64 bytes that are in the snapshot */
	uint64_t is_checked;  /* the snapshot was compared in this epoch; read by translated code */
	uint64_t landing_key; /* -address once checked, so that a landing tests both at once */
	uint32_t first_trace; /* of those that check themselves */
	uint32_t next_checked;
};

#define LOOKUP_ENTRIES 65536u
#define LOOKUP_BYTES (LOOKUP_ENTRIES * sizeof(uint32_t))
#define EXIT_STUB_BYTES 16u

/* What differs between counting regions and counting whole programs. */
struct engine_mode {
	/* Runs on the engine's stack when the cache is left. Gives the address to go on at. */
	uint64_t (*dispatch)(struct engine *engine);
	size_t host_bytes; /* the size of the host's struct, which begins with the engine */
	uint32_t
		watched_kinds; /* a bit for each shape kind, from SHAPE_CPUID on, that it handles */
	/* Native code runs in between: pages are compared again, and traces keep to one page. */
	bool is_intermittent;
	uint32_t idle_observers; /* a bit for each that will never work, and needs no memory */
	uint32_t siblings;	 /* how many other engines share a limit on memory with it */
	/* Whether an instruction is not to be copied, whatever its kind; or NULL. */
	bool (*claims)(const struct step *step);
	library_caller *call_library;
	struct code_map *code_map;
	const struct code_range
		*cold_code; /* most of it runs once, so its traces are short; or NULL */
};

struct engine {
	struct soft_cpu cpu; /* also where translated code spills registers */
	uint64_t resume_at;
	uint64_t stack_top;
	uint64_t (*dispatch)(struct engine *engine);
	uint64_t tail;
	uint32_t exit_id;
	volatile uint32_t attention; /* while non-zero, the gates lead back to dispatch */

	/* The miss handler, at a fixed distance from the lookup table; or its twin. */
	uint64_t lookup_base;
	uint64_t repeat_count;	/* RCX before a repeated string instruction */
	uint32_t indirect_exit; /* the latest one, kept only if there are stops */

	struct engine_mode mode;
	struct soft_config config;
	const struct soft_stop *stops;
	uint64_t lowest_stop;
	uint64_t highest_stop;
	enum soft_obstacle obstacle;
	struct shape_cache shapes;
	struct table trace_by_pc;
	struct table page_by_address;
	uint32_t checked_pages; /* the head of a list */

	/* Pointers into the cache are for writing. It runs this much higher. */
	uint64_t run_distance;
	uint8_t *code; /* the miss handler, then the other fixed code, then traces */
	uint8_t *first_trace_code;
	uint8_t *cursor;
	uint8_t *code_end;
	uint8_t *enter;
	uint8_t *exit_stubs;
	uint32_t *lookup;
	uint8_t *snapshots;
	POOL(struct trace) traces;
	POOL(struct exit) exits;
	POOL(struct step_record) steps;
	POOL(struct piece) pieces;
	POOL(struct page) pages;
	POOL(uint64_t) literals;

	uint8_t *mapping;
	size_t mapping_bytes;

	struct observer_needs needs;
	struct observer_hooks hooks[OBSERVERS + 1]; /* see OBSERVE */
	EACH_OBSERVER(OBSERVER_STATE)

	uint64_t latest_single_pc; /* of the instruction that was run by itself */
	bool is_stepping;	   /* every trace that it enters is a single instruction */
};

/* What the trace for this address is found by. No address of user code has the top bit set. */
static inline uint64_t trace_key(uint64_t pc, bool is_single)
{
	return pc | (uint64_t)is_single << 63;
}

static inline uint32_t engine_offset(const struct engine *engine)
{
	return (uint32_t)(engine->cursor - engine->code);
}

/* Where memory cannot be both writable and executable, the cache has a second view to run in. */
static inline uint64_t engine_run_address(const struct engine *engine, const uint8_t *code)
{
	return (uint64_t)code + engine->run_distance;
}

/* Whether every lookup is to miss, and so lead to the engine. */
static inline void engine_divert_lookups(struct engine *engine, bool is_diverted)
{
	engine->lookup_base =
		engine_run_address(engine, engine->code - (is_diverted ? LOOKUP_BYTES : 0));
}

/* Generated code calls C from here, a part of the engine's stack that nothing else uses. */
static inline uint64_t engine_helper_stack(const struct engine *engine)
{
	return engine->stack_top - (128u << 10);
}

static inline uint8_t *engine_exit_stub(const struct engine *engine, const struct exit *exit)
{
	return engine->exit_stubs + (size_t)(exit - engine->exits.at) * EXIT_STUB_BYTES;
}

static inline struct trace *engine_find_trace(const struct engine *engine, uint64_t pc)
{
	uint32_t index = table_find(&engine->trace_by_pc, pc);

	return index ? &engine->traces.at[index] : NULL;
}

/* The shape of one of the instructions before an exit, or its outline. */
static inline const struct shape *engine_step_shape(const struct engine *engine,
						    const struct exit *exit, uint32_t step)
{
	uint32_t first = engine->traces.at[exit->trace].first_step;

	return &engine->shapes.shapes[engine->steps.at[first + step].shape];
}

/* For observer.place: takes whole pages from `next` on. They may be aligned up to this. */
#define MAX_PLACE_ALIGNMENT (64u << 10)
void *engine_carve(uint64_t *next, size_t bytes);
#define CARVE_POOL(pool, next, entries)                                                            \
	((pool).capacity = (entries),                                                              \
	 (pool).at = engine_carve(next, (entries) * sizeof(*(pool).at)))

/* Gives NULL and a negative errno on failure. With little address space, the cache is smaller. */
struct engine *engine_create(const struct engine_mode *mode, const struct soft_config *config,
			     int *error);
/* Fills in the memory that starting a dynamic program takes, which beats a fault for each page. */
void engine_prefault(struct engine *engine);
void engine_destroy(struct engine *engine);
/* In the child of a fork: a cache with two views is still the parent's too. False: no memory. */
bool engine_unshare(struct engine *engine);
/* Drops every translation and keeps the counts. The thread must not be in the cache. */
void engine_flush(struct engine *engine);
/* Whether one more trace and a link to it are sure to fit. */
bool engine_has_room(struct engine *engine);

/*
 * Counts up to the exit just taken and sets `cpu.rip`. Gives NULL after a miss or a resume. The
 * host then tells the observers, by take_exit or reach_stop.
 */
struct exit *engine_retire(struct engine *engine);
/* Counts the instruction at `cpu.rip`, which the host has run itself, and steps over it. */
void engine_retire_instruction(struct engine *engine, const struct shape *shape);
/* The same for a taken branch, which leaves RSP at `stack`. */
void engine_retire_branch(struct engine *engine, const struct shape *shape, uint64_t target,
			  uint64_t stack);
/* Runs and counts the popf, xbegin or far transfer at `cpu.rip`, or says why it cannot. */
enum soft_obstacle engine_emulate(struct engine *engine, const struct shape *shape);
/*
 * Gives the code for `cpu.rip`, translating it if need be, and links the exit or the indirect
 * branch that led here. Gives 0 and sets `obstacle` if it cannot.
 */
uint64_t engine_link(struct engine *engine, struct exit *from);

/*
 * The simulated caches and branch predictor.
 *
 * A trace saves the registers that its addresses are made from, and comes with a list of
 * operations. At an exit, the operations up to there are run: by sim.c at first, and by
 * generated code once the exit is linked. The two must agree.
 */
#pragma once

#include "soft/engine/path.h"

#define SIM_CACHE_EVENTS                                                                           \
	(SOFT_BIT(SOFT_SIM_L1I_MISSES) | SOFT_BIT(SOFT_SIM_L1D_MISSES) |                           \
	 SOFT_BIT(SOFT_SIM_LLC_REFERENCES) | SOFT_BIT(SOFT_SIM_LLC_MISSES))

#define SIM_COUNTERS 16384u /* of two bits, chosen by the address and the last 14 outcomes */
#define SIM_WRONG_SHIFT 3u
#define SIM_TARGETS 4096u
#define SIM_RETURNS 32u
#define SIM_TARGET_HISTORY_SHIFT 4u
#define SIM_TARGET_FOLD_SHIFT 6u

/* Slots that no trace saves into. */
#define SLOT_ZERO 0u
#define SLOT_FS 1u
#define SLOT_GS 2u
#define FIRST_FREE_SLOT 3u

/* At most two lines of code, two operands, and a call that is also indirect. */
#define MAX_STEP_OPERATIONS 6u

enum sim_kind {
	SIM_FETCH,	 /* `value` is a line's number */
	SIM_DATA,	 /* at base + (index << shift) + segment + `value` */
	SIM_STRING,	 /* every element between `base` before and `index` after */
	SIM_CONDITIONAL, /* `value` is its address */
	SIM_INDIRECT,	 /* likewise */
	SIM_CALL,	 /* `value` is the return address */
	SIM_RETURN,
};

/* A line in a first-level cache. The least recently used of a set has the lowest stamp. */
struct sim_line {
	uint64_t number; /* 0 if it is empty */
	uint64_t stamp;
};

#define SIM_DIRECT_LINES 4096u
#define SIM_MAX_LINES 16384u
/* Stamps leave room in their low bits for the number of a way. */
#define SIM_STAMP_STEP 64u

/*
 * A line that is present usually lies in `lines` at the low bits of its number, so a hit is one
 * comparison and one store. When two want the same place, the older moves to its way's own place,
 * past the direct ones.
 */
struct sim_first_level {
	struct sim_line lines[SIM_DIRECT_LINES + SIM_MAX_LINES];
	uint32_t places[SIM_MAX_LINES];	      /* for each way of each set, its index in `lines` */
	bool has_displaced[SIM_DIRECT_LINES]; /* a line that belongs there may be elsewhere */
	uint32_t set_count;
	uint32_t ways;
	uint32_t line_shift;
};

/* Each set's tags are kept in the order of their use. */
struct sim_last_level {
	uint64_t *tags;
	uint64_t epoch; /* added to the tags, so that emptying it is one addition */
	uint64_t set_count;
	uint64_t set_mask; /* 0 unless the count is a power of two */
	uint32_t ways;
	uint32_t line_shift;
};

/* In helpers.S, for generated code. They may change RCX and the flags. */
enum sim_helper {
	HELP_DATA,
	HELP_LINE,
	HELP_FETCH,
	HELP_STRING,
	HELP_BRANCH, /* this one keeps RCX, and needs no clock */
	SIM_HELPERS
};

/* A miss's call of a helper, still to be written. */
struct sim_detour {
	uint64_t line; /* for RCX, unless the helper is HELP_DATA or HELP_BRANCH */
	uint32_t back; /* the end of the branch that leads to it */
	uint8_t helper;
	uint8_t step;
};

/* A link and the trace that it leads to are written together, and an access may need two checks. */
#define SIM_MAX_DETOURS (2 * MAX_STEPS * (MAX_STEP_OPERATIONS + 2))

/* For the trace that is being written. */
struct sim_recorder {
	struct sim_span *span;
	uint16_t next_slot;
	uint16_t slot_of[SOFT_REGISTERS]; /* where a register's present value is saved, or 0 */
	int32_t stack_shift;		  /* how far RSP has moved since it was saved */
	uint32_t first_of_step;
};

struct sim {
	uint64_t clock; /* first, for helpers.S */
	/*
	 * A counter's byte is twice its value, and above that whether its last guess was wrong.
	 * This gives the next byte, by the present one plus the outcome.
	 */
	uint8_t transitions[16];
	const void *helpers[SIM_HELPERS];
	uint32_t step; /* with a journal: the one that a miss is charged to */
	uint32_t history;
	uint32_t target_history;
	uint32_t return_top;
	uint8_t counters[SIM_COUNTERS];
	uint32_t returns[SIM_RETURNS];
	uint32_t targets[SIM_TARGETS];
	struct sim_last_level last_level;
	uint64_t slots[FIRST_FREE_SLOT + 4 * MAX_STEPS]; /* a step saves at most four registers */
	uint32_t waiting_count;
	uint64_t waiting_lines[32]; /* first-level misses on their way to the last level */
	struct engine *engine;
	uint64_t *totals;
	struct sim_recorder recorder;
	uint32_t detour_count;
	struct sim_detour detours[SIM_MAX_DETOURS];

	_Alignas(64) struct sim_first_level first_levels[SOFT_LLC];
};

/* NULL unless a simulated event is wanted. */
static inline struct sim *sim_of(const struct engine *engine)
{
	return engine->simulators.models;
}

/* The operations of the exit's first `steps` instructions: gives the first, and sets their end. */
static inline const struct sim_operation *sim_operations(const struct engine *engine,
							 const struct exit *exit, uint32_t steps,
							 const struct sim_operation **end)
{
	const struct sim_span *span = &engine->simulators.spans[exit->trace];
	const struct sim_operation *first = &engine->simulators.operations.at[span->first];
	const struct sim_operation *next = first;

	while (next < first + span->count && next->step < steps)
		next++;
	*end = next;
	return first;
}

static inline uint32_t sim_hash(uint64_t pc)
{
	return (uint32_t)((pc * UINT64_C(0x9e3779b97f4a7c15)) >> 40);
}

/* The branch that an exit in the middle of a trace leaves by went the way that the path did not. */
static inline bool sim_was_taken(const struct engine *engine, const struct exit *exit,
				 const struct sim_operation *operation)
{
	const struct trace *trace = &engine->traces.at[exit->trace];
	bool is_last_exit = exit == &engine->exits.at[trace->first_exit + trace->exit_count - 1];

	return engine->steps.at[trace->first_step + operation->step].taken !=
	       (!is_last_exit && operation->step + 1 == exit->steps);
}

void sim_free(struct engine *engine);
/* Brings the last level's counts up to date. */
void sim_settle(struct sim *sim);

/* The hooks that are in record.c: what goes into a trace. */
void sim_begin_trace(struct engine *engine, struct trace *trace, const struct path *path);
void sim_record_before(struct engine *engine, const struct step *step, uint32_t number);
void sim_record_after(struct engine *engine, const struct step *step);

/* Those in emit.c, which simulate an exit. */
void sim_open_exit(struct engine *engine, struct departure *departure);
void sim_emit_exit(struct engine *engine, struct departure *departure);
/* Writes what those left for later. Nothing may run into it, and it belongs to the same piece. */
void sim_emit_detours(struct engine *engine);

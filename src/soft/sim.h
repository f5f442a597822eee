/*
 * The simulated caches and branch predictor.
 *
 * A trace saves the registers that its addresses are made from, and comes with a list of
 * operations. At an exit, the operations up to there are run: by this file's C at first, and by
 * generated code once the exit is linked. The two must agree.
 */
#ifndef SOFT_SIM_H
#define SOFT_SIM_H

#include "path.h"

#define SIM_CACHE_EVENTS                                                                           \
	(SOFT_BIT(SOFT_SIM_L1I_MISSES) | SOFT_BIT(SOFT_SIM_L1D_MISSES) |                           \
	 SOFT_BIT(SOFT_SIM_LLC_REFERENCES) | SOFT_BIT(SOFT_SIM_LLC_MISSES))

#define SIM_COUNTERS 16384u /* of two bits, chosen by the address and the last 14 outcomes */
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

/* Least recently used, write-allocate. Each set's tags are kept in the order of their use. */
struct sim_cache {
	uint64_t *tags;
	/* The first tag of each set again, at the offset of its lines, for generated code. */
	uint8_t *latest;
	uint64_t set_count;
	uint32_t ways;
	uint32_t line_shift;
};

/* What generated code calls when the quick check fails. The order is that of sim_helpers.S. */
enum sim_helper {
	HELP_DATA,
	HELP_FETCH,
	HELP_STRING,
	HELP_TAKEN,
	HELP_NOT_TAKEN,
	SIM_HELPERS
};

struct sim {
	const void *helpers[SIM_HELPERS];
	uint64_t *branch_misses;
	uint8_t counters[SIM_COUNTERS];
	uint32_t history;
	uint32_t target_history;
	uint32_t return_top;
	uint32_t returns[SIM_RETURNS];
	uint32_t targets[SIM_TARGETS];
	struct sim_cache caches[SOFT_CACHE_LEVELS];
	uint64_t llc_epoch; /* added to its tags, so that emptying it is one addition */
	struct engine *engine;
	size_t bytes;
};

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

/* Helpers run on a part of the engine's stack that nothing else uses. */
static inline uint64_t sim_stack_top(const struct engine *engine)
{
	return engine->stack_top - (128u << 10);
}

/* Makes, replaces or frees `engine->sim` to suit `engine->config`. Gives 0 or -ENOMEM. */
int sim_configure(struct engine *engine);
void sim_free(struct engine *engine);
void sim_chill(struct sim *sim);
/* Simulates an exit's first `steps` instructions. An indirect branch's target is in `cpu.rip`. */
void sim_run(struct engine *engine, const struct exit *exit, uint32_t steps);
/* For an instruction that the engine ran itself. */
void sim_fetch_instruction(struct engine *engine, uint64_t pc, uint32_t length);

/* sim_record.c: what goes into a trace. */
struct sim_recorder {
	uint16_t next_slot;
	uint16_t slot_of[SOFT_REGISTERS]; /* where a register's present value is saved, or 0 */
	int32_t stack_shift;		  /* how far RSP has moved since it was saved */
	uint32_t first_of_step;
};

void sim_record_start(struct sim_recorder *recorder);
void sim_record_before(struct engine *engine, struct sim_recorder *recorder, struct trace *trace,
		       const struct step *step, uint32_t number);
void sim_record_after(struct engine *engine, struct sim_recorder *recorder,
		      const struct step *step);

/* sim_emit.c: what goes into a link. */
struct sim_detours {
	uint32_t count;
	struct sim_detour {
		uint8_t *site;
		uint64_t argument; /* for RCX, or 0 */
		enum sim_helper helper;
	} at[MAX_STEPS * MAX_STEP_OPERATIONS];
};

/* Counts and simulates the exit. For an indirect one, RAX and RCX are spilled and stay so. */
void sim_emit_exit(struct engine *engine, const struct exit *exit, uint32_t live_flags,
		   struct sim_detours *detours);
/* Writes the ways round by the helpers, somewhere that is not run into. */
void sim_emit_detours(struct engine *engine, const struct sim_detours *detours);

#endif

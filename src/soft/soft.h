/*
 * The binary translator, as the rest of tare sees it.
 *
 * It runs a thread's code from a private cache of copies that count themselves. It may run while
 * the program holds any lock, so it uses no libc: only raw system calls and Zydis. Except where
 * Zydis runs, it touches no vector register.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum soft_event {
	SOFT_INSTRUCTIONS,
	SOFT_BRANCHES,
	SOFT_TAKEN_BRANCHES,
	SOFT_CONDITIONAL_BRANCHES,
	SOFT_CALLS,
	SOFT_LOADS,
	SOFT_STORES,
	SOFT_EXACT_EVENTS,
	SOFT_SIM_BRANCH_MISSES = SOFT_EXACT_EVENTS,
	SOFT_SIM_L1I_MISSES,
	SOFT_SIM_L1D_MISSES,
	SOFT_SIM_LLC_REFERENCES,
	SOFT_SIM_LLC_MISSES,
	SOFT_EVENTS
};

_Static_assert(SOFT_EVENTS < 32, "a set of events is a uint32_t");

#define SOFT_BIT(event) (1u << (event))
#define SOFT_ACCESS_EVENTS (SOFT_BIT(SOFT_LOADS) | SOFT_BIT(SOFT_STORES))
#define SOFT_SIM_EVENTS (SOFT_BIT(SOFT_EVENTS) - SOFT_BIT(SOFT_EXACT_EVENTS))

enum soft_cache_level {
	SOFT_L1I,
	SOFT_L1D,
	SOFT_LLC,
	SOFT_CACHE_LEVELS
};

/* Lines are 16 to 128 bytes. A first level has 2, 4, ... 4096 sets, and 16384 lines at most. */
struct soft_cache {
	uint32_t size_bytes;
	uint32_t ways;
	uint32_t line_bytes;
};

struct soft_config {
	uint32_t events;     /* SOFT_BIT of each event to count */
	uint32_t code_bytes; /* the size of each thread's code cache; 0 for the default */
	uint32_t force_far;  /* for tests: treat all data as out of RIP-relative reach */
	struct soft_cache caches[SOFT_CACHE_LEVELS];
};

static inline bool soft_same_caches(const struct soft_config *a, const struct soft_config *b)
{
	bool is_same = true;

	for (uint32_t level = 0; level < SOFT_CACHE_LEVELS; level++)
		is_same &= a->caches[level].size_bytes == b->caches[level].size_bytes &&
			   a->caches[level].ways == b->caches[level].ways &&
			   a->caches[level].line_bytes == b->caches[level].line_bytes;
	return is_same;
}

#define SOFT_MIN_CODE_BYTES (64u << 10)
#define SOFT_NAME_BYTES 16u
#define SOFT_PATH_BYTES 4096u

/* Why the translator let go of a thread. */
enum soft_obstacle {
	SOFT_NO_OBSTACLE,
	SOFT_UNKNOWN_INSTRUCTION,
	SOFT_UNREADABLE_CODE,
	SOFT_FAR_BRANCH,
	SOFT_TRAP_FLAG,
	SOFT_BREAKPOINT,
	SOFT_RSEQ,
	SOFT_SHADOW_STACK,
	SOFT_SYSTEM_CALL,
	SOFT_OUT_OF_MEMORY,
	SOFT_EMULATED_FAULT,
	SOFT_OBSTACLES
};

/* In the order of their encodings. */
enum soft_register {
	SOFT_RAX,
	SOFT_RCX,
	SOFT_RDX,
	SOFT_RBX,
	SOFT_RSP,
	SOFT_RBP,
	SOFT_RSI,
	SOFT_RDI,
	SOFT_R8,
	SOFT_R9,
	SOFT_R10,
	SOFT_R11,
	SOFT_R12,
	SOFT_R13,
	SOFT_R14,
	SOFT_R15,
	SOFT_REGISTERS
};

struct soft_cpu {
	uint64_t gpr[SOFT_REGISTERS];
	uint64_t rflags;
	uint64_t rip;
};

/*
 * A function at which the thread goes native again. The branch to it is not counted, nor is a PLT
 * stub on the way, nor the instructions before the branch that are named here.
 */
struct soft_stop {
	uint64_t address;
	uint8_t lead_instructions;
	uint8_t lead_stores;
};

/* One thread's translator for regions. */
struct soft_region;

/*
 * Asked in a signal handler, about a thread that no engine has. True means that it is in a marker,
 * and will unblock `signals` at the end of that. If they are 0, the handler is about to run anyway.
 */
typedef bool soft_signal_holder(uint64_t rsp, uint64_t signals);
void soft_unblock_signals(uint64_t signals);

/*
 * Called once, before the first engine is acquired, with the address of libc's sigaction. From then
 * on a handler that interrupts a region sees the program's own state.
 */
void soft_region_follow_signals(uint64_t sigaction_address, soft_signal_holder *holder,
				bool has_rdfsbase);
/* Takes that back, before this code is unloaded. */
void soft_region_leave_signals(void);

/* `stops` ends with address 0 and outlives the engine. On failure: NULL, and a negative errno. */
struct soft_region *soft_region_acquire(const struct soft_config *config,
					const struct soft_stop *stops, int *error);
/* Keeps the engine, with its translations, for the next thread that asks. */
void soft_region_release(struct soft_region *region);
/* In the child of a fork, where another thread may have been holding the lock on the pool. */
void soft_region_forget_pool(void);
/* Counts from now on what `config` asks for. Its code size has no effect. Gives 0 or -errno. */
int soft_region_configure(struct soft_region *region, const struct soft_config *config);
const struct soft_config *soft_region_config(const struct soft_region *region);
/* Empties the simulated caches and predictors. */
void soft_region_chill(struct soft_region *region);

/* False if this thread has a shadow stack, which the translator's calls and returns would upset. */
bool soft_region_can_attach(void);
/* Announces an attachment, so that a signal handler sees the engine as taken from here on. */
void soft_region_arm(struct soft_region *region);
/* Carries on from `cpu` under translation, until a stop or an obstacle. Does not return. */
void soft_region_attach(struct soft_region *region, const struct soft_cpu *cpu);
/*
 * Called from a stop function with RSP as it was on entry. False means that the thread did not come
 * through the engine: this is a signal handler, or one jumped out of the region.
 */
bool soft_region_has_left(struct soft_region *region, uint64_t entry_rsp);
/* The RSP of the stop function that the thread has gone to but not yet told of, or 0. */
uint64_t soft_region_stop_rsp(const struct soft_region *region);
/* What ended the latest attachment, unless it was a stop, and at which address. */
enum soft_obstacle soft_region_obstacle(const struct soft_region *region, uint64_t *address);
/* The running totals of the events that it is counting. */
void soft_region_read(const struct soft_region *region, int64_t counts[SOFT_EVENTS]);

struct journal_source;

/*
 * Gives the engine a journal from this source, or none for NULL; see journal.h. It does
 * nothing if `serial` is that of the latest call. 0 goes with NULL.
 */
void soft_region_keep_journal(struct soft_region *region, const struct journal_source *source,
			      uint64_t serial);
uint64_t soft_region_journal_serial(const struct soft_region *region);
/* Tells the journal's reader, if there is one, whether it wants what runs from here on. */
void soft_region_mark_journal(struct soft_region *region, bool is_wanted);

/*
 * `ring` is called just after the instruction, at `address`, that uses up one of the `left` of
 * these events, and must set the alarms again. It runs on the engine's stack, with the program's
 * vector registers live. Naming other events than before drops the translations.
 */
typedef void soft_alarm_handler(uint64_t address);
void soft_region_set_alarms(struct soft_region *region, uint32_t events,
			    const uint64_t left[SOFT_EVENTS], soft_alarm_handler *ring);

/* Whether the 8 bytes at `address` can be read. */
bool soft_can_read(uint64_t address);
/* How many instructions the PLT stub at `address` has, or 0 if there is none. */
uint32_t soft_stub_instructions(uint64_t address);

/* Calls `function` with the x87, SSE and AVX state saved around it. */
void soft_call_preserving(void (*function)(void *), void *argument);

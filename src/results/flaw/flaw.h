/* Why a result is less than its backend promises. The numbers are in ledgers: only append. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <tare.h>

enum flaw {
	FLAW_NONE = 0,
	/* These make it an estimate. */
	FLAW_MULTIPLEXED,
	FLAW_CHANGED_CORE,
	FLAW_UNCALIBRATED,
	FLAW_APPROXIMATE,
	FLAW_NEVER_MOVED,
	FLAW_LOST_RECORDS,
	FLAW_THROTTLED,
	FLAW_UNFINISHED,
	FLAW_OUTLIVED,
	FLAW_MISSED,
	/* These make it invalid. */
	FLAW_NO_CALLS = 16,
	FLAW_TRANSLATED,
	FLAW_TOO_DEEP,
	FLAW_FORKED,
	FLAW_NO_COUNTERS,
	FLAW_NOT_SCHEDULED,
	FLAW_UNCOUNTED_CORE,
	FLAW_READ_FAILED,
	FLAW_REFUSED_NAME,
	FLAW_OUT_OF_MEMORY,
	FLAW_JUMPED_OUT,
	FLAW_UNKNOWN_INSTRUCTION,
	FLAW_UNREADABLE_CODE,
	FLAW_FAR_BRANCH,
	FLAW_TRAP_FLAG,
	FLAW_BREAKPOINT,
	FLAW_RSEQ,
	FLAW_SHADOW_STACK,
	FLAW_SYSTEM_CALL,
	FLAW_OTHER_GEOMETRY,
	FLAW_LEFT_CPU,
	FLAW_COUNTER_TAKEN,
	FLAW_MAY_HAVE_WRAPPED,
	FLAW_REDIRECTED,
	FLAW_STUCK,
	FLAW_NEVER_ENDED,
	FLAW_ABANDONED,
	FLAW_SUSPENDED,
	FLAW_MISPAIRED,
	FLAW_CUT_OFF,
	FLAW_EMULATED_FAULT,
	FLAWS
};

#define REASON_BYTES 256u

static inline bool flaw_invalidates(uint32_t flaw)
{
	return flaw >= FLAW_NO_CALLS;
}

/* The first cause is kept, unless a later one is graver. */
static inline uint8_t flaw_worse(uint32_t first, uint32_t later)
{
	return (uint8_t)(!first || (flaw_invalidates(later) && !flaw_invalidates(first)) ? later
											 : first);
}

static inline uint32_t flaw_quality(uint32_t flaw, uint32_t flawless_quality)
{
	if (!flaw)
		return flawless_quality;
	return flaw_invalidates(flaw) ? TARE_INVALID : TARE_ESTIMATED;
}

/* The cause and the remedy. `address` is where in the program it happened, or 0. */
void flaw_describe(uint32_t flaw, uint64_t address, char reason[REASON_BYTES]);

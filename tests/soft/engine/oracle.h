/*
 * Counts a function by single-stepping it with the trap flag. It shares no code with the
 * translator, and no decoder. The function must make no system call, which would hide a step.
 */
#ifndef TESTS_ORACLE_H
#define TESTS_ORACLE_H

#include "counting.h"

struct accesses {
	uint8_t loads;
	uint8_t stores;
};

struct subject {
	void (*function)(void);
	/* By an instruction's offset from `function`; for a rep, per element. NULL if unknown. */
	const struct accesses *accesses;
};

/* All three run it on the same stack. The counts include the call and the return. */
void run_natively(void (*function)(void));
void run_in_region(void (*function)(void), tare *set);
void oracle_count(const struct subject *subject, int64_t counts[EXACT_EVENT_COUNT]);

/* Delivers SIGALRM as often as the machine can take it. `flags` is 0 or SA_ONSTACK. */
void storm_start(int flags);
void storm_stop(void);
extern volatile sig_atomic_t storm_signals;

#endif

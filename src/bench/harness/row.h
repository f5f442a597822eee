/* One benchmark's result. It holds no pointer, so that one process can hand it to another. */
#pragma once

#include "base/error.h"
#include "clocks.h"
#include "results/figures/figures.h"

#define ROW_NAME_BYTES 320u
#define ROW_NOTE_BYTES 1024u
#define ROW_REPETITIONS 15u
#define ROW_BINS 8u

/* Every row has these two events first. */
enum {
	ROW_CYCLES,
	ROW_INSTRUCTIONS,
	ROW_EVENTS = TARE_MAX_EVENTS + 2
};

/* Why a sample is set aside. It is counted under the first that applies. */
enum disturbance {
	BY_SWITCH,
	BY_MIGRATION,
	BY_FAULT,
	BY_COLD_START,
	BY_SLOW_SPELL,
	DISTURBANCES
};

struct repetition {
	double time_ns;
	double cpu_ns;
	uint64_t calls;
};

/* Times are per call, and of the samples that were kept. */
struct row {
	char name[ROW_NAME_BYTES];
	char note[ROW_NOTE_BYTES];
	uint32_t flags; /* TARE_BENCH_* */
	enum method method;
	uint32_t family; /* which case it comes from, and which of that case's rows it is */
	uint32_t instance;
	int64_t n;
	uint64_t bytes, items, calls;
	tare_statistics time; /* its count is 0 until something is measured */
	tare_statistics cpu;
	double unfiltered_ns; /* the median with the slow spells left in */
	double overhead_ns;   /* what was taken off */
	double resolution_ns; /* less than this means nothing */
	double core_hz;
	double wide_cycles;	/* per instruction of cpu_run_wide */
	bool is_outside_thread; /* the body waits, or is a program */
	uint32_t set_aside[DISTURBANCES];
	uint32_t histogram[ROW_BINS];
	uint32_t repetition_count;
	struct repetition repetitions[ROW_REPETITIONS];
	uint32_t event_count;
	struct benchmark_event events[ROW_EVENTS];
	double estimated_s, elapsed_s;
};

/* Adds a sentence to the note, and the flags. */
PRINTF_LIKE(3) void row_remark(struct row *row, uint32_t flags, const char *format, ...);
/* Drops what was measured. */
void row_fail(struct row *row, const char *reason);
void row_event_invalidate(struct benchmark_event *event, const char *reason);
/* NULL if the row has no such event. */
const struct benchmark_event *row_find_event(const struct row *row, const char *name);
uint32_t row_set_aside(const struct row *row);
/* Whether the time is too short to tell from nothing. */
bool row_is_hidden(const struct row *row);
/* These give no number where a part is missing. */
double row_ipc(const struct row *row);
double row_per_second(const struct row *row, uint64_t per_call);
/* How much of the median other work had the CPU for. */
double row_stolen_ns(const struct row *row);
/* How far another run may be expected to differ, as a fraction of the median. */
double row_noise(const struct row *row);
/* The gravest flag as a word, or "ok". */
const char *row_status(const struct row *row);

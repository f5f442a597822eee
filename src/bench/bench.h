/*
 * The harness, beyond the public header: its settings, clocks and rows, and what `tare bench` asks
 * of it. What gives an int gives 0 or a TARE_E* code, with the error set.
 */
#pragma once

#include "base/flags.h"
#include "bench/harness/subject.h"
#include "os/thread.h"

/* For a public function that computes: Pascal aligns the stack to only 4 bytes. */
#define BENCH_ENTRY __attribute__((force_align_arg_pointer))

#define PLACEMENTS 32u
#define SETTINGS_TEXT_BYTES 1024u
#define SETTINGS_ANY_CPU (-1)

struct settings {
	double budget_ns;
	double warm_up_ns;
	enum method method; /* METHODS for the best */
	bool uses_all_methods;
	bool is_pinned;
	bool may_roam; /* to another CPU, to be pinned there */
	int32_t cpu;
	char count_options[SETTINGS_TEXT_BYTES];
};

/* What every program that runs a harness takes. It numbers its own from HARNESS_FLAG_COUNT. */
enum harness_flag {
	FLAG_HELP,
	FLAG_FORMAT,
	FLAG_OUTPUT,
	FLAG_EVENT,
	FLAG_OPTIONS,
	FLAG_BUDGET, /* from here on each is the option of its name */
	FLAG_WARM_UP,
	FLAG_METHOD,
	FLAG_PIN,
	FLAG_BACKEND,
	HARNESS_FLAG_COUNT
};

#define HARNESS_FLAGS                                                                              \
	[FLAG_HELP] = { "--help", 'h', FLAG_PLAIN },                                               \
	[FLAG_FORMAT] = { "--format", 0, FLAG_WITH_VALUE },                                        \
	[FLAG_OUTPUT] = { "--output", 'o', FLAG_WITH_VALUE },                                      \
	[FLAG_EVENT] = { "--event", 'e', FLAG_WITH_VALUE },                                        \
	[FLAG_OPTIONS] = { "--options", 0, FLAG_WITH_VALUE },                                      \
	[FLAG_BUDGET] = { "--budget", 0, FLAG_WITH_VALUE },                                        \
	[FLAG_WARM_UP] = { "--warm-up", 0, FLAG_WITH_VALUE },                                      \
	[FLAG_METHOD] = { "--method", 0, FLAG_WITH_VALUE },                                        \
	[FLAG_PIN] = { "--pin", 0, FLAG_WITH_VALUE },                                              \
	[FLAG_BACKEND] = { "--backend", 0, FLAG_WITH_VALUE }

/* Events that are counted together. */
struct pass {
	char backend[BACKEND_NAME_BYTES];
	bool is_translated, is_stepped, is_simulated;
	bool is_optional; /* nobody asked for it, so a slow body goes without */
	uint32_t count;
	uint8_t events[TARE_MAX_EVENTS]; /* their places in a row */
};

struct benchmark {
	struct row row;
	struct subject subject;
	bool is_done;
};

struct tare_bench {
	struct settings settings;
	struct clocks clocks;
	struct row blank; /* has the events, not yet counted */
	struct pass passes[ROW_EVENTS];
	uint32_t pass_count;
	struct benchmark **benchmarks;
	size_t capacity;
	uint32_t count, family_count;

	tare_bench_callback on_progress;
	/* Gets a row whenever it gains something that a crash or a kill should not lose. */
	void (*on_row)(uint32_t index, const struct row *row, void *context);
	void *context;
	struct os_pin *pin; /* during a run, or NULL */
	uint32_t is_cancelled;
	bool is_running, is_counting;
	uint32_t current;
	int64_t start_ns, next_report_ns;
	double later_ns; /* for the benchmarks after the current one */
};

/* The same function at several addresses. */
struct placements {
	tare_bench_function copies[PLACEMENTS];
	bool has_copies;
	bool is_complete; /* all that it runs has moved, bar the system's libraries */
};

/* The source, if there is one, takes the place of the case's functions. */
int bench_add(tare_bench *bench, const tare_bench_case *added, const struct source *source);
/* Adds a benchmark that is done, such as one that was measured elsewhere. */
int bench_add_row(tare_bench *bench, const struct row *row);
int bench_check_idle(const tare_bench *bench);
/* `placements` is NULL, or has the old function's and then the new one's. */
int bench_compare(tare_bench *bench, const uint32_t indices[2], const struct placements *placements,
		  double threshold, tare_comparison *comparison);

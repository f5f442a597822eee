/* The code under test, and the timing of one batch of calls. An int is 0 or a TARE_E* code. */
#pragma once

#include "row.h"
#include "system.h"

/* One batch of calls. The times are per call. */
struct sample {
	double body_ns;
	double baseline_ns; /* the same batch with nothing in it */
	double idle_ns;	    /* how much of body_ns was not spent on a CPU; below 0 if on several */
	struct pace pace;
	uint32_t calls;
	uint8_t disturbances; /* a bit for each up to BY_COLD_START */
	bool has_waited;
};

/* What is measured when it is not a function. Set either the loops or the other two. */
struct source {
	void *context;
	/* A pass of `loop` makes so many more calls than a pass of `baseline`. */
	loop_function loop, baseline;
	uint32_t calls_per_pass;
	/* A program, which is run once and timed or counted from outside. */
	int (*run)(void *context, int64_t *time_ns, int64_t *cpu_ns);
	void (*count)(void *context, const char *events, const char *options, double *values,
		      uint32_t *qualities);
};

struct subject {
	tare_bench_case code;
	struct source source;
	tare_bench_state state;
	struct loop_pages *loops; /* while it has started, or NULL */
	const struct clocks *clocks;
	enum method method;
	uint32_t process_id;
	uint32_t passes;  /* in a batch */
	double batch_ns;  /* how long the latest batch's body took */
	double sample_ns; /* and its whole sample, set-up and all */
	bool is_tried;
	struct sample first; /* its very first call */
};

/* A series of calls lies between these two. Finish only what has started. */
int subject_start(struct subject *subject, int64_t n);
int subject_finish(struct subject *subject);
/* Puts a copy of the function in its place, within a series. */
void subject_set_body(struct subject *subject, tare_bench_function body);
/* Makes the first call, alone, and checks that it keeps the calling convention. */
int subject_try(struct subject *subject);
/* Fills in all of the sample but its pace. */
int subject_sample(struct subject *subject, struct sample *sample);
/* Scales the batch by the latest sample. Tells whether it was near `target_ns` already. */
bool subject_resize(struct subject *subject, double target_ns);
/* Adds up each event over `passes` passes, less the baseline's. Qualities only get worse. */
int subject_count(struct subject *subject, tare *set, uint32_t passes, double *per_call,
		  uint32_t *qualities);
/* The least difference that means something: a function's call hides up to a cycle of it. */
double subject_resolution_cycles(const struct subject *subject);

/* The ways of timing a piece of code, what each costs here, and the rates that relate them. */
#pragma once

#include "cpu.h"

#include <stdbool.h>

enum method {
	METHOD_CPUID,
	METHOD_LFENCE,
	METHOD_MFENCE,
	METHOD_RDTSCP,
	METHOD_SERIALIZE,
	METHOD_OS,
	METHOD_CYCLES,
	METHODS
};

extern const char *const method_names[METHODS];

struct clocks {
	tare_bench_method methods[METHODS];
	enum method best;
	double tsc_hz;	     /* no number if there is no TSC */
	double core_hz;	     /* estimated, when it was last measured */
	tare *cycle_counter; /* NULL without a PMU */
};

/* The core's speed at one moment, in ns for each instruction of cpu.h's three loops. */
struct pace {
	double add_ns;
	double multiply_ns;
	double wide_ns;
};

/* Takes about 3 ms. */
void clocks_open(struct clocks *clocks);
void clocks_close(struct clocks *clocks);
/* How long the loop takes, with the method's own overhead left in. */
double clocks_time_ns(const struct clocks *clocks, enum method method, loop_function loop,
		      void *context, uint32_t passes);
/* The shortest stretch that the method times to about a part in a thousand. */
double clocks_sample_ns(const struct clocks *clocks, enum method method);
struct pace clocks_read_pace(const struct clocks *clocks, enum method method);
/* How long a cycle is at that pace. */
double pace_cycle_ns(struct pace pace);
int clocks_convert(const struct clocks *clocks, double value, uint32_t from, uint32_t to,
		   double *converted);

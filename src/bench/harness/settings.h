/* The options of a harness. Those that it does not know go on to tare_open. */
#ifndef BENCH_HARNESS_SETTINGS_H
#define BENCH_HARNESS_SETTINGS_H

#include "clocks.h"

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

int settings_read(struct settings *settings, const char *options);

#endif

/* The parts of `tare run`. What gives an int gives 0 or a TARE_E* code, with the error set. */
#ifndef EXPLAIN_RUN_H
#define EXPLAIN_RUN_H

#include "launch/launch.h"
#include "results/write/document.h"
#include "vpmu/vpmu.h"

/* Fills the setup's folder with the files that the program gets for /dev/cpu, /proc and /sys. */
int run_fill_folder(struct virtual_setup *setup);

/* Where in the program a fault happened: `[{function, file, line, address, is_guess}]`. */
json_t *run_describe_places(const struct virtual_fault *fault);

struct run_outcome {
	char **command;
	const char *cpu_name;
	const char *stand_in_for; /* why another CPU than this machine's was used, or NULL */
	const struct virtual_log *log;
	const char *uncounted; /* why part of the job had no virtual PMU, or NULL */
	const char *shortage;  /* a note on memory, or NULL */
	const char *estimated; /* why the translator's counts are, or NULL */
	bool has_estimated_instructions;
	int wait_status;
};

int run_report(const struct output *output, const struct run_outcome *outcome);

#endif

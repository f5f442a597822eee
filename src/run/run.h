/* `tare run`: runs a program with a virtual PMU, and reports what it did with that. */
#pragma once

#include "base/exit_status.h"
#include "output/output.h"

struct run_request {
	char **command;
	const char *cpu;     /* as for cpu_choose; NULL is this machine's, if that has a PMU */
	const char *options; /* the library's; not NULL, which would stand for TARE_OPTIONS */
	uint32_t ring;	     /* as in struct virtual_setup */
};

/* Gives 0 if the program ran, however it ended; or else an exit status, with the error set. */
int run_program(const struct run_request *request, const struct output *output,
		struct program_end *end);

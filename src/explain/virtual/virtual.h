/* Explains what a job did with the virtual PMU: what it counted, how well, and its mistakes. */
#ifndef EXPLAIN_VIRTUAL_H
#define EXPLAIN_VIRTUAL_H

#include "base/exit_status.h"
#include "output/output.h"
#include "vpmu/vpmu.h"

struct virtual_outcome {
	char **command;
	const char *cpu_name;
	const char *stand_in_for; /* why another CPU than this machine's was used, or NULL */
	const struct virtual_log *log;
	const char *uncounted; /* why part of the job had no virtual PMU, or NULL */
	const char *shortage;  /* a note on memory, or NULL */
	const char *estimated; /* why the translator's counts are, or NULL */
	bool has_estimated_instructions;
	struct program_end end;
};

/* As text or JSON. */
void virtual_write_report(struct text *text, const struct output *output,
			  const struct virtual_outcome *outcome);

#endif

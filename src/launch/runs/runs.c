#include "runs.h"

#define RUN_OF(name) &name##_run,

const bool launch_counts_programs = true;
/* A launch reads the clocks by itself. */
const struct run_operations clock_run = { 0 };

int launch_count(struct launch *launch)
{
	static const struct run_operations *const runs[] = { BACKENDS(RUN_OF) };

	run_destroy(launch);
	launch->operations = runs[backend_position(launch->plan->backend)];
	return launch->operations->create ? launch->operations->create(launch) : 0;
}

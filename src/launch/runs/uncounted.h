/* Why the translator let a program run uncounted, and what would work instead on this machine. */
#ifndef LAUNCH_RUNS_UNCOUNTED_H
#define LAUNCH_RUNS_UNCOUNTED_H

#include "results/flaw/flaw.h"
#include "soft/hosts/linux/program/program.h"

/* For a task with a verdict or an obstacle. The settings tell what the run was for. */
void uncounted_explain(char reason[REASON_BYTES], const struct soft_task *task,
		       const struct soft_settings *settings);

#endif

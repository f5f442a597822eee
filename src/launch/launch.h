/* Counting a whole program from the outside, for `tare stat`. Each backend has one set of these. */
#ifndef LAUNCH_H
#define LAUNCH_H

#include "count/backends/backends.h"
#include "results/results.h"

#include <sys/resource.h>
#include <sys/types.h>

struct run_settings {
	bool is_reproducible;
	uint32_t cpu_level; /* 1 to 4 for x86-64-v1 to -v4, or 0 for all that the host has */
};

/* What makes a count an estimate. */
#define RUN_CUT_SHORT 1u /* something was still running when the program ended */
#define RUN_UNKNOWN_INSTRUCTIONS 2u

/* Lowers the quality as far as those call for, and gives the reason. */
void run_cast_doubts(struct event_result *result, enum event_id id, uint32_t doubts);

/* One thread, while it ran one executable. A thread that calls exec begins another. */
struct task_result {
	pid_t process_id;
	pid_t thread_id;
	uint32_t process_serial; /* ids are used again, and each PID namespace has its own */
	uint32_t doubts;
	char name[TASK_NAME_BYTES];
	int64_t values[TARE_MAX_EVENTS]; /* in the plan's order; TARE_NO_VALUE if not counted */
};

struct run;

/* Those that give an int give 0 or a TARE_E* code, with the error set. */
struct run_operations {
	/* The plan outlives the run. */
	int (*create)(struct run **run, const struct plan *plan,
		      const struct run_settings *settings);
	/* In the parent, while the child waits to call `execute`. */
	int (*watch)(struct run *run, pid_t child);
	/*
	 * In the child: as execve. It returns only on failure, with the errno, and with the error
	 * set to a message for the user.
	 */
	int (*execute)(struct run *run, const char *path, char *const argv[], char *const envp[]);
	/* While it runs, at each SIGCHLD. May be NULL. */
	void (*attend)(struct run *run);
	/* Once the child has been waited for. */
	void (*finish)(struct run *run, int wait_status, const struct rusage *usage);
	/* The totals so far, for each event of the plan: name, value, quality and reason. */
	void (*read)(struct run *run, struct event_result events[TARE_MAX_EVENTS]);
	/* Sets how long an event was wanted and was counted, if it has a counter. May be NULL. */
	void (*times)(struct run *run, uint32_t event, uint64_t *enabled_ns, uint64_t *running_ns);
	/* False past the last task. NULL if the backend cannot tell tasks apart. */
	bool (*task)(struct run *run, uint32_t index, struct task_result *task);
	/* What the user should know about the numbers, a sentence each; NULL past the last. */
	const char *(*note)(struct run *run, uint32_t index);
	void (*destroy)(struct run *run);
};

/* The soft backend starts programs through the command's own file. Call this first in main. */
void run_launch_if_asked(char **argv);

/* For the perf and the clock backend. */
extern const struct run_operations perf_run;
extern const struct run_operations soft_run;

/* The highest `cpu_level` that this machine can run. */
uint32_t soft_run_host_cpu_level(void);
/* As soft_run.create, but the program is given the soft_device, which has this shared memory. */
int soft_run_create_with_device(struct run **run, const struct plan *plan,
				const struct run_settings *settings, uint32_t bytes, void **memory);
/* A note if the program may have lacked memory that it would have had natively; else NULL. */
const char *soft_run_shortage(const struct run *run);

struct journal_pool;

/*
 * As soft_run.create, but the threads write journals in this pool, whose reader must set it up and
 * work out the exact events. `read` still gives their qualities.
 */
int soft_run_create_with_journals(struct run **run, const struct plan *plan,
				  const struct run_settings *settings, struct journal_pool **pool,
				  uint32_t *capacity);

#endif

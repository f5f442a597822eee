/*
 * The one way to start a program and watch it to its end, on every system:
 *
 *	launch_take_signals();
 *	struct launch launch = { .command = words, .plan = &plan };
 *	launch_count(&launch);		if the plan's backend is to count it from outside
 *	launch_run(&launch);
 *	launch_read(&launch, events);
 *	launch_free(&launch);
 *	return launch_imitate_end(&launch.end);
 *
 * The program is found and run as a shell would. It gets the descriptors, signal dispositions and
 * mask that tare got, and the signals that are sent to tare. Unless it says otherwise, what gives
 * an int gives 0 or a TARE_E* code, with the error set.
 */
#pragma once

#include "base/exit_status.h"
#include "base/notes.h"
#include "count/count.h"
#include "mailbox.h"
#include "request.h"
#include "results/results.h"

#define LAUNCH_NO_DEADLINE INT64_MAX

struct launch {
	/* Set by the caller. All but the command may be left 0. */
	char **command;
	const struct plan *plan; /* the events to read, and where to pin the program */
	struct run_settings settings;
	bool diverts_output;	/* its standard output goes to standard error */
	bool ignores_survivors; /* which spares a run that is only timed the watch for them */
	bool fixes_addresses;	/* of a native run, and of every later one */
	void *context;
	/* Once the process exists, and before it becomes the program. */
	int (*watch)(void *context, int32_t process_id);
	/* At the start, and then at the os_time_ns that it last gave, or sooner. */
	int64_t (*tick)(void *context);

	/* Set by launch_count, if the settings ask for them. */
	void *device_memory;
	struct journal_pool *journals;
	uint32_t journal_capacity;

	/* Set by launch_run, for each tick and at the end. */
	int64_t start_ns, end_ns;	   /* of the child's release; and of the tick, or the end */
	int64_t elapsed_ns, elapsed_ticks; /* since the exec */
	bool has_begun;			   /* the exec has worked */
	bool has_ended;

	/* Set at the end. */
	int64_t cpu_ns, user_ns, context_switches;
	struct program_end end;
	bool was_outlived;     /* by a process that it started natively */
	bool was_told_to_stop; /* tare got a signal such as SIGINT */
	struct notes notes;    /* of every run so far */
	const char *shortage;  /* the one that says it may have lacked memory, or NULL */

	/* Kept by the functions below. */
	ARRAY(char *) variables; /* NAME=VALUE, of which the last with a name counts */
	struct mailbox mailbox;
	const struct run_operations *operations;
	struct run *run;
};

/* False where a program can only be timed, or count itself. */
extern const bool launch_counts_programs;

/* Call this first in main: the command's own file stands in for a launcher that cannot be made. */
void run_launch_if_asked(char **argv);
/* The highest `cpu_level` that this machine can run. */
uint32_t launch_host_cpu_level(void);
/* Once, before the first run. From here on, Ctrl-C and the like no longer end tare. */
void launch_take_signals(void);

/* Gives the program a variable, from a format for NAME=VALUE. */
PRINTF_LIKE(2) int launch_put_variable(struct launch *launch, const char *format, ...);
/* Makes the mailbox's folder, and tells the program of it in that variable. */
int launch_open_mailbox(struct launch *launch, const char *variable);
/* Has the plan's backend count the next run. It ends the counts of the last. */
int launch_count(struct launch *launch);
/* Gives 0 if the program ran, however it ended; or else tare's exit status, with the error set. */
int launch_run(struct launch *launch);
void launch_free(struct launch *launch);
/* Gives the status to exit with, or dies by the signal that the program died by. */
int launch_imitate_end(const struct program_end *end);

/* The totals so far, for each event of the plan: all but its spread. */
void launch_read(const struct launch *launch, struct event_result events[TARE_MAX_EVENTS]);
/* Marks totals from elsewhere as estimates, if something has outlived the program. */
void launch_doubt(const struct launch *launch, struct event_result events[TARE_MAX_EVENTS]);
/* As launch_read, for one CPU. False past the last, and if the backend does not count per CPU. */
bool launch_read_cpu(const struct launch *launch, uint32_t index, uint32_t *cpu,
		     struct event_result events[TARE_MAX_EVENTS]);

/* What makes a count an estimate. */
#define RUN_CUT_SHORT 1u /* something was still running when the program ended */
#define RUN_UNKNOWN_INSTRUCTIONS 2u

/* One thread, while it ran one executable. A thread that calls exec begins another. */
struct task_result {
	int32_t process_id;
	int32_t thread_id;
	uint32_t process_serial; /* ids are used again, and each PID namespace has its own */
	uint32_t doubts;
	char name[TASK_NAME_BYTES];
	int64_t values[TARE_MAX_EVENTS]; /* in the plan's order; TARE_NO_VALUE if not counted */
};

/* `*next` starts at 0. False past the last task, and if the backend cannot tell tasks apart. */
bool launch_read_task(const struct launch *launch, uint32_t *next, struct task_result *task);
/* Lowers the quality as far as those doubts call for, and gives the reason. */
void run_cast_doubts(struct event_result *result, enum event_id id, uint32_t doubts);

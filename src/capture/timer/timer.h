/*
 * Samples CPU time with no perf_event. On a timer of its own, tare looks in /proc for threads that
 * are running, and stops each for a moment with ptrace. A sample stands for the CPU time that its
 * thread has had since the one before. No thread is traced between samples, so the program's
 * signals, forks and execs take their usual course.
 *
 *	timer.c		the operations of recorder.h, and the total
 *	rounds.c	goes round the threads, and takes the samples
 *	tasks.c		follows processes, threads and mappings in /proc
 *	stops.c		stops a thread, and lets it go
 */
#pragma once

#include "capture/recorder.h"
#include "os/mappings.h"

#include <dirent.h>
#include <time.h>

struct timed_thread {
	pid_t id;
	uint32_t number; /* in the recording; 0 until it has a sample */
	char name[TASK_NAME_BYTES];
	uint64_t charged_ns; /* the CPU time that its samples stand for */
	uint64_t sleeps;     /* as of the latest look */
	bool was_running;    /* then */
	uint64_t listed_in;  /* the latest round that found it */
};

typedef ARRAY(struct vma) mapping_list;

struct timed_process {
	pid_t id;
	DIR *tasks;	/* its folder of threads, which no later process with that id shares */
	uint32_t space; /* 0 until it has a sample */
	ARRAY(struct timed_thread) threads; /* by id */
	mapping_list mappings;
	int64_t mappings_due_ns;
};

/* What /proc says of a thread. */
struct thread_status {
	char name[TASK_NAME_BYTES];
	char state;
	pid_t tracer;
	uint64_t sleeps; /* times that it gave up its CPU */
};

struct thread_times {
	uint64_t cpu_ns;
	uint64_t queued_ns; /* waiting for a CPU; it grows when the wait ends */
};

/*
 * The one thread that is being stopped. With a second, an exec could wait for tare to take the
 * first one's exit, while tare waited for that exec to let it trace the second.
 */
struct stop {
	pid_t thread_id; /* 0 if there is none */
	pid_t process_id;
	pid_t child; /* whose exit is left for the command to take */
	/* Those that ended while traced, and whose exits are still to come. */
	ARRAY(pid_t) departed;
};

struct timer {
	const struct recorder *recorder;
	struct recording_writer *writer;
	int64_t period_ns;
	int64_t round_ns; /* when the next round is due, or the present one was */

	ARRAY(struct timed_process *) processes;
	uint64_t round, stamp;
	int64_t round_cpu_ns; /* tare's own, when the round began */
	unsigned short random_state[3];
	size_t next_process, next_thread; /* in this round */
	struct stop stop;
	/* Of that thread, when it was last looked at. */
	struct thread_times times;
	bool had_slept;

	uint64_t sampled_ns;
	uint64_t sample_count, passed_over_count;
	bool lacks_memory;
	char stack[CAPTURE_MAX_STACK_BYTES];
};

static inline int64_t timer_own_cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* rounds.c: as recorder.h's `drain`. */
int64_t timer_go_on(void *capture);

/* tasks.c. Those that give a bool give false if the task has gone. */
void tasks_add_process(struct timer *timer, pid_t id);
void tasks_remove_process(struct timer *timer, size_t index);
bool tasks_list_threads(struct timer *timer, struct timed_process *process);
void tasks_find_children(struct timer *timer, const struct timed_process *process, pid_t thread);
bool tasks_read_status(int folder, pid_t thread, struct thread_status *status);
bool tasks_read_times(int folder, pid_t thread, struct thread_times *times);
/* Writes what the recording lacks for a sample of the stopped thread at that address. */
struct recording_origin tasks_describe(struct timer *timer, struct timed_process *process,
				       struct timed_thread *thread, uint64_t address);

/* stops.c */
enum stop_place {
	STOP_IN_CODE,
	STOP_AFTER_CALL, /* a system call that has ended */
	STOP_IN_WAIT	 /* the stop has broken one off; or the thread has gone */
};

/* Whether this process may trace its children. */
bool stop_is_allowed(void);
bool stop_begin(struct stop *stop, pid_t process_id, pid_t thread_id);
/* Whether it has been reached. If it never will be, the stop is over. */
bool stop_await(struct stop *stop, int64_t deadline_ns);
/* These two are for a stop that has been reached. */
enum stop_place stop_read_registers(const struct stop *stop, uint64_t registers[UNWIND_REGISTERS]);
void stop_end(struct stop *stop);
/* Passes the exits of the departed on to their parents. */
void stop_take_exits(struct stop *stop);

/* Threads, forks and the environment on Linux. */
#include "count/ledger/lifeline.h"
#include "count/markers/thread.h"
#include "linux.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_CPUS 8192

static uint32_t mark_without_wiping = 1;
volatile uint32_t *os_process_mark = &mark_without_wiping;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t thread_key;
static int start_error;

/*
 * The x87's infinity control has had no effect since the 387. The kernel clears it for a signal's
 * handler, so it tells code that the library has called from code that has interrupted it.
 */
#define X87_WORK_BIT 0x1000u

static OS_THREAD_LOCAL volatile uint32_t work_depth;
static OS_THREAD_LOCAL uint16_t x87_control_before_lock;

static uint16_t read_x87_control(void)
{
	uint16_t control;

	__asm__ volatile("fnstcw %0" : "=m"(control));
	return control;
}

static void write_x87_control(uint16_t control)
{
	__asm__ volatile("fldcw %0" : : "m"(control) : "memory");
}

/* Gives what end_work takes. */
static uint16_t begin_work(void)
{
	uint16_t control = read_x87_control();

	work_depth++;
	write_x87_control(control | X87_WORK_BIT);
	return control;
}

static void end_work(uint16_t control)
{
	write_x87_control(control);
	work_depth--;
}

enum os_work os_find_work(void)
{
	if (!work_depth)
		return OS_NO_WORK;
	return read_x87_control() & X87_WORK_BIT ? OS_WORK_IS_CALLER : OS_WORK_IS_INTERRUPTED;
}

/*
 * A marker may need the lock, so those that its holder reaches are ignored: in a signal handler, or
 * in an instrumented malloc.
 */
static OS_THREAD_LOCAL struct thread *silenced;

void os_lock(void)
{
	struct thread *thread = this_thread;
	uint16_t control = begin_work();

	if (thread && !thread->is_in_marker) {
		thread->is_in_marker = true;
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		silenced = thread;
	}
	if (pthread_mutex_trylock(&lock)) {
		if (thread)
			thread_stop_holding_signals(thread);
		pthread_mutex_lock(&lock);
	}
	x87_control_before_lock = control;
}

void os_unlock(void)
{
	struct thread *thread = silenced;
	uint16_t control = x87_control_before_lock;

	pthread_mutex_unlock(&lock);
	silenced = NULL;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (thread)
		thread->is_in_marker = false;
	end_work(control);
}

static void enter_child(void)
{
	linux_tracer_after_fork();
	set_after_fork(true);
	os_unlock();
}

/* A fork by system call runs no handlers, but the kernel wipes this page in the child. */
static void place_process_mark(void)
{
	uint32_t *page = os_map(sizeof(*page));

	if (!page)
		return;
	madvise(page, sizeof(*page), MADV_WIPEONFORK);
	*page = mark_without_wiping;
	os_process_mark = page;
}

static void start_once(void)
{
	if (pthread_key_create(&thread_key, thread_exit) ||
	    pthread_atfork(os_lock, os_unlock, enter_child))
		start_error = TARE_ENOMEM;
	place_process_mark();
	linux_find_clock();
}

int os_start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_once);
	return start_error;
}

void os_watch_thread(void *state)
{
	pthread_setspecific(thread_key, state);
}

uint32_t os_process_id(void)
{
	return (uint32_t)getpid();
}

const char *os_environment(const char *name)
{
	const char *value = secure_getenv(name);

	return value ? value : lifeline_variable(name);
}

struct call {
	void (*function)(void *);
	void *argument;
};

static __attribute__((noinline)) void call_keeping_errno(void *argument)
{
	const struct call *call = argument;
	int saved = errno;
	int cancellation;

	/* A marker is no cancellation point, though what it calls here may be. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);

	uint16_t control = begin_work();
	call->function(call->argument);
	end_work(control);
	pthread_setcancelstate(cancellation, NULL);
	errno = saved;
}

void os_call_preserving(void (*function)(void *), void *argument)
{
	struct call call = { function, argument };

	linux_call_preserving(call_keeping_errno, &call);
}

struct os_pin {
	pid_t process_id;
	pid_t thread_id;
	cpu_set_t former_cpus[MAX_CPUS / CPU_SETSIZE];
};

int os_pin(struct os_pin **out, int32_t cpu)
{
	struct os_pin *pin = calloc(1, sizeof(*pin));
	cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE] = { 0 };

	if (!pin)
		return fail_out_of_memory();
	pin->process_id = getpid();
	pin->thread_id = gettid();
	cpu = cpu < 0 ? sched_getcpu() : cpu;
	CPU_SET_S((size_t)cpu, sizeof(cpus), cpus);
	if (sched_getaffinity(0, sizeof(cpus), pin->former_cpus) ||
	    sched_setaffinity(0, sizeof(cpus), cpus)) {
		free(pin);
		return fail(
			TARE_EINVAL,
			"cannot pin this thread to CPU %d; choose one from Cpus_allowed_list in "
			"/proc/self/status",
			cpu);
	}
	*out = pin;
	return 0;
}

void os_pin_next(struct os_pin *pin)
{
	cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE] = { 0 };
	size_t cpu = (size_t)sched_getcpu();

	do
		cpu = (cpu + 1) % MAX_CPUS;
	while (!CPU_ISSET_S(cpu, sizeof(cpus), pin->former_cpus));
	CPU_SET_S(cpu, sizeof(cpus), cpus);
	sched_setaffinity(0, sizeof(cpus), cpus);
}

void os_unpin(struct os_pin *pin)
{
	if (pin && pin->process_id == getpid())
		sched_setaffinity(pin->thread_id, sizeof(pin->former_cpus), pin->former_cpus);
	free(pin);
}

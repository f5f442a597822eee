/* Threads and forks on Linux. */
#include "count/markers/platform.h"

#include "count/markers/thread.h"
#include "count/markers/tracer.h"
#include "os/clock.h"
#include "os/memory.h"
#include "os/thread.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

static uint32_t mark_without_wiping = 1;
volatile uint32_t *markers_process_mark = &mark_without_wiping;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t thread_key;
static int start_error;

/*
 * The x87's infinity control has had no effect since the 387. The kernel clears it for a signal's
 * handler, so it tells code that the library has called from code that has interrupted it.
 */
#define X87_WORK_BIT 0x1000u
#define X87_EXCEPTION_PENDING 0x80u
#define X87_ENVIRONMENT_WORDS 14

static OS_THREAD_LOCAL volatile uint32_t work_depth;
static OS_THREAD_LOCAL uint16_t x87_control_before_lock;

static uint16_t read_x87_control(void)
{
	uint16_t control;

	__asm__ volatile("fnstcw %0" : "=m"(control));
	return control;
}

/* FLDCW would deliver a pending exception, which a program that uses only SSE never meets. */
static void write_x87_control(uint16_t control)
{
	uint16_t status, environment[X87_ENVIRONMENT_WORDS];

	__asm__ volatile("fnstsw %0" : "=m"(status));
	if (!(status & X87_EXCEPTION_PENDING)) {
		__asm__ volatile("fldcw %0" : : "m"(control) : "memory");
		return;
	}
	__asm__ volatile("fnstenv %0" : "=m"(environment));
	environment[0] = control;
	__asm__ volatile("fldenv %0" : : "m"(environment) : "memory");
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

enum marker_work marker_find_work(void)
{
	if (!work_depth)
		return NO_WORK;
	return read_x87_control() & X87_WORK_BIT ? WORK_IS_CALLER : WORK_IS_INTERRUPTED;
}

/*
 * A marker may need the lock, so those that its holder reaches are ignored: in a signal handler, or
 * in an instrumented malloc.
 */
static OS_THREAD_LOCAL struct thread *silenced;

void markers_lock(void)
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

void markers_unlock(void)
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
	tracer_after_fork();
	set_after_fork(true);
	markers_unlock();
}

/* A fork by system call runs no handlers, but the kernel wipes this page in the child. */
static void place_process_mark(void)
{
	uint32_t *page = os_map(sizeof(*page));

	if (!page)
		return;
	madvise(page, sizeof(*page), MADV_WIPEONFORK);
	*page = mark_without_wiping;
	markers_process_mark = page;
}

static void start_once(void)
{
	if (pthread_key_create(&thread_key, thread_exit) ||
	    pthread_atfork(markers_lock, markers_unlock, enter_child))
		start_error = TARE_ENOMEM;
	place_process_mark();
	os_clock_start();
}

int markers_start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_once);
	return start_error;
}

void markers_watch_thread(void *state)
{
	pthread_setspecific(thread_key, state);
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

void marker_call_preserving(void (*function)(void *), void *argument)
{
	struct call call = { function, argument };

	tracer_call_preserving(call_keeping_errno, &call);
}

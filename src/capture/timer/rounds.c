#include "timer.h"

#include "base/units.h"
#include "os/clock.h"

#include <sys/uio.h>

#define LONGEST_DRAIN_NS INT64_C(20000000)
/* Between rounds tare rests at least this many times as long as it has worked. */
#define REST_FACTOR 3
#define PROMPT_NS 500000u
#define STOP_COST_NS 60000u /* more than a thread takes to wake and stop */

/* In pieces of a page, so that the copy goes up to the stack's end, wherever that is. */
static void copy_stack(struct timer *timer, struct user_stack *stack)
{
	size_t most = timer->recorder->request->stack_bytes ? timer->recorder->request->stack_bytes
							    : sizeof(timer->stack);
	struct iovec pieces[sizeof(timer->stack) / PAGE_BYTES + 2], copy = { timer->stack, most };
	uint64_t at = stack->registers[UNWIND_RSP];
	size_t count = 0;

	for (size_t bytes; most; most -= bytes, at += bytes) {
		bytes = PAGE_BYTES - at % PAGE_BYTES;
		bytes = bytes < most ? bytes : most;
		pieces[count++] = (struct iovec){ (void *)(uintptr_t)at, bytes };
	}

	ssize_t copied = process_vm_readv(timer->stop.thread_id, &copy, 1, pieces, count, 0);
	stack->bytes = timer->stack;
	stack->byte_count = copied > 0 ? (size_t)copied : 0;
}

/*
 * Whether the thread was on a CPU when the round was due, if only until tare took that. Others are
 * in the queue, which threads join at system calls far more often than their time there warrants.
 */
static bool was_on_cpu(const struct timer *timer, const struct thread_times *now)
{
	uint64_t since_ns = (uint64_t)(os_time_ns() - timer->round_ns);

	/* A clock is not kept up to date while its thread runs, so then it jumps at the stop. */
	if (now->cpu_ns - timer->times.cpu_ns > STOP_COST_NS)
		return true;
	return !timer->had_slept && since_ns < PROMPT_NS &&
	       now->queued_ns - timer->times.queued_ns <= since_ns;
}

/* False if the stop tells nothing of where the thread's time went. */
static bool read_sample(struct timer *timer, struct timed_process *process,
			struct timed_thread *thread, struct user_stack *stack,
			struct recording_sample *sample)
{
	enum stop_place place = stop_read_registers(&timer->stop, stack->registers);
	struct thread_times times;

	if (place == STOP_IN_WAIT || timer->stop.thread_id != thread->id ||
	    !tasks_read_times(dirfd(process->tasks), thread->id, &times))
		return false;
	if (place == STOP_AFTER_CALL && !was_on_cpu(timer, &times)) {
		timer->passed_over_count++;
		return false;
	}
	/* An exec by another thread has given this id that thread's clock. */
	if (times.cpu_ns < thread->charged_ns)
		thread->charged_ns = times.cpu_ns;
	if (times.cpu_ns == thread->charged_ns)
		return false;
	sample->address = stack->registers[UNWIND_RIP];
	sample->period = times.cpu_ns - thread->charged_ns;
	sample->origin = tasks_describe(timer, process, thread, sample->address);
	thread->charged_ns = times.cpu_ns;
	if (timer->recorder->unwinder)
		copy_stack(timer, stack);
	return sample->origin.thread;
}

static void take_sample(struct timer *timer, struct timed_process *process,
			struct timed_thread *thread)
{
	struct recording_item item = { ITEM_SAMPLE, .sample = { .event = 0 } };
	struct user_stack stack;
	bool is_read = read_sample(timer, process, thread, &stack, &item.sample);

	stop_end(&timer->stop);
	thread->sleeps++; /* the kernel counts the stop as one */
	if (!is_read)
		return;
	if (timer->recorder->unwinder)
		unwind_sample(timer->recorder->unwinder, &stack, &item.sample);
	timer->sample_count++;
	timer->sampled_ns += item.sample.period;
	recording_write(timer->writer, &item);
}

static void take_name(struct timer *timer, struct timed_process *process,
		      struct timed_thread *thread, const char name[TASK_NAME_BYTES])
{
	if (!strcmp(thread->name, name))
		return;
	memcpy(thread->name, name, TASK_NAME_BYTES);
	process->mappings_due_ns = 0; /* it may have called exec */
	if (thread->number)
		write_thread_name(timer->writer, thread->number, name);
}

/* Begins a stop if the thread is running. */
static void look_at(struct timer *timer, struct timed_process *process, struct timed_thread *thread)
{
	struct thread_status status;

	if (!tasks_read_status(dirfd(process->tasks), thread->id, &status))
		return;

	bool has_slept = status.sleeps != thread->sleeps;
	timer->had_slept = has_slept || !thread->was_running;
	thread->sleeps = status.sleeps;
	thread->was_running = status.state == 'R';
	take_name(timer, process, thread, status.name);
	if (has_slept || thread->was_running)
		tasks_find_children(timer, process, thread->id);
	if (!thread->was_running || status.tracer ||
	    !tasks_read_times(dirfd(process->tasks), thread->id, &timer->times))
		return;
	stop_begin(&timer->stop, process->id, thread->id);
}

/* Goes on with the round. False if it is not over by the deadline. */
static bool go_round(struct timer *timer, int64_t deadline_ns)
{
	while (timer->next_process < timer->processes.count) {
		struct timed_process *process = timer->processes.items[timer->next_process];

		if (timer->stop.thread_id) {
			if (stop_await(&timer->stop, deadline_ns))
				take_sample(timer, process,
					    &process->threads.items[timer->next_thread - 1]);
		} else if (!timer->next_thread && !tasks_list_threads(timer, process)) {
			tasks_remove_process(timer, timer->next_process);
		} else if (timer->next_thread < process->threads.count) {
			look_at(timer, process, &process->threads.items[timer->next_thread++]);
			continue;
		} else {
			timer->next_process++;
			timer->next_thread = 0;
		}
		if (os_time_ns() >= deadline_ns)
			break;
	}
	return timer->next_process == timer->processes.count;
}

/* The rounds come at random, so that they cannot keep step with the program. */
static void plan_next_round(struct timer *timer)
{
	int64_t rest_ns = REST_FACTOR * (timer_own_cpu_ns() - timer->round_cpu_ns);
	double share = 0.5 + erand48(timer->random_state);
	int64_t gap_ns = (int64_t)(share * (double)timer->period_ns), now_ns = os_time_ns();

	/* After a late round, the next is not to fall at a fixed distance from whatever held it up.
	 */
	timer->round_ns = (timer->round_ns + gap_ns > now_ns ? timer->round_ns : now_ns) + gap_ns;
	if (timer->round_ns < now_ns + rest_ns)
		timer->round_ns = now_ns + rest_ns;
}

int64_t timer_go_on(void *capture)
{
	struct timer *timer = capture;
	int64_t now_ns = os_time_ns();

	stop_take_exits(&timer->stop);
	/* Until then the child is tare. */
	if (!timer->recorder->launch.has_begun)
		return timer->period_ns;
	if (timer->next_process == timer->processes.count) {
		if (now_ns < timer->round_ns)
			return timer->round_ns - now_ns;
		timer->round_cpu_ns = timer_own_cpu_ns();
		timer->next_process = 0;
		timer->round++;
	}
	if (!go_round(timer, now_ns + LONGEST_DRAIN_NS))
		return 0;
	plan_next_round(timer);
	return timer->round_ns - os_time_ns();
}

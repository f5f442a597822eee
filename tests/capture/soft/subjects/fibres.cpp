/*
 * fibres NAME: switches stacks in one way. Each call of `work` is 2002 instructions, and
 * test_capture_fibres.py knows who makes it.
 */
#include <csetjmp>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <pthread.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#ifdef WITH_BOOST
#include <boost/fiber/all.hpp>
#include <thread>
#include <vector>
#endif

/* Weak, so that it is neither inlined nor analysed. */
#define FUNCTION extern "C" __attribute__((weak, noinline))
#define NO_TAIL_CALL() __asm__ volatile("")

extern "C" void work(), hop(void **saved, void *stack);
extern "C" void shift(void **saved, void *stack, const void *copy, size_t bytes);

/* `hop` switches as Boost.Context does. `shift` copies the stack in afterwards, as greenlet does.
 */
__asm__(".text\n"
	"work: mov $1000, %ecx\n"
	"1: dec %ecx\n"
	"jnz 1b\n"
	"ret\n"
	"hop: .irp r, rbp, rbx, r12, r13, r14, r15\n"
	"push %\\r\n"
	".endr\n"
	"mov %rsp, (%rdi)\n"
	"mov %rsi, %rsp\n"
	".irp r, r15, r14, r13, r12, rbx, rbp, rcx\n"
	"pop %\\r\n"
	".endr\n"
	"jmp *%rcx\n"
	"shift: .irp r, rbp, rbx, r12, r13, r14, r15\n"
	"push %\\r\n"
	".endr\n"
	"mov %rsp, (%rdi)\n"
	"mov %rsi, %rdi\n"
	"sub %rsp, %rsi\n"
	"add %rsi, %rsp\n"
	"add %rsi, %rbp\n"
	"call copy_in\n"
	".irp r, r15, r14, r13, r12, rbx, rbp\n"
	"pop %\\r\n"
	".endr\n"
	"ret\n"
	"copy_in: mov %rdx, %rsi\n"
	"rep movsb\n"
	"ret\n");

namespace
{
constexpr int count = 64, turns = 5, threads = 4;
constexpr size_t stack_bytes = 32 << 10, small_bytes = 512;

struct Fibre {
	ucontext_t context, *resumer;
	void *stack;
	char copy[small_bytes];
} fibres[count];

alignas(64) char stacks[count][stack_bytes];
thread_local Fibre *running;
void *scheduler;
void (*suspend)();
pthread_barrier_t barrier;
} // namespace

FUNCTION void yields()
{
	suspend();
	work();
	NO_TAIL_CALL();
}

FUNCTION void loops(int times)
{
	for (;;)
		for (int i = 0; i < times; i++)
			yields();
}

/* The two differ only in their outermost frame, and never return to it. */
FUNCTION void even()
{
	loops(1);
	NO_TAIL_CALL();
}

FUNCTION void odd()
{
	loops(2);
	NO_TAIL_CALL();
}

FUNCTION void swap_out()
{
	swapcontext(&running->context, running->resumer);
	NO_TAIL_CALL();
}

FUNCTION void swap_in(int index)
{
	ucontext_t here;

	running = &fibres[index];
	running->resumer = &here;
	swapcontext(&here, &running->context);
	fibres[index].resumer = nullptr;
}

/* One in four is odd. */
FUNCTION void make_context(int index, char *stack)
{
	ucontext_t *context = &fibres[index].context;

	getcontext(context);
	context->uc_stack = { stack, 0, stack_bytes };
	makecontext(context, index % 4 == 1 ? odd : even, 0);
	suspend = swap_out;
}

FUNCTION void *takes_turns(void *argument)
{
	const int number = *static_cast<int *>(argument);

	for (int turn = 0; turn < turns; turn++) {
		for (int i = (number + turn) % threads; i < count; i += threads)
			swap_in(i);
		work();
		pthread_barrier_wait(&barrier);
	}
	return nullptr;
}

FUNCTION void migrating()
{
	pthread_t started[threads];
	int numbers[threads];

	for (int i = 0; i < count; i++) {
		make_context(i, stacks[i]);
		swap_in(i);
	}
	pthread_barrier_init(&barrier, nullptr, threads);
	for (int i = 0; i < threads; i++) {
		numbers[i] = i;
		pthread_create(&started[i], nullptr, takes_turns, &numbers[i]);
	}
	for (const pthread_t thread : started)
		pthread_join(thread, nullptr);
}

FUNCTION void forking()
{
	for (int i = 0; i < count; i++) {
		make_context(i, stacks[i]);
		swap_in(i);
	}

	const pid_t child = fork();
	for (int i = 0; !child && i < count * turns; i++)
		swap_in(i % count);
	if (!child)
		_exit(0);
	wait(nullptr);
}

/* The stacks lie in this function's frame. */
FUNCTION void enclosed()
{
	char own[count][stack_bytes];

	for (int i = 0; i < count; i++)
		make_context(i, own[i]);
	for (int i = 0; i < count * (turns + 1); i++)
		swap_in(i % count);
	NO_TAIL_CALL();
}

FUNCTION void make_frame(int index, char *top)
{
	void **frame = reinterpret_cast<void **>(top) - 8;

	frame[6] = reinterpret_cast<void *>(index % 4 == 1 ? odd : even);
	fibres[index].stack = frame;
}

FUNCTION void hop_out()
{
	hop(&running->stack, scheduler);
	NO_TAIL_CALL();
}

FUNCTION void hop_in(int index)
{
	running = &fibres[index];
	suspend = hop_out;
	hop(&scheduler, running->stack);
	NO_TAIL_CALL();
}

FUNCTION void hop_on()
{
	Fibre *const from = running++;

	hop(&from->stack, running < fibres + count ? running->stack : scheduler);
	NO_TAIL_CALL();
}

/* Each starts the next, on small stacks that lie side by side. */
FUNCTION void neighbours()
{
	for (int i = 0; i < count; i++)
		make_frame(i, stacks[0] + size_t(i * 7 % count + 1) * small_bytes);
	suspend = hop_on;
	for (int turn = 0; turn <= turns; turn++) {
		running = fibres;
		hop(&scheduler, running->stack);
	}
	NO_TAIL_CALL();
}

/* Each is given up where it waits, and the next has its stack. */
FUNCTION void reused()
{
	for (int i = 0; i < count; i++) {
		make_frame(i, stacks[1]);
		for (int turn = 0; turn <= turns; turn++)
			hop_in(i);
	}
	NO_TAIL_CALL();
}

/* All run on one stack, which is copied out and in. */
FUNCTION void take_turns_copying(void (*make)(int), void (*resume)(int))
{
	char *const used = stacks[1] - small_bytes;

	for (int i = 0; i < count * (turns + 1); i++) {
		if (i < count)
			make(i);
		else
			memcpy(used, fibres[i % count].copy, small_bytes);
		resume(i % count);
		memcpy(fibres[i % count].copy, used, small_bytes);
	}
}

FUNCTION void copied()
{
	take_turns_copying([](int index) { make_frame(index, stacks[1]); }, hop_in);
	NO_TAIL_CALL();
}

FUNCTION void shifted()
{
	for (int i = 0; i < count * (turns + 1); i++) {
		running = &fibres[i % count];
		if (i < count) {
			make_frame(i, stacks[1]);
			hop_in(i);
		} else {
			const size_t bytes = static_cast<size_t>(
				stacks[1] - static_cast<char *>(running->stack));

			shift(&scheduler, running->stack, running->copy + small_bytes - bytes,
			      bytes);
		}
		memcpy(running->copy, stacks[1] - small_bytes, small_bytes);
	}
}

FUNCTION void copied_contexts()
{
	take_turns_copying([](int index) { make_context(index, stacks[0]); }, swap_in);
	NO_TAIL_CALL();
}

namespace
{
jmp_buf jumps[count], back;
} // namespace

FUNCTION void jump_out()
{
	if (!_setjmp(jumps[running - fibres]))
		_longjmp(back, 1);
}

FUNCTION void jump_in(int index, bool is_new)
{
	if (_setjmp(back))
		return;
	running = &fibres[index];
	suspend = jump_out;
	if (is_new)
		setcontext(&running->context);
	_longjmp(jumps[index], 1);
}

/* As QEMU does it: only a fibre's start is by ucontext. */
FUNCTION void jumping()
{
	for (int i = 0; i < count; i++)
		make_context(i, stacks[i]);
	for (int i = 0; i < count * (turns + 1); i++)
		jump_in(i % count, i < count);
	NO_TAIL_CALL();
}

FUNCTION void interrupt(int)
{
	swap_out();
	NO_TAIL_CALL();
}

/* Each gives way from inside a signal handler. */
FUNCTION void interrupted()
{
	struct sigaction action = {};

	action.sa_handler = interrupt;
	sigaction(SIGUSR1, &action, nullptr);
	for (int i = 0; i < count; i++)
		make_context(i, stacks[i]);
	suspend = [] { (void)raise(SIGUSR1); };
	for (int i = 0; i < count * (turns + 1); i++)
		swap_in(i % count);
	NO_TAIL_CALL();
}

FUNCTION void goes_away()
{
	hop(&fibres[0].stack, scheduler);
	NO_TAIL_CALL();
}

FUNCTION void wanders()
{
	goes_away();
	work();
	goes_away();
	NO_TAIL_CALL();
}

/* The fibre's stack is moved, and nothing ties the new place to the old. */
FUNCTION void untraceable()
{
	void **frame = reinterpret_cast<void **>(stacks[1]) - 8;

	frame[6] = reinterpret_cast<void *>(wanders);
	hop(&scheduler, frame);
	memcpy(stacks[7], stacks[0], stack_bytes);
	hop(&scheduler, static_cast<char *>(fibres[0].stack) + 7 * stack_bytes);
	work();
	NO_TAIL_CALL();
}

#ifdef WITH_BOOST
template <int times> __attribute__((always_inline)) inline void yield_often()
{
	for (int i = 0; i < times; i++)
		yields();
	NO_TAIL_CALL();
}

FUNCTION void few()
{
	yield_often<turns>();
}

FUNCTION void many()
{
	yield_often<10 * turns>();
}

/* The threads take fibres from one queue. */
FUNCTION void boost_fibers()
{
	boost::fibers::barrier done(threads);
	std::vector<std::thread> helpers;
	std::vector<boost::fibers::fiber> made;

	suspend = boost::this_fiber::yield;
	for (int i = 1; i < threads; i++)
		helpers.emplace_back([&done] {
			boost::fibers::use_scheduling_algorithm<boost::fibers::algo::shared_work>();
			done.wait();
		});
	boost::fibers::use_scheduling_algorithm<boost::fibers::algo::shared_work>();
	for (int i = 0; i < count; i++)
		made.emplace_back(i % 2 ? few : many);
	for (auto &fiber : made)
		fiber.join();
	done.wait();
	for (auto &helper : helpers)
		helper.join();
}
#endif

#define CASE(name)                                                                                 \
	if (!strcmp(argv[argc - 1], #name))                                                        \
	(name)()

int main(int argc, char **argv)
{
	CASE(migrating);
	CASE(forking);
	CASE(enclosed);
	CASE(neighbours);
	CASE(reused);
	CASE(copied);
	CASE(shifted);
	CASE(copied_contexts);
	CASE(jumping);
	CASE(interrupted);
	CASE(untraceable);
#ifdef WITH_BOOST
	CASE(boost_fibers);
#endif
	return 0;
}

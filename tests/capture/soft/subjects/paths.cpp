/*
 * paths NAME: makes calls that end in one unusual way. Each call of `work` is 2002 instructions,
 * and test_capture_paths.py knows who makes it.
 */
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <pthread.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

/* Weak, so that it is neither inlined nor analysed. */
#define FUNCTION extern "C" __attribute__((weak, noinline))
#define NO_TAIL_CALL() __asm__ volatile("")

extern "C" void work(), tail_caller(), finds_itself();

__asm__(".text\n"
	"work: mov $1000, %ecx\n"
	"1: dec %ecx\n"
	"jnz 1b\n"
	"ret\n"
	"tail_caller: jmp tail_callee\n"
	"finds_itself: call 1f\n"
	"1: pop %rax\n"
	"call work\n"
	"ret\n");

namespace
{
constexpr size_t stack_bytes = 256 << 10;

sigjmp_buf jump;
ucontext_t scheduler, fibers[2];
alignas(64) char stacks[2][stack_bytes];

struct Cleanup {
	__attribute__((always_inline)) ~Cleanup()
	{
		work();
		NO_TAIL_CALL();
	}
};

void handle(int number, void (*handler)(int))
{
	struct sigaction action = {};

	action.sa_handler = handler;
	action.sa_flags = SA_ONSTACK;
	sigaction(number, &action, nullptr);
}
} // namespace

FUNCTION void after()
{
	work();
	NO_TAIL_CALL();
}

FUNCTION void tail_callee()
{
	work();
	NO_TAIL_CALL();
}

FUNCTION void tail_calls()
{
	tail_caller();
	finds_itself();
	after();
	NO_TAIL_CALL();
}

FUNCTION void thrower()
{
	work();
	throw 1;
}

FUNCTION void cleans_up()
{
	const Cleanup cleanup;

	thrower();
}

FUNCTION void exceptions()
{
	for (int i = 0; i < 3; i++) {
		try {
			cleans_up();
		} catch (int) {
			work();
		}
	}
	after();
	NO_TAIL_CALL();
}

FUNCTION void jumper(int depth)
{
	if (depth)
		jumper(depth - 1);
	work();
	siglongjmp(jump, 1);
}

FUNCTION void long_jumps()
{
	if (!sigsetjmp(jump, 0))
		jumper(2);
	work();
	after();
	NO_TAIL_CALL();
}

/* So many that the translator and the reader both come to take them for granted. */
FUNCTION void often()
{
	for (volatile int i = 0; i < 2000; i = i + 1)
		if (!sigsetjmp(jump, 0))
			jumper(20);
	after();
	NO_TAIL_CALL();
}

FUNCTION void handler(int number)
{
	work();
	if (number == SIGUSR2)
		siglongjmp(jump, 1);
}

FUNCTION void raiser(int number)
{
	(void)raise(number);
	work();
	NO_TAIL_CALL();
}

FUNCTION void signals()
{
	handle(SIGUSR1, handler);
	handle(SIGUSR2, handler);
	raiser(SIGUSR1);
	if (!sigsetjmp(jump, 1))
		raiser(SIGUSR2);
	after();
	NO_TAIL_CALL();
}

/* The argument is the alternate stack. */
FUNCTION void *on_stack(void *memory)
{
	const stack_t stack = { memory, 0, stack_bytes };

	sigaltstack(&stack, nullptr);
	signals();
	return nullptr;
}

FUNCTION void stack_below()
{
	on_stack(stacks[0]);
	NO_TAIL_CALL();
}

/* The first thread's stack lies above every other's. */
FUNCTION void stack_above()
{
	char memory[stack_bytes];
	pthread_t thread;

	pthread_create(&thread, nullptr, on_stack, memory);
	pthread_join(thread, nullptr);
}

FUNCTION void yields(int fiber)
{
	swapcontext(&fibers[fiber], &scheduler);
	work();
	NO_TAIL_CALL();
}

FUNCTION void first_fiber()
{
	yields(0);
	yields(0);
	NO_TAIL_CALL();
}

FUNCTION void second_fiber()
{
	yields(1);
	yields(1);
	after();
	NO_TAIL_CALL();
}

FUNCTION void make_fiber(int fiber, void (*function)())
{
	getcontext(&fibers[fiber]);
	fibers[fiber].uc_stack = { stacks[fiber], 0, stack_bytes };
	fibers[fiber].uc_link = &scheduler;
	makecontext(&fibers[fiber], function, 0);
}

FUNCTION void coroutines()
{
	make_fiber(0, first_fiber);
	make_fiber(1, second_fiber);
	for (int turn = 0; turn < 6; turn++) {
		swapcontext(&scheduler, &fibers[turn % 2]);
		work();
	}
	NO_TAIL_CALL();
}

FUNCTION pid_t forker()
{
	const pid_t child = fork();

	work();
	return child;
}

FUNCTION void forks()
{
	if (!forker()) {
		after();
		_exit(0);
	}
	wait(nullptr);
	NO_TAIL_CALL();
}

FUNCTION void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		work();
	NO_TAIL_CALL();
}

FUNCTION void shallow()
{
	descend(99);
	after();
	NO_TAIL_CALL();
}

FUNCTION void branches(int depth);

FUNCTION void rarely(int depth)
{
	branches(depth);
	NO_TAIL_CALL();
}

/* Of the 2^18 leaves, the 1024 whose way goes through `rarely` do the work. */
FUNCTION void branches(int depth)
{
	static int calls;
	static bool is_working;

	if (!depth && is_working)
		work();
	NO_TAIL_CALL();
	if (!depth)
		return;
	branches(depth - 1);
	if (depth == 11 && ++calls == 100) {
		is_working = true;
		rarely(depth - 1);
		is_working = false;
	} else {
		branches(depth - 1);
	}
	NO_TAIL_CALL();
}

FUNCTION void deep()
{
	descend(100000);
	branches(18);
	after();
	NO_TAIL_CALL();
}

/* No call is recursive, and there are 2^(levels + 1) - 1 paths. */
template <int levels> __attribute__((noinline)) void fans_out()
{
	if constexpr (levels > 0) {
		fans_out<levels - 1>();
		fans_out<levels - 1>();
	}
	NO_TAIL_CALL();
}

FUNCTION void too_many()
{
	fans_out<21>();
	after();
	NO_TAIL_CALL();
}

#define CASE(name)                                                                                 \
	if (!strcmp(argv[argc - 1], #name))                                                        \
	(name)()

int main(int argc, char **argv)
{
	CASE(tail_calls);
	CASE(exceptions);
	CASE(long_jumps);
	CASE(often);
	CASE(signals);
	CASE(stack_below);
	CASE(stack_above);
	CASE(coroutines);
	CASE(forks);
	CASE(shallow);
	CASE(deep);
	CASE(too_many);
	return 0;
}

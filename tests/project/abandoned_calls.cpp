/* Regions around a longjmp and across co_await. It prints "right", or what is wrong. */
#include <coroutine>
#include <cstdio>
#include <initializer_list>
#include <tare.h>

#define NOINLINE __attribute__((noinline))
#define RUN_LOOP(passes)                                                                           \
	__asm__ __volatile__("mov $" #passes ", %%ecx\n1: dec %%ecx\njnz 1b" : : : "ecx", "cc")

struct task {
	struct promise_type {
		task get_return_object()
		{
			return { std::coroutine_handle<promise_type>::from_promise(*this) };
		}
		std::suspend_never initial_suspend()
		{
			return {};
		}
		std::suspend_always final_suspend() noexcept
		{
			return {};
		}
		void return_void()
		{
		}
		void unhandled_exception()
		{
		}
	};
	std::coroutine_handle<> handle;
};

static void *landing[5];

static NOINLINE void jump()
{
	TARE_REGION("jumped");
	__builtin_longjmp(landing, 1);
}

static NOINLINE void around_jump()
{
	TARE_REGION("around");
	if (!__builtin_setjmp(landing))
		jump();
	RUN_LOOP(5000);
}

static NOINLINE task heavy(const char *name)
{
	TARE_REGION(name);
	co_await std::suspend_always{};
	RUN_LOOP(5000);
}

static NOINLINE task light(const char *name)
{
	TARE_REGION(name);
	co_await std::suspend_always{};
	RUN_LOOP(10);
}

static NOINLINE task between_suspensions()
{
	co_await std::suspend_always{};
	{
		TARE_REGION("between");
		RUN_LOOP(1000);
	}
	co_await std::suspend_always{};
}

static NOINLINE void resume(task resumed)
{
	TARE_REGION("resumer");
	resumed.handle.resume();
}

static int32_t read_branches(const char *name, int64_t *branches)
{
	tare *region;

	tare_default(&region);
	tare_region(&region, region, name);
	return tare_read(region, TARE_ALL, 1, branches, nullptr);
}

/* The slack is for what the jump, the allocator and the coroutines add to the loops. */
static void expect_count(const char *name, int64_t loops, int64_t slack)
{
	int64_t branches;

	if (read_branches(name, &branches) || branches < loops || branches > loops + slack)
		printf("%s has %ld branches: %s\n", name, (long)branches, tare_last_error());
}

static void expect_invalid(const char *name)
{
	int64_t branches;

	if (read_branches(name, &branches) != TARE_EINVALID)
		printf("%s is valid, with %ld branches\n", name, (long)branches);
}

int main()
{
	around_jump();
	{
		TARE_REGION("scheduler");
		task tasks[] = { heavy("first in"), light("last in"), between_suspensions() };

		for (task each : tasks)
			each.handle.resume();
	}

	task outer = light("last out"), inner = heavy("first out");
	resume(inner);
	resume(outer);
	for (const char *name : { "jumped", "first in", "last in", "last out", "first out" })
		expect_invalid(name);
	expect_count("around", 5000, 20);
	expect_count("scheduler", 5000 + 10 + 1000, 3900);
	expect_count("between", 1000, 0);
	expect_count("resumer", 5000 + 10, 100);
	printf("right");
}

// Handlers that unwind the stack of a region. With HANDLERS_AS_PLUGIN it has no main.
#include <tare.h>

#include <atomic>
#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <execinfo.h>
#include <pthread.h>
#include <unistd.h>

namespace
{
tare *set;
std::atomic<int> destroyed;
volatile bool is_waiting;
volatile int zero, seven = 7;
void *callers[64];
int depth;

struct guard {
	~guard()
	{
		destroyed++;
	}
};

struct region {
	region()
	{
		tare_begin(set);
	}
	~region()
	{
		tare_end();
	}
};

const char *last_quality()
{
	int64_t value;
	uint32_t quality;

	tare_read(set, TARE_LAST, 0, &value, &quality);
	return tare_quality_name(quality);
}

__attribute__((noinline)) int divide()
{
	guard inner;

	return seven / zero;
}

void throw_out(int)
{
	depth = backtrace(callers, 64);
	throw 1;
}

__attribute__((noinline)) void divide_and_catch(bool is_counted)
{
	try {
		guard outer;

		if (is_counted)
			tare_begin(set);
		zero = divide();
	} catch (int) {
		if (is_counted)
			tare_end();
	}
}

// The first two callers are the handler and the code that it would return to.
void compare_throws()
{
	static void *traces[2][64];
	static volatile int pass;
	struct sigaction action = {};

	action.sa_handler = throw_out;
	action.sa_flags = SA_NODEFER;
	sigaction(SIGFPE, &action, nullptr);
	for (pass = 0; pass < 2; pass = pass + 1) {
		destroyed = 0;
		divide_and_catch(pass);
		memcpy(traces[pass], callers, sizeof(*callers) * (size_t)depth);
	}

	int differences = 0;
	for (int i = 0; i < 64; i++)
		differences += traces[0][i] != traces[1][i];
	printf("throw: %d destroyed, %s, backtrace %s\n", destroyed.load(), last_quality(),
	       depth > 5 && differences <= 1 ? "as natively" : "differs");
}

__attribute__((noinline)) void spin()
{
	for (is_waiting = true;;)
		zero = 0;
}

__attribute__((noinline)) void block()
{
	is_waiting = true;
	pause();
}

void (*volatile wait_for_ever)();

void *wait_in_region(void *)
{
	guard outer;
	region counted;
	guard inner;

	pthread_setcanceltype(wait_for_ever == spin ? PTHREAD_CANCEL_ASYNCHRONOUS
						    : PTHREAD_CANCEL_DEFERRED,
			      nullptr);
	wait_for_ever();
	return nullptr;
}

void cancel(const char *name, void (*wait)())
{
	pthread_t thread;
	void *result;

	destroyed = 0;
	is_waiting = false;
	wait_for_ever = wait;
	pthread_create(&thread, nullptr, wait_in_region, nullptr);
	do
		usleep(10000);
	while (!is_waiting);
	pthread_cancel(thread);
	pthread_join(thread, &result);
	printf("%s: %d destroyed, %s\n", name, destroyed.load(),
	       result == PTHREAD_CANCELED ? "cancelled" : "returned");
}

void count_loop()
{
	int64_t branches = 0;

	tare_begin(set);
	__asm__ volatile("mov $1000, %%ecx; 1: dec %%ecx; jnz 1b" : : : "ecx", "cc");
	tare_end();
	tare_read(set, TARE_LAST, 0, &branches, nullptr);
	printf("afterwards: %" PRId64 " %s\n", branches, last_quality());
}
} // namespace

extern "C" int run_handlers()
{
	if (tare_open(&set, "branches", "backend=soft"))
		return 1;
	// glibc installs its handler in the first pthread_cancel, while the region is open.
	cancel("asynchronous", spin);
	cancel("deferred", block);
	compare_throws();
	count_loop();
	tare_close(set);
	return 0;
}

#ifndef HANDLERS_AS_PLUGIN
int main()
{
	return run_handlers();
}
#endif

/* The step backend among the things that Windows does. */
#include "checks.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

#define TEST static __attribute__((noinline)) void
#define THREADS 4
#define OWN_CODE 0xe0001234u
#ifdef _WIN64
#define IP Rip
#else
#define IP Eip
#endif

/* Whether the instructions after the action are all counted: the rest must come out the same. */
static void check_counting_goes_on(tare *set, void (*action)(void), const char *test)
{
	action();
	tare_begin(set);
	action();
	RUN_LOOP(100);
	tare_end();

	int64_t shorter = last_exact(set, 3);
	check(shorter >= 100, test, "it is counted");
	tare_begin(set);
	action();
	RUN_LOOP(300);
	tare_end();
	check_equal(last_exact(set, 3), shorter + 200, test, "conditional-branches");
}

#define CHECK_COUNTING_GOES_ON(set, action) check_counting_goes_on(set, action, #action)

static void make_system_calls(void)
{
	HANDLE event = CreateEventW(NULL, FALSE, TRUE, NULL);

	if (WaitForSingleObject(event, 0) != WAIT_OBJECT_0 || !CloseHandle(event))
		abort();
	Sleep(1);
}

#ifdef HAS_CXX
int throw_and_catch(int value);

static void throw_in_cpp(void)
{
	if (throw_and_catch(7) != 7)
		abort();
}
#endif

static void jump_back(void)
{
	jmp_buf place;

	if (!setjmp(place))
		longjmp(place, 1);
}

static void raise_own(void)
{
	RaiseException(OWN_CODE, 0, 0, NULL);
}

/* It raises an exception, and catches it with a frame's handler. */
static void write_to_debugger(void)
{
	OutputDebugStringA("");
}

static char *guarded_page;
static tare *handler_region;
static bool takes_steps;

static LONG CALLBACK handle(EXCEPTION_POINTERS *exception)
{
	DWORD former;

	switch (exception->ExceptionRecord->ExceptionCode) {
	case EXCEPTION_ACCESS_VIOLATION:
		VirtualProtect(guarded_page, 1, PAGE_READWRITE, &former);
		if (handler_region)
			CHECK(counts_exactly(handler_region));
		return EXCEPTION_CONTINUE_EXECUTION;
	case EXCEPTION_ILLEGAL_INSTRUCTION:
		exception->ContextRecord->IP += 2;
		return EXCEPTION_CONTINUE_EXECUTION;
	case EXCEPTION_PRIV_INSTRUCTION:
		exception->ContextRecord->IP += 33;
		return EXCEPTION_CONTINUE_EXECUTION;
	case EXCEPTION_BREAKPOINT:
		exception->ContextRecord->IP =
			(uintptr_t)exception->ExceptionRecord->ExceptionAddress + 1;
		return EXCEPTION_CONTINUE_EXECUTION;
	case EXCEPTION_SINGLE_STEP:
		takes_steps = true;
		return EXCEPTION_CONTINUE_EXECUTION;
	case OWN_CODE:
		return EXCEPTION_CONTINUE_EXECUTION;
	default:
		return EXCEPTION_CONTINUE_SEARCH;
	}
}

static void add_and_remove_a_handler(void)
{
	RemoveVectoredExceptionHandler(AddVectoredExceptionHandler(0, handle));
}

TEST repaired_fault_counts_once(tare *set)
{
	char *page = guarded_page = VirtualAlloc(NULL, 1, MEM_COMMIT, PAGE_NOACCESS);

	TARE_KEEP(page);
	tare_begin(set);
	__asm__ volatile("movb $1, (%0)" : : "r"(page) : "memory");
	RUN_LOOP(10);
	tare_end();
	CHECK_COUNTS(set, 22, 10, 9, 10, 0);
	VirtualFree(page, 0, MEM_RELEASE);
}

TEST skipped_instruction_does_not_count(tare *set)
{
	tare_begin(set);
	__asm__ volatile("nop\nud2\njmp 1f\n1: ud2");
	tare_end();
	CHECK_COUNTS(set, 2, 1, 1, 0, 0);
}

TEST what_cannot_be_followed_is_invalid(tare *set)
{
	tare_begin(set);
	__asm__ volatile("hlt\n.fill 40, 1, 0x90");
	tare_end();
	CHECK_INVALID(set, "a handler moved the thread");
	tare_begin(set);
	__asm__ volatile("int3");
	tare_end();
	CHECK_INVALID(set, "breakpoint");
	CHECK(counts_exactly(set));
}

TEST program_may_step_itself(tare *set)
{
	tare_begin(set);
	__asm__ volatile("pushf\norl $0x100, (" R(sp) ")\npopf\nnop\nnop" : : : "cc", "memory");
	tare_end();
	CHECK_INVALID(set, "trap flag");
	CHECK(takes_steps);
}

/* The call of the system's stub, and its return. Any other call is part of the way in. */
TEST system_call_hides_no_return(tare *set)
{
	FARPROC yield = GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "NtYieldExecution");

	TARE_KEEP(yield);
	tare_begin(set);
	yield();
	tare_end();
	CHECK(last_exact(set, 0) >= 5 && last_exact(set, 0) <= 12);
	CHECK(last_exact(set, 1) - last_exact(set, 3) > last_exact(set, 4));
}

TEST markers_keep_the_last_error(tare *set)
{
	tare *fresh = region_of(set, "last error");

	SetLastError(1234);
	tare_begin(fresh);
	tare_end();
	CHECK_EQUAL(GetLastError(), 1234);
}

static DWORD WINAPI count_in_thread(void *region)
{
	for (int i = 0; i < 3; i++)
		CHECK(counts_exactly(region));
	/* A region that is open when its thread ends is dropped. */
	tare_begin(region);
	return 0;
}

TEST threads_count_apart_and_are_summed(tare *set)
{
	tare *region = region_of(set, "threads");
	HANDLE threads[THREADS];
	int64_t total = 0;

	tare_begin(set);
	for (int i = 0; i < THREADS; i++)
		threads[i] = CreateThread(NULL, 0, count_in_thread, region, 0, NULL);
	WaitForMultipleObjects(THREADS, threads, TRUE, INFINITE);
	tare_end();
	CHECK(last_exact(set, 0) > 0);
	CHECK(!tare_read(region, TARE_ALL, 0, &total, NULL));
	CHECK_EQUAL(total, THREADS * 3 * 201);
}

static void CALLBACK count_in_callback(ULONG_PTR region)
{
	CHECK(counts_exactly((tare *)region));
	tare_begin((tare *)region);
	make_system_calls();
	tare_end();
	CHECK(last_exact((tare *)region, 0) > 0);
}

TEST callback_from_the_kernel_may_have_regions(tare *set)
{
	tare *region = region_of(set, "callback");
	uint64_t calls = 0;

	QueueUserAPC(count_in_callback, GetCurrentThread(), (ULONG_PTR)region);
	tare_begin(set);
	SleepEx(0, TRUE);
	RUN_LOOP(100);
	tare_end();
	CHECK(last_exact(set, 3) >= 100);
	CHECK(!tare_calls(region, TARE_ALL, &calls) && calls == 2);
}

int main(void)
{
	tare *set = open_set(STEP_EVENTS, STEP);

	test_counting(set);
	CHECK_COUNTING_GOES_ON(set, make_system_calls);
	CHECK_COUNTING_GOES_ON(set, jump_back);
#ifdef HAS_CXX
	CHECK_COUNTING_GOES_ON(set, throw_in_cpp);
#endif
	CHECK_COUNTING_GOES_ON(set, write_to_debugger);
	CHECK_COUNTING_GOES_ON(set, add_and_remove_a_handler);
	system_call_hides_no_return(set);
	markers_keep_the_last_error(set);
	threads_count_apart_and_are_summed(set);
	callback_from_the_kernel_may_have_regions(set);

	AddVectoredExceptionHandler(0, handle);
	CHECK_COUNTING_GOES_ON(set, raise_own);
	program_may_step_itself(set);
	repaired_fault_counts_once(set);
	handler_region = region_of(set, "handler");
	repaired_fault_counts_once(set);
	skipped_instruction_does_not_count(set);
	what_cannot_be_followed_is_invalid(set);
	return checks_finish();
}

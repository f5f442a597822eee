/*
 * Uses the test build of the driver through the library, and prints a line for each check.
 * Usage: driver_client [hold | open]
 */
#include <windows.h>

#include "count/backends/driver/service/service_errors.h"
#include "driver/windows/access_list.h"
#include "orders.h"

#include <sddl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <tare_driver.h>

#define PASSES 1000u
#define CHECK(condition) check(condition, #condition, __LINE__)

static HANDLE device;
static bool has_failed;
static uint32_t emulated_reads;

static void check(bool is_true, const char *text, int line)
{
	if (!is_true)
		printf("line %d: %s (%s)\n", line, text, tare_last_error());
	has_failed |= !is_true;
}

static struct order_reply send_order(struct order order)
{
	struct order_reply reply = { .has_failed = true };
	DWORD bytes;

	DeviceIoControl(device, ORDER_CODE, &order, sizeof(order), &reply, sizeof(reply), &bytes,
			NULL);
	return reply;
}

static struct order_reply order(enum order_kind kind, uint32_t amount)
{
	return send_order((struct order){ kind, GetCurrentProcessorNumber(), amount, "" });
}

static void become(const char *profile, uint32_t flags)
{
	struct order reset = { ORDER_RESET, 0, flags, "" };

	memcpy(reset.profile, profile, strlen(profile));
	CHECK(!send_order(reset).has_failed);
}

static bool is_all_put_back(void)
{
	struct order_reply seen = order(ORDER_INSPECT, 0);

	return !(seen.has_failed || seen.changed || seen.faults || seen.offences ||
		 seen.is_claimed || seen.is_hooked);
}

static bool fails(int32_t result, int32_t code, const char *words)
{
	return result == code && strstr(tare_last_error(), words);
}

static int64_t last(tare *set, uint32_t event)
{
	uint32_t quality;
	int64_t value;

	return tare_read(set, TARE_LAST, event, &value, &quality) || quality != TARE_MEASURED
		       ? TARE_NO_VALUE
		       : value;
}

/* Not through the import library's jump, which tare takes off though the model never sees it. */
static void run_region(tare *set, uint32_t passes)
{
	void (*end)(void) = (void (*)(void))GetProcAddress(GetModuleHandleW(L"tare"), "tare_end");

	tare_begin(set);
	order(ORDER_LOOP, passes);
	end();
}

/* Of a set that starts with instructions or cycles, and branches. */
static void check_counts(tare *set)
{
	run_region(set, 0);
	CHECK(last(set, 0) == 0 && last(set, 1) == 0);
	run_region(set, PASSES);
	CHECK(last(set, 0) == 2 * PASSES && last(set, 1) == PASSES);
}

static void counts_by_request(void)
{
	char report[4096];
	tare *set, *region;

	CHECK(!tare_open(&set, "instructions,branches,cycles,ref-cycles,r412e", NULL));
	CHECK(set && !strcmp(tare_backend(set), "driver"));
	CHECK(!tare_region(&region, set, "loop"));
	check_counts(region);
	CHECK(last(region, 2) == 2 * PASSES && last(region, 3) == 2 * PASSES && !last(region, 4));
	CHECK(!tare_report(set, "text", report, sizeof(report), NULL) && strstr(report, "per CPU"));
	CHECK(!tare_report(set, "json", report, sizeof(report), NULL) &&
	      strstr(report, "\"per_cpu\": true"));
	CHECK(order(ORDER_INSPECT, 0).changed);
	tare_close(set);
}

/* Wine cannot run RDPMC, so the model does, as its CR4.PCE allows. */
static LONG CALLBACK emulate_rdpmc(EXCEPTION_POINTERS *exception)
{
	CONTEXT *context = exception->ContextRecord;
#ifdef _WIN64
	DWORD64 *ip = &context->Rip, *ax = &context->Rax, *cx = &context->Rcx, *dx = &context->Rdx;
#else
	DWORD *ip = &context->Eip, *ax = &context->Eax, *cx = &context->Ecx, *dx = &context->Edx;
#endif

	if (memcmp((const void *)*ip, "\x0f\x33", 2) != 0)
		return EXCEPTION_CONTINUE_SEARCH;

	struct order_reply reply = order(ORDER_RDPMC, (uint32_t)*cx);
	if (reply.has_failed)
		return EXCEPTION_CONTINUE_SEARCH;
	emulated_reads++;
	*ax = (uint32_t)reply.value;
	*dx = (uint32_t)(reply.value >> 32);
	*ip += 2;
	return EXCEPTION_CONTINUE_EXECUTION;
}

static LONG CALLBACK skip_rdpmc(EXCEPTION_POINTERS *exception)
{
#ifdef _WIN64
	exception->ContextRecord->Rip += 2;
#else
	exception->ContextRecord->Eip += 2;
#endif
	emulated_reads++;
	return EXCEPTION_CONTINUE_EXECUTION;
}

/* It does unless Linux underneath has been told to let every program read the counters. */
static bool rdpmc_faults(void)
{
	void *handler = AddVectoredExceptionHandler(1, skip_rdpmc);

	emulated_reads = 0;
	__asm__ volatile("rdpmc" : : "c"(0) : "eax", "edx", "memory");
	RemoveVectoredExceptionHandler(handler);
	return emulated_reads;
}

static void counts_by_rdpmc(void)
{
	tare *set;

	if (!rdpmc_faults()) {
		printf("skipped: RDPMC does not fault here, so it cannot be emulated\n");
		return;
	}
	become("skylake", HOST_ALLOWS_RDPMC);
	CHECK(!tare_open(&set, "instructions,branches", NULL));

	void *handler = AddVectoredExceptionHandler(1, emulate_rdpmc);
	check_counts(set);
	emulated_reads = 0;
	run_region(set, PASSES);
	CHECK(emulated_reads == 2 * 2);
	RemoveVectoredExceptionHandler(handler);
	/* Now it faults, as on a CPU that the thread has strayed to. */
	run_region(set, PASSES);
	CHECK(last(set, 0) == TARE_NO_VALUE);
	tare_close(set);

	CHECK(!tare_open(&set, "instructions,branches", "rdpmc=off"));
	check_counts(set);
	tare_close(set);
}

static void sets_of_one_thread_share_its_cpu(void)
{
	tare *first, *second, *third;

	CHECK(!tare_open(&first, "instructions,branches", NULL));
	check_counts(first);
	CHECK(!tare_open(&second, "cycles,branches,branch-misses", NULL));
	check_counts(first);
	check_counts(second);
	/* A Core 2 has two general counters. */
	CHECK(fails(tare_open(&third, "cache-misses", NULL), TARE_ETOOMANY, "other sets"));
	tare_close(first);
	check_counts(second);
	tare_close(second);
}

static DWORD WINAPI count_in_thread(void *set)
{
	check_counts(set);
	return 0;
}

static DWORD_PTR allowed_cpus(void)
{
	DWORD_PTR cpus, unused;

	GetProcessAffinityMask(GetCurrentProcess(), &cpus, &unused);
	return cpus;
}

static bool has_second_cpu(void)
{
	bool has_one = __builtin_popcountll(allowed_cpus()) > 1;

	if (!has_one)
		printf("skipped: a second owner needs a second CPU\n");
	return has_one;
}

static void a_thread_that_ends_frees_its_cpu(void)
{
	DWORD_PTR cpus = allowed_cpus();
	tare *set;

	if (!has_second_cpu())
		return;
	CHECK(!tare_open(&set, "instructions,branches", NULL));
	for (int left = __builtin_popcountll(cpus) + 1; left; left--) {
		HANDLE thread = CreateThread(NULL, 0, count_in_thread, set, 0, NULL);

		WaitForSingleObject(thread, INFINITE);
		CloseHandle(thread);
	}
	check_counts(set);
	/* The counters stay behind. */
	SetThreadAffinityMask(GetCurrentThread(),
			      cpus & ~((DWORD_PTR)1 << GetCurrentProcessorNumber()));
	run_region(set, PASSES);
	CHECK(last(set, 0) == TARE_NO_VALUE && strstr(tare_last_error(), "left the CPU"));
	tare_close(set);
}

static void lost_counters_give_no_number(void)
{
	tare *set;

	CHECK(!tare_open(&set, "instructions,branches", NULL));
	check_counts(set);
	tare_begin(set);
	order(ORDER_SLEEP, 0);
	tare_end();
	CHECK(last(set, 0) == TARE_NO_VALUE && strstr(tare_last_error(), "reprogrammed"));
	tare_close(set);
}

static void samples(void)
{
	static tare_watch_sample taken[200];
	tare_watch_status status = { .size = sizeof(status) };
	tare_watch *watch;
	uint32_t count;

	CHECK(!tare_watch_samples(&watch, "instructions", 1000, 200));
	order(ORDER_LOOP, 50000);
	CHECK(!tare_watch_describe(watch, &status) && status.cpu == GetCurrentProcessorNumber());
	CHECK(!tare_watch_stop(watch) && is_all_put_back());
	CHECK(!tare_watch_take_samples(watch, taken, 200, &count) && count == 100 && !status.lost);
	for (uint32_t i = 0; i < count; i++)
		CHECK(taken[i].address == LOOP_TOP && taken[i].weight == 1000 &&
		      taken[i].process == LOOP_PROCESS);
	tare_watch_close(watch);
}

static void check_trace(uint32_t keep, uint32_t capacity, uint32_t first_pass, uint32_t expected)
{
	static tare_watch_branch taken[6000];
	tare_watch_status status = { .size = sizeof(status) };
	uint32_t count, in_order = 0;
	tare_watch *watch;

	CHECK(!tare_watch_branches(&watch, keep, capacity));
	order(ORDER_LOOP, 5000);
	CHECK(!tare_watch_stop(watch));
	CHECK(!tare_watch_take_branches(watch, taken, 6000, &count) && count == expected);
	for (uint32_t i = 0; i < count; i++)
		in_order +=
			taken[i].from == LOOP_BRANCH + first_pass + i && taken[i].to == LOOP_TOP;
	CHECK(in_order == expected && !tare_watch_describe(watch, &status));
	CHECK(keep == TARE_KEEP_LATEST ? status.overruns
				       : status.lost == 5000 - expected && !status.overruns);
	tare_watch_close(watch);
}

static void traces(void)
{
	check_trace(TARE_KEEP_FIRST, 6000, 0, 5000);
	check_trace(TARE_KEEP_FIRST, 300, 0, 300);
	check_trace(TARE_KEEP_LATEST, 300, 4700, 300);
}

static void refusals_name_the_cause(void)
{
	tare_watch *watch;
	tare *set;

	CHECK(fails(tare_watch_samples(&watch, "cycles", 999, 1), TARE_EINVAL, "period"));
	CHECK(fails(tare_watch_samples(&watch, "time", 1000, 1), TARE_ENOTSUP, "clock"));
	CHECK(fails(tare_watch_branches(&watch, TARE_KEEP_LATEST, 65537), TARE_EINVAL, "capacity"));
	CHECK(fails(tare_open(&set, "branches,branch-misses,cache-misses", "backend=driver"),
		    TARE_ETOOMANY, "'cache-misses'"));
	become("core2", HOST_ISOLATES);
	CHECK(fails(tare_watch_branches(&watch, TARE_KEEP_FIRST, 1), TARE_ENOTSUP, "isolated"));
	become("zen4", 0);
	CHECK(fails(tare_watch_branches(&watch, TARE_KEEP_FIRST, 1), TARE_ENOTSUP, "Trace Store"));
	become("core2", HOST_REFUSES_CLAIM);
	CHECK(fails(tare_open(&set, "cycles", NULL), TARE_ETOOMANY, "another profiler"));
	CHECK(strstr(tare_last_error(), "Defender") && strstr(tare_last_error(), "Hyper-V"));
}

static void malformed_requests_fail(void)
{
	char buffer[1024] = { 0 };
	DWORD bytes = 0;

	CHECK(!DeviceIoControl(device, DRIVER_START, buffer, 8, buffer, 1024, &bytes, NULL) &&
	      GetLastError() == ERROR_INVALID_PARAMETER && !bytes);
	CHECK(!DeviceIoControl(device, DRIVER_READ, NULL, 0, buffer, 8, &bytes, NULL) &&
	      GetLastError() == ERROR_INSUFFICIENT_BUFFER && !bytes);
	CHECK(!DeviceIoControl(device, DRIVER_CODE(99), NULL, 0, buffer, 1024, &bytes, NULL) &&
	      GetLastError() == ERROR_INVALID_FUNCTION && !bytes);
	CHECK(DeviceIoControl(device, DRIVER_READ, NULL, 0, buffer, 1024, &bytes, NULL) &&
	      bytes == sizeof(struct driver_counts));
}

static HANDLE holder_is_ready(void)
{
	return CreateEventW(NULL, TRUE, FALSE, L"tare-test-holder");
}

static int hold(void)
{
	tare_watch *watch;

	if (tare_watch_samples(&watch, "instructions,branches", 1024, 10))
		return 1;
	order(ORDER_LOOP, 5000);
	SetEvent(holder_is_ready());
	Sleep(120000);
	return 1;
}

/* Starts a client that samples on one of those CPUs until it is killed. */
static HANDLE start_holder(DWORD_PTR cpus)
{
	STARTUPINFOW startup = { .cb = sizeof(startup) };
	wchar_t path[MAX_PATH], command[] = L"client hold";
	HANDLE ready = holder_is_ready();
	PROCESS_INFORMATION child;

	ResetEvent(ready);
	GetModuleFileNameW(NULL, path, MAX_PATH);
	CHECK(CreateProcessW(path, command, NULL, NULL, FALSE, CREATE_SUSPENDED, NULL, NULL,
			     &startup, &child));
	CHECK(SetProcessAffinityMask(child.hProcess, cpus));
	ResumeThread(child.hThread);
	CHECK(WaitForSingleObject(ready, 100000) == WAIT_OBJECT_0);
	return child.hProcess;
}

static void kill_holder(HANDLE holder)
{
	TerminateProcess(holder, 1);
	WaitForSingleObject(holder, INFINITE);
	/* Wine tells the driver a little later. */
	for (int i = 0; i < 1000 && !is_all_put_back(); i++)
		Sleep(20);
}

static void a_killed_client_leaves_nothing(void)
{
	DWORD_PTR mask = (DWORD_PTR)1 << GetCurrentProcessorNumber(), all = allowed_cpus();
	HANDLE holder = start_holder(mask);
	tare *set;

	/* Both get the same one CPU. */
	CHECK(SetProcessAffinityMask(GetCurrentProcess(), mask) && order(ORDER_INSPECT, 0).changed);
	CHECK(fails(tare_open(&set, "cycles", NULL), TARE_ETOOMANY, "another thread or program"));
	SetProcessAffinityMask(GetCurrentProcess(), all);
	if (all != mask) {
		CHECK(!tare_open(&set, "instructions,branches", NULL) &&
		      !(mask >> GetCurrentProcessorNumber() & 1));
		check_counts(set);
		tare_close(set);
	}
	kill_holder(holder);
}

static void the_last_client_unhooks_what_the_first_hooked(void)
{
	tare_watch *watch;

	if (!has_second_cpu())
		return;
	CHECK(!tare_watch_samples(&watch, "cycles", 1000, 1));

	HANDLE holder = start_holder(allowed_cpus());
	tare_watch_close(watch);
	CHECK(order(ORDER_INSPECT, 0).is_hooked);
	kill_holder(holder);
}

static void another_drivers_hook_is_left_alone(void)
{
	tare_watch *watch;

	become("core2", HOST_HAS_OTHER_HOOK);
	CHECK(fails(tare_watch_samples(&watch, "cycles", 1000, 1), TARE_ENOTSUP, "interrupt"));
	CHECK(strstr(tare_last_error(), "Defender") && strstr(tare_last_error(), "Hyper-V"));
	tare_watch_close(watch);
}

/* The model's loop misses no cache. */
static void a_guests_counter_that_never_moves_is_not_measured(void)
{
	uint32_t quality = TARE_MEASURED;
	int64_t value;
	tare *set;

	become("core2", HOST_IS_GUEST);
	CHECK(!tare_open(&set, "instructions,cache-misses", "backend=driver"));
	run_region(set, PASSES);
	CHECK(last(set, 0) == 2 * PASSES);
	CHECK(!tare_read(set, TARE_LAST, 1, &value, &quality) && quality == TARE_ESTIMATED);
	tare_close(set);
}

static void both_forms_of_the_access_list_agree(void)
{
	wchar_t *text = NULL;

	CHECK(IsValidSecurityDescriptor((void *)access_descriptor));
	CHECK(ConvertSecurityDescriptorToStringSecurityDescriptorW(
		      (void *)access_descriptor, SDDL_REVISION_1, DACL_SECURITY_INFORMATION, &text,
		      NULL) &&
	      !wcscmp(text, ACCESS_TEXT));
}

static void signing_errors_are_explained(void)
{
	CHECK(strstr(driver_explain(577), "testsigning"));
	CHECK(strstr(driver_explain(1275), "Memory Integrity"));
}

static int show_open(void)
{
	tare *set;
	int32_t error = tare_open(&set, "instructions", "backend=driver");

	printf("%d %s\n", error, tare_last_error());
	tare_close(set);
	printf("auto: %s\n", tare_open(&set, "instructions", NULL) ? "none" : tare_backend(set));
	return 0;
}

static void run(void (*test)(void), const char *name)
{
	has_failed = false;
	become("core2", 0);
	test();
	CHECK(is_all_put_back());
	printf("%s %s\n", has_failed ? "FAILED" : "passed", name);
	fflush(stdout);
}

#define RUN(test) run(test, #test)

int main(int count, char **words)
{
	if (count > 1 && !strcmp(words[1], "open"))
		return show_open();
	device = CreateFileW(L"\\\\.\\" DRIVER_NAME, GENERIC_READ | GENERIC_WRITE, 0, NULL,
			     OPEN_EXISTING, 0, NULL);
	if (device == INVALID_HANDLE_VALUE) {
		printf("the device cannot be opened: error %lu\n", GetLastError());
		return 1;
	}
	if (count > 1)
		return hold();
	RUN(counts_by_request);
	RUN(counts_by_rdpmc);
	RUN(sets_of_one_thread_share_its_cpu);
	RUN(a_thread_that_ends_frees_its_cpu);
	RUN(lost_counters_give_no_number);
	RUN(samples);
	RUN(traces);
	RUN(refusals_name_the_cause);
	RUN(malformed_requests_fail);
	RUN(a_killed_client_leaves_nothing);
	RUN(the_last_client_unhooks_what_the_first_hooked);
	RUN(another_drivers_hook_is_left_alone);
	RUN(a_guests_counter_that_never_moves_is_not_measured);
	RUN(both_forms_of_the_access_list_agree);
	RUN(signing_errors_are_explained);
	printf("done\n");
	return 0;
}

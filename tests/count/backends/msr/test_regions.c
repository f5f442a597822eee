/* The library's msr backend, on the model. */
#include "stand_in.h"

#include <errno.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>
#include <tare.h>

#define MSR "backend=msr"
#define USER_RING 3
#define PATIENCE_MS 20000

static tare *open_set(const char *events)
{
	tare *set = NULL;

	if (tare_open(&set, events, MSR))
		fail_msg("%s", tare_last_error());
	return set;
}

static int64_t count_of(tare *set, uint32_t event, uint32_t quality)
{
	uint32_t found;
	int64_t value;

	tare_read(set, TARE_LAST, event, &value, &found);
	assert_int_equal(found, quality);
	return value;
}

static void assert_error_has(const char *words)
{
	if (!strstr(tare_last_error(), words))
		fail_msg("'%s' is not in: %s", words, tare_last_error());
}

static void run_branches(tare *set, uint64_t branches)
{
	tare_begin(set);
	stand_in_retire(MODEL_BRANCHES, branches, USER_RING);
	stand_in_retire(MODEL_BRANCHES, 77, 0);
	tare_end();
}

static void reads_0_and_1000_and_restores(void **state)
{
	static const char *const profiles[] = { "core2", "skylake", "lunar-lake-e", "k8", "zen4" };

	(void)state;
	for (size_t i = 0; i < sizeof(profiles) / sizeof(*profiles); i++) {
		stand_in_create(profiles[i])->read_cost = 23;

		tare *set = open_set("time,branches,branches:k");
		assert_string_equal(tare_backend(set), "msr");
		run_branches(set, 0);
		assert_int_equal(count_of(set, 1, TARE_MEASURED), 0);
		run_branches(set, 1000);
		assert_int_equal(count_of(set, 1, TARE_MEASURED), 1000);
		assert_int_equal(count_of(set, 2, TARE_MEASURED), 77);
		assert_false(stand_in_is_untouched());
		tare_close(set);
		assert_true(stand_in_is_untouched());
		assert_true(waitpid(-1, NULL, __WALL | WNOHANG) < 0);
	}
}

static void every_format_says_that_counts_are_per_cpu(void **state)
{
	static const char *const marks[][2] = { { "text", "per CPU" },
						{ "json", "\"per_cpu\": true" },
						{ "csv", "measured,Counts are per CPU" } };
	char report[4096];

	(void)state;
	stand_in_create("skylake");

	tare *set = open_set("branches");
	run_branches(set, 1000);
	for (size_t i = 0; i < sizeof(marks) / sizeof(*marks); i++) {
		assert_int_equal(tare_report(set, marks[i][0], report, sizeof(report), NULL), 0);
		assert_non_null(strstr(report, marks[i][1]));
	}
	tare_close(set);
}

static void is_used_only_when_asked_for(void **state)
{
	tare *set = NULL;

	(void)state;
	stand_in_create("skylake");
	if (!tare_open(&set, "cycles", NULL))
		assert_string_not_equal(tare_backend(set), "msr");
	assert_false(stand_in_find()->is_booted[sched_getcpu()]);
	tare_close(set);
}

static void thread_is_pinned_and_a_move_is_noticed(void **state)
{
	cpu_set_t before, now;

	(void)state;
	stand_in_create("skylake");
	sched_getaffinity(0, sizeof(before), &before);
	if (CPU_COUNT(&before) < 2) {
		print_message("skipped: there is only one CPU\n");
		skip();
	}

	tare *set = open_set("branches");
	run_branches(set, 1);
	sched_getaffinity(0, sizeof(now), &now);
	assert_int_equal(CPU_COUNT(&now), 1);
	CPU_XOR(&now, &now, &before);
	sched_setaffinity(0, sizeof(now), &now);
	run_branches(set, 1000);
	assert_int_equal(count_of(set, 0, TARE_INVALID), TARE_NO_VALUE);
	assert_error_has("left the CPU");
	tare_close(set);
	sched_getaffinity(0, sizeof(now), &now);
	assert_true(CPU_EQUAL(&now, &before));
}

static void counter_that_the_kernel_takes_gives_no_count(void **state)
{
	(void)state;
	stand_in_create("skylake");

	tare *set = open_set("branches");
	tare_begin(set);
	model_wrmsr(stand_in_cpu((uint32_t)sched_getcpu()), 0x186, 0x43003c);
	tare_end();
	assert_int_equal(count_of(set, 0, TARE_INVALID), TARE_NO_VALUE);
	assert_error_has("reprogrammed");
	tare_close(set);
}

static void stand_in_event_is_an_estimate(void **state)
{
	(void)state;
	stand_in_create("nehalem");

	tare *set = open_set("branch-misses");
	run_branches(set, 1);
	count_of(set, 0, TARE_ESTIMATED);
	tare_close(set);
}

static void assert_refused(const char *events, int32_t code, const char *words)
{
	tare *set = NULL;

	assert_int_equal(tare_open(&set, events, MSR), code);
	assert_error_has(words);
	assert_true(stand_in_is_untouched());
}

static void refusals_give_cause_and_remedy(void **state)
{
	(void)state;
	stand_in_create("core2")->open_errno = ENOENT;
	assert_refused("cycles", TARE_ENOTSUP, "modprobe msr");
	stand_in_create("core2")->open_errno = EACCES;
	assert_refused("cycles", TARE_EACCES, "run as root");
	stand_in_create("core2")->write_errno = EPERM;
	assert_refused("cycles", TARE_EACCES, "lockdown");
	stand_in_create("k8")->at_reset.cpu.drops_writes = true;
	assert_refused("cycles", TARE_ENOTSUP, "has no PMU");
	stand_in_create("core2");
	assert_refused("branches,branch-misses,cache-misses", TARE_ETOOMANY, "'cache-misses'");
	assert_refused("cycles,page-faults", TARE_ENOTSUP, "'page-faults'");
	assert_refused("r20003c", TARE_EINVAL, "reserves");
}

static void preset_shrinks_to_what_fits(void **state)
{
	(void)state;
	stand_in_create("core-duo");

	tare *set = open_set("@basic");
	assert_int_equal(tare_event_count(set), 3);
	assert_string_equal(tare_event_name(set, 1), "branches");
	tare_close(set);
}

/* The child leads its own process group, and signals all of it. */
static void leave_with_counters_running(int how)
{
	pid_t child = fork();
	int status;

	if (!child) {
		setpgid(0, 0);
		run_branches(open_set("branches,cycles"), 1);
		if (stand_in_is_untouched())
			_exit(1);
		if (how < 0)
			execl("/bin/true", "true", NULL);
		if (how > 0) {
			signal(how, SIG_DFL);
			kill(0, how);
		}
		exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status & 0xff7f, how > 0 ? how : 0);
}

static void exit_restores_before_the_parent_hears_of_it(void **state)
{
	(void)state;
	stand_in_create("skylake");
	fflush(NULL);
	leave_with_counters_running(0);
	assert_true(stand_in_is_untouched());
}

static void signals_and_exec_restore(void **state)
{
	static const int ways[] = { SIGINT, SIGTERM, SIGKILL, SIGPIPE, -1 };

	(void)state;
	stand_in_create("zen4");
	for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++) {
		leave_with_counters_running(ways[i]);
		for (int waited = 0; waited < PATIENCE_MS && !stand_in_is_untouched(); waited++)
			usleep(1000);
		assert_true(stand_in_is_untouched());
	}
}

static void child_of_a_fork_leaves_the_parents_counters_running(void **state)
{
	int status;

	(void)state;
	stand_in_create("skylake");

	tare *set = open_set("branches");
	run_branches(set, 1);
	fflush(NULL);
	if (!fork()) {
		run_branches(set, 5);
		exit(count_of(set, 0, TARE_MEASURED) != 5);
	}
	assert_true(wait(&status) > 0 && !status);
	run_branches(set, 1000);
	assert_int_equal(count_of(set, 0, TARE_MEASURED), 1000);
	tare_close(set);
	assert_true(stand_in_is_untouched());
}

static void guests_counter_that_never_moves_is_not_measured(void **state)
{
	(void)state;
	stand_in_create("skylake")->read_cost = 7;
	stand_in_become_guest();

	tare *set = open_set("branches,cycles,cache-misses");
	run_branches(set, 1000);
	assert_int_equal(count_of(set, 0, TARE_MEASURED), 1000);
	assert_true(count_of(set, 1, TARE_INVALID) == TARE_NO_VALUE);
	assert_int_equal(count_of(set, 2, TARE_ESTIMATED), 0);
	tare_close(set);
}

/* The name's code is that of the kind of core that libpfm4 looks at first. */
static void libpfm4_name_is_refused_on_a_hybrid_cpu(void **state)
{
	tare *set;

	(void)state;
	setenv("LIBPFM_FORCE_PMU", "skl", 1);
	stand_in_create("alder-lake-e");
	assert_int_equal(tare_open(&set, "BR_INST_RETIRED:CONDITIONAL", MSR), TARE_ENOTSUP);
	assert_error_has("kind of core");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_0_and_1000_and_restores),
		cmocka_unit_test(every_format_says_that_counts_are_per_cpu),
		cmocka_unit_test(is_used_only_when_asked_for),
		cmocka_unit_test(thread_is_pinned_and_a_move_is_noticed),
		cmocka_unit_test(counter_that_the_kernel_takes_gives_no_count),
		cmocka_unit_test(stand_in_event_is_an_estimate),
		cmocka_unit_test(refusals_give_cause_and_remedy),
		cmocka_unit_test(guests_counter_that_never_moves_is_not_measured),
		cmocka_unit_test(libpfm4_name_is_refused_on_a_hybrid_cpu),
		cmocka_unit_test(preset_shrinks_to_what_fits),
		cmocka_unit_test(exit_restores_before_the_parent_hears_of_it),
		cmocka_unit_test(signals_and_exec_restore),
		cmocka_unit_test(child_of_a_fork_leaves_the_parents_counters_running),
	};
	char path[] = "/tmp/tare-msr-XXXXXX";

	if (mkstemp(path) < 0 || setenv(STAND_IN_VARIABLE, path, 1))
		return 1;

	int failures = cmocka_run_group_tests(tests, NULL, NULL);
	unlink(path);
	return failures;
}

/* What `tare doctor` and `tare list` need from Linux. */
#include "doctor/doctor.h"

#include "count/backends/perf/perf.h"

#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

static const char *const access_names[] = {
	[PERF_NO_PMU] = "no-pmu",   [PERF_PARANOID] = "paranoid",
	[PERF_SECCOMP] = "seccomp", [PERF_NOT_IN_KERNEL] = "not-in-kernel",
	[PERF_DENIED] = "denied",   [PERF_NO_DESCRIPTORS] = "no-descriptors",
};

static void look_at_rdpmc(json_t *problems, const struct plan *plan, const struct perf_pmus *pmus)
{
	struct perf_group group;
	char remedy[160];

	if (perf_group_open(&group, plan, 1, pmus, 0))
		return;
	snprintf(remedy, sizeof(remedy), "run 'echo 1 | sudo tee " PERF_DEVICES_PATH "/%s/rdpmc'",
		 pmus->names[0]);
	if (group.count && !group.has_rdpmc)
		doctor_add_problem(problems, "rdpmc-off",
				   "rdpmc is switched off, so each marker makes a system call",
				   remedy);
	perf_group_close(&group, true, true);
}

static void look_for_filter(json_t *problems, const struct perf_pmus *pmus)
{
	struct text cause = { 0 };

	for (uint32_t id = 0; id < NAMED_EVENTS; id++) {
		struct event event = { .id = (enum event_id)id,
				       .sources = event_infos[id].sources };

		if (event.sources & FROM_PMU && perf_probe(&event, pmus) == PERF_FILTERED)
			text_printf(&cause, "%s%s",
				    cause.length ? ", " : "the hypervisor keeps these at 0: ",
				    event_infos[id].name);
	}
	if (cause.length && !cause.has_failed)
		doctor_add_problem(problems, "filtered", cause.data,
				   "have the host allow them, or use the soft backend");
	text_free(&cause);
}

static void look_at_pmu(json_t *backend, json_t *problems)
{
	json_t *names = json_array();
	struct perf_pmus pmus;
	struct plan plan;
	int watchdog = 0;

	perf_find_pmus(&pmus);
	for (uint32_t i = 0; i < pmus.count; i++)
		json_array_append_new(names, json_string(pmus.names[i]));
	json_object_set_new(backend, "pmus", names);
	/* No processor has a fixed counter for branches, so this finds the general ones. */
	if (!plan_make(&plan, "branches", "backend=perf")) {
		json_object_set_new(backend, "free_counters",
				    json_integer(perf_counters_free(&plan.events.events[0])));
		look_at_rdpmc(problems, &plan, &pmus);
	}
	look_for_filter(problems, &pmus);
	if (perf_kernel_setting(PERF_WATCHDOG_PATH, NULL, &watchdog) && watchdog)
		doctor_add_problem(problems, "nmi-watchdog",
				   "the NMI watchdog holds a counter, so one event fewer may fit",
				   "run 'sudo sysctl kernel.nmi_watchdog=0'");
}

uint32_t doctor_look_at_hardware(const struct backend *backend, json_t *object, json_t *problems)
{
	enum perf_access access = perf_diagnose();
	int paranoid;

	(void)backend;
	if (perf_kernel_setting(PERF_PARANOID_PATH, NULL, &paranoid))
		json_object_set_new(object, "paranoid", json_integer(paranoid));
	if (access == PERF_WORKS) {
		look_at_pmu(object, problems);
		return CHECK_PMU | CHECK_THREAD_PMU | CHECK_KERNEL;
	}
	doctor_add_problem(problems, access_names[access], perf_access_cause(access),
			   perf_access_remedy(access));
	return access == PERF_NO_PMU ? CHECK_KERNEL : 0;
}

bool doctor_counts_model_events(void)
{
	return perf_diagnose() == PERF_WORKS;
}

char *doctor_map_small_pages(size_t bytes)
{
	char *memory = os_map(bytes);

	if (memory)
		madvise(memory, bytes, MADV_NOHUGEPAGE);
	return memory;
}

void doctor_sleep(int32_t least_ns)
{
	struct timespec left = { 0, least_ns };

	while (nanosleep(&left, &left))
		continue;
}

int64_t doctor_thread_time_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

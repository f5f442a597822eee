/* What `tare doctor` and `tare list` need from Linux. */
#include "doctor/machine/machine.h"

#include "count/backends/perf/perf.h"
#include "os/memory.h"

#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

static const char *const access_names[] = {
	[PERF_NO_PMU] = "no-pmu",   [PERF_PARANOID] = "paranoid",
	[PERF_SECCOMP] = "seccomp", [PERF_NOT_IN_KERNEL] = "not-in-kernel",
	[PERF_DENIED] = "denied",   [PERF_NO_DESCRIPTORS] = "no-descriptors",
};

static void look_at_rdpmc(struct backend_facts *facts, const struct plan *plan,
			  const struct perf_pmus *pmus)
{
	struct perf_group group;
	char remedy[160];

	if (perf_group_open(&group, plan, 1, pmus, 0))
		return;
	snprintf(remedy, sizeof(remedy), "run 'echo 1 | sudo tee " PERF_DEVICES_PATH "/%s/rdpmc'",
		 pmus->names[0]);
	if (group.count && !group.has_rdpmc)
		backend_add_problem(facts, "rdpmc-off",
				    "rdpmc is switched off, so each marker makes a system call",
				    remedy);
	perf_group_close(&group, true, true);
}

static void look_for_filter(struct backend_facts *facts, const struct perf_pmus *pmus)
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
		backend_add_problem(facts, "filtered", cause.data,
				    "have the host allow them, or use the soft backend");
	text_free(&cause);
}

static void look_at_pmu(struct backend_facts *facts)
{
	struct perf_pmus pmus;
	struct plan plan;
	int watchdog = 0;

	perf_find_pmus(&pmus);
	for (uint32_t i = 0; i < pmus.count; i++)
		facts->pmus[i] = pmus.names[i];
	/* No processor has a fixed counter for branches, so this finds the general ones. */
	if (!plan_make(&plan, "branches", "backend=perf")) {
		facts->free_counters = perf_counters_free(&plan.events.events[0]);
		look_at_rdpmc(facts, &plan, &pmus);
	}
	look_for_filter(facts, &pmus);
	if (perf_kernel_setting(PERF_WATCHDOG_PATH, NULL, &watchdog) && watchdog)
		backend_add_problem(facts, "nmi-watchdog",
				    "the NMI watchdog holds a counter, so one event fewer may fit",
				    "run 'sudo sysctl kernel.nmi_watchdog=0'");
}

uint32_t doctor_look_at_hardware(struct backend_facts *facts)
{
	enum perf_access access = perf_diagnose();
	int paranoid;

	if (perf_kernel_setting(PERF_PARANOID_PATH, NULL, &paranoid))
		facts->paranoid = paranoid;
	if (access == PERF_WORKS) {
		look_at_pmu(facts);
		return CHECK_PMU | CHECK_THREAD_PMU | CHECK_KERNEL;
	}
	backend_add_problem(facts, access_names[access], perf_advice[access].cause,
			    perf_advice[access].remedy);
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

/* Which backends work here, and what stands in the way of the others. */
#include "doctor.h"

#include "perf.h"

#include <stdio.h>
#include <string.h>

static const char *const access_names[] = {
	[PERF_NO_PMU] = "no-pmu",   [PERF_PARANOID] = "paranoid",
	[PERF_SECCOMP] = "seccomp", [PERF_NOT_IN_KERNEL] = "not-in-kernel",
	[PERF_DENIED] = "denied",   [PERF_NO_DESCRIPTORS] = "no-descriptors",
};

static void add_problem(json_t *problems, const char *id, const char *cause, const char *remedy)
{
	json_array_append_new(
		problems, json_pack("{s:s, s:s, s:s}", "id", id, "cause", cause, "remedy", remedy));
}

static void look_at_rdpmc(json_t *problems, const struct plan *plan, const struct perf_pmus *pmus)
{
	struct perf_group group;
	char remedy[160];

	if (perf_group_open(&group, plan, 1, pmus, 0))
		return;
	snprintf(remedy, sizeof(remedy), "run 'echo 1 | sudo tee " PERF_DEVICES_PATH "/%s/rdpmc'",
		 pmus->names[0]);
	if (group.count && !group.has_rdpmc)
		add_problem(problems, "rdpmc-off",
			    "rdpmc is switched off, so each marker makes a system call", remedy);
	perf_group_close(&group, true, true);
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
	if (perf_kernel_setting(PERF_WATCHDOG_PATH, NULL, &watchdog) && watchdog)
		add_problem(problems, "nmi-watchdog",
			    "the NMI watchdog holds a counter, so one event fewer may fit",
			    "run 'sudo sysctl kernel.nmi_watchdog=0'");
}

/* These give the subjects that the backend can be checked on. */
static uint32_t look_at_perf(json_t *backend, json_t *problems)
{
	enum perf_access access = perf_diagnose();
	int paranoid;

	if (perf_kernel_setting(PERF_PARANOID_PATH, NULL, &paranoid))
		json_object_set_new(backend, "paranoid", json_integer(paranoid));
	if (access == PERF_WORKS) {
		look_at_pmu(backend, problems);
		return CHECK_PMU | CHECK_KERNEL;
	}
	add_problem(problems, access_names[access], perf_access_cause(access),
		    perf_access_remedy(access));
	return access == PERF_NO_PMU ? CHECK_KERNEL : 0;
}

static uint32_t look_at_soft(json_t *problems)
{
	char cause[ERROR_BYTES];
	struct plan plan;

	if (!plan_make(&plan, "instructions", "backend=soft"))
		return CHECK_SOFT;
	snprintf(cause, sizeof(cause), "%s", tare_last_error());

	/* The library's errors read "cause; remedy". */
	char *split = strstr(cause, "; ");
	if (split)
		*split = '\0';
	add_problem(problems, "refused", cause, split ? split + 2 : "");
	return 0;
}

static json_t *describe(const struct backend *backend, uint32_t *failures)
{
	json_t *object = json_pack("{s:s, s:s}", "name", backend->name, "status", "works");
	json_t *problems = json_array();
	uint32_t earlier_failures = *failures;
	uint32_t subjects = CHECK_CLOCK;

	if (backend->traces)
		subjects = look_at_soft(problems);
	else if (backend != &clock_backend)
		subjects = look_at_perf(object, problems);
	json_object_set_new(object, "problems", problems);
	json_object_set_new(object, "checks", doctor_run_checks(backend->name, subjects, failures));
	if (*failures > earlier_failures)
		json_object_set_new(object, "status", json_string("faulty"));
	else if (!subjects)
		json_object_set_new(object, "status", json_string("unavailable"));
	else if (subjects == CHECK_KERNEL)
		json_object_set_new(object, "status", json_string("limited"));
	return object;
}

json_t *doctor_describe_backends(uint32_t *failures)
{
	json_t *array = json_array();

	for (const struct backend *const *backend = backends; *backend; backend++)
		json_array_append_new(array, describe(*backend, failures));
	return array;
}

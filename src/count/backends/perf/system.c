/* What this system lets perf_event do, and why not. */
#include "perf.h"

#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define SECCOMP_FILTER 2

void perf_find_pmus(struct perf_pmus *pmus)
{
	static const char *const hybrid_names[MAX_PMUS] = { "cpu_core", "cpu_atom",
							    "cpu_lowpower" };
	char path[128];
	int type;

	*pmus = (struct perf_pmus){ .types = { PERF_TYPE_RAW }, .names = { "cpu" } };
	for (uint32_t i = 0; i < MAX_PMUS; i++) {
		snprintf(path, sizeof(path), PERF_DEVICES_PATH "/%s/type", hybrid_names[i]);
		if (!perf_kernel_setting(path, NULL, &type))
			continue;
		pmus->types[pmus->count] = (uint32_t)type;
		pmus->names[pmus->count++] = hybrid_names[i];
	}
	if (!pmus->count)
		pmus->count = 1;
}

/* Gives 0 or a negative errno. */
static int try_event(enum event_id id)
{
	const struct event event = { .id = id,
				     .sources = event_infos[id].sources,
				     .rings = RING_USER };
	struct perf_event_attr attribute;
	struct perf_pmus pmus;

	perf_find_pmus(&pmus);
	perf_encode(&attribute, &event, &pmus, 0);
	return perf_end_trial(perf_open_on_host(perf_kernel_open, &attribute, 0, -1));
}

enum perf_access perf_diagnose(void)
{
	int error = try_event(EVENT_INSTRUCTIONS);
	int paranoid = 0;
	int seccomp = 0;

	if (!error || !try_event(EVENT_CYCLES))
		return PERF_WORKS;
	/* ENOENT settles it. Opening the system's first event makes the kernel wait for
	 * milliseconds. */
	if (error == -ENOENT || !(error = try_event(EVENT_TASK_CLOCK)))
		return PERF_NO_PMU;
	if (error == -EMFILE || error == -ENFILE)
		return PERF_NO_DESCRIPTORS;

	bool has_perf = perf_kernel_setting(PERF_PARANOID_PATH, NULL, &paranoid);
	perf_kernel_setting("/proc/self/status", "Seccomp:", &seccomp);
	/* The paranoid level answers EACCES; the usual filters answer EPERM or ENOSYS, and first.
	 */
	if (error == -EACCES && paranoid > 2)
		return PERF_PARANOID;
	if (error == -ENOSYS && !has_perf)
		return PERF_NOT_IN_KERNEL;
	if (seccomp == SECCOMP_FILTER)
		return PERF_SECCOMP;
	return paranoid > 2 ? PERF_PARANOID : PERF_DENIED;
}

const struct perf_advice perf_advice[] = {
	[PERF_WORKS] = { "the PMU can be used", "" },
	[PERF_NO_PMU] = { "this machine has no PMU, as is usual in a VM",
			  "turn on the hypervisor's virtual PMU, or run on bare metal" },
	[PERF_PARANOID] = { "kernel.perf_event_paranoid is above 2",
			    "run 'sudo sysctl kernel.perf_event_paranoid=2'" },
	[PERF_SECCOMP] = { "a seccomp filter blocks perf_event_open",
			   "allow that call (in Docker: --cap-add PERFMON)" },
	[PERF_NOT_IN_KERNEL] = { "this kernel has no perf_event",
				 "use one with CONFIG_PERF_EVENTS" },
	[PERF_DENIED] = { "perf_event_open is refused, perhaps by a security module",
			  "look for the denial in the audit log" },
	[PERF_NO_DESCRIPTORS] = { "no file descriptor is free",
				  "raise the limit with 'ulimit -n'" },
};

static const char *alternative_to(const struct event *event)
{
	if (event->id < TRACED_EVENTS && event->rings & RING_KERNEL)
		return "the same event without ':k', counted exactly in user mode";
	if (event->id < NAMED_EVENTS && event_infos[event->id].without_pmu)
		return event_infos[event->id].without_pmu;
	return event->sources & FROM_KERNEL ? "'time'"
					    : "an event that 'tare list' shows as countable";
}

int perf_fail_to_open(const struct event *event, int kernel_error)
{
	enum perf_access access = kernel_error == -EMFILE ? PERF_NO_DESCRIPTORS : perf_diagnose();

	if (access == PERF_NO_DESCRIPTORS)
		return fail(TARE_ENOMEM, "cannot count '%s': %s; %s", event->name,
			    perf_advice[access].cause, perf_advice[access].remedy);
	if (access != PERF_WORKS && (access != PERF_NO_PMU || event->sources & FROM_PMU))
		return fail(access == PERF_NO_PMU ? TARE_ENOTSUP : TARE_EACCES,
			    "cannot count '%s': %s. Use %s; or %s", event->name,
			    perf_advice[access].cause, alternative_to(event),
			    perf_advice[access].remedy);
	if (kernel_error == -EACCES || kernel_error == -EPERM)
		return fail(TARE_EACCES,
			    "cannot count '%s': counting in the kernel is not allowed; count user "
			    "mode only, or run 'sudo sysctl kernel.perf_event_paranoid=1'",
			    event->name);
	return fail(TARE_ENOTSUP, "this CPU cannot count '%s' (%s); use %s", event->name,
		    strerror(-kernel_error), alternative_to(event));
}

int perf_fail_as_filtered(const struct event *event)
{
	return fail(TARE_ENOTSUP,
		    "cannot count '%s': its counter stays at 0, since this VM's hypervisor filters "
		    "it. Use %s; or have the host allow the event",
		    event->name, alternative_to(event));
}

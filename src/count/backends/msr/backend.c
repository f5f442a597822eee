/* The msr backend: it takes the counters of the CPU that the thread is pinned to. */
#include "msr.h"

#include "base/error.h"
#include "os/thread.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static struct msr_counters *all_open;
static pid_t list_owner; /* a fork's child starts a list of its own */

static int fail_to_open(uint32_t cpu, int cause)
{
	if (cause == ENOENT || cause == ENXIO || cause == ENODEV)
		return fail(TARE_ENOTSUP,
			    "the msr backend needs " DEV_CPU_PATH_FORMAT ", which is missing; run "
			    "'sudo modprobe msr', and in a container pass the device in",
			    cpu);
	if (cause == EACCES || cause == EPERM)
		return fail(TARE_EACCES,
			    "the msr backend may not open " DEV_CPU_PATH_FORMAT "; run as root, or "
			    "leave the backend at auto",
			    cpu);
	return fail(cause == EMFILE || cause == ENFILE ? TARE_ENOMEM : TARE_ENOTSUP,
		    "cannot open " DEV_CPU_PATH_FORMAT ": %s; leave the backend at auto", cpu,
		    strerror(cause));
}

static int fail_to_probe(const struct msr_counters *counters)
{
	if (counters->device.write_errno == EPERM)
		return fail(
			TARE_EACCES,
			"the kernel forbids writes to MSRs, by lockdown (as with Secure Boot) or "
			"by msr.allow_writes=off; use the perf backend");
	return fail(
		TARE_ENOTSUP,
		"CPU %u has no PMU: %s; in a VM turn on the virtual PMU, or use the soft backend",
		counters->cpu, pmu_absence_text(counters->caps.absence));
}

/* The device stays locked, so that two users cannot both find a counter idle. */
static int probe_here(struct msr_counters **out)
{
	struct msr_counters *counters = calloc(1, sizeof(*counters));

	*out = counters;
	if (!counters)
		return fail_out_of_memory();
	counters->cpu = (uint32_t)sched_getcpu();
	counters->guard.fds[0] = -1;

	int cause = dev_cpu_open(&counters->device, counters->cpu);
	if (cause)
		return fail_to_open(counters->cpu, cause);
	while (flock(counters->device.fd, LOCK_EX) && errno == EINTR)
		continue;
	return pmu_probe(&counters->caps, &counters->device.port) ? fail_to_probe(counters) : 0;
}

static void release(struct msr_counters *counters)
{
	if (!counters)
		return;
	pmu_stop(&counters->session);
	msr_guard_end(&counters->guard);
	if (counters->device.fd >= 0) {
		flock(counters->device.fd, LOCK_UN);
		close(counters->device.fd);
	}
	free(counters);
}

static int check(struct plan *plan)
{
	struct msr_counters *counters;
	struct core_events events;
	struct os_pin *pin;
	int error = core_events_from(&events, &plan->events);

	if (plan->options.pin_cpu == PIN_NOT)
		plan->options.pin_cpu = PIN_HERE;
	if (!error)
		error = os_pin(&pin, plan->options.pin_cpu);
	if (error)
		return error;
	error = probe_here(&counters);
	if (!error)
		error = core_events_fit(&events, &plan->events, &counters->plan, &counters->caps);
	release(counters);
	os_unpin(pin);
	return error;
}

/* The guard would do it too, but only after the parent has been told of the exit. */
static __attribute__((destructor)) void stop_all_at_exit(void)
{
	if (!all_open || list_owner != getpid())
		return;
	pthread_mutex_lock(&list_lock);
	for (struct msr_counters *counters = all_open; counters; counters = counters->next)
		pmu_stop(&counters->session);
	pthread_mutex_unlock(&list_lock);
}

static void remember(struct msr_counters *counters)
{
	if (list_owner && list_owner != getpid()) {
		pthread_mutex_init(&list_lock, NULL);
		all_open = NULL;
	}
	pthread_mutex_lock(&list_lock);
	list_owner = getpid();
	counters->next = all_open;
	all_open = counters;
	pthread_mutex_unlock(&list_lock);
}

static int start(struct msr_counters *counters, const struct event_list *list)
{
	struct core_events *events = &counters->events;
	struct pmu_plan *plan = &counters->plan;
	int error = core_events_from(events, list);

	if (error)
		return error;
	error = pmu_plan(plan, &counters->caps, &events->request);
	if (error)
		return core_fail(error, core_culprit(events, list, plan->failed_event));
	error = msr_guard_start(counters);
	if (error)
		return error;
	error = pmu_start(&counters->session, &counters->device.port, plan);
	return error ? core_fail(error, NULL) : 0;
}

int msr_counters_open(struct msr_counters **out, const struct event_list *list)
{
	struct msr_counters *counters;
	int error = probe_here(&counters);

	if (!error)
		error = start(counters, list);
	if (error) {
		release(counters);
		return error;
	}
	flock(counters->device.fd, LOCK_UN);
	remember(counters);
	*out = counters;
	return 0;
}

void msr_counters_close(struct msr_counters *counters)
{
	struct msr_counters **link = &all_open;

	pthread_mutex_lock(&list_lock);
	while (*link != counters)
		link = &(*link)->next;
	*link = counters->next;
	pthread_mutex_unlock(&list_lock);
	release(counters);
}

static void close_source(struct source *source, bool has_mappings, bool has_descriptors)
{
	struct msr_counters *counters = ((struct msr_source *)source)->counters;

	if (!counters)
		return;
	if (has_mappings) {
		msr_counters_close(counters);
		return;
	}
	/* The child of a fork leaves the registers to its parent. */
	if (has_descriptors) {
		close(counters->guard.fds[0]);
		close(counters->device.fd);
	}
	free(counters);
}

static int open_meter(struct meter *meter)
{
	static const struct source reader = { msr_source_start, msr_source_stop, close_source };
	struct msr_source *source = meter_add_source(meter, sizeof(*source), reader);
	int error = source ? msr_counters_open(&source->counters, &meter->set->plan.events)
			   : fail_out_of_memory();

	return error ? error : clock_source_open(meter);
}

const struct backend msr_backend = {
	.name = "msr",
	.presets = CORE_PRESETS,
	.is_per_cpu = true,
	.is_on_request = true,
	.check = check,
	.open = open_meter,
};

/* Reading counters, and taking the core's own share off. */
#include "internal.h"

#define CALIBRATION_RUNS 16

/* Calibration is right only if it runs the very code that the host's calls do. */
#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif

static void fence(const struct pmu_session *session)
{
	uint32_t unused[4];

	if (session->plan->caps->fence == PMU_FENCE_LFENCE)
		__asm__ volatile("lfence" : : : "memory");
	else if (session->plan->caps->fence == PMU_FENCE_MFENCE)
		__asm__ volatile("mfence" : : : "memory");
	else
		session->port->cpuid(session->port->context, R_LEAF_VENDOR, 0, unused);
}

int pmu_read_counter(const struct pmu_session *session, uint32_t event, uint64_t *value)
{
	const struct pmu_port *port = session->port;
	const struct pmu_slot *slot = &session->plan->slots[event];

	if (!port->read_pmc || slot->rdpmc_index == PMU_NO_RDPMC)
		return pmu_read_msr(port, slot->count_msr, value);
	*value = port->read_pmc(port->context, slot->rdpmc_index);
	return 0;
}

OPAQUE int pmu_read(const struct pmu_session *session, struct pmu_snapshot *snapshot)
{
	uint32_t reloads;
	int error = 0;

	if (session->state == PMU_STOPPED)
		return PMU_ESTOPPED;

	uint32_t count = session->plan->request->event_count;
	/* Again only if an interrupt reloaded a counter in between. */
	do {
		reloads = session->reloads;
		fence(session);
		for (uint32_t i = 0; i < count && !error; i++) {
			error = pmu_read_counter(session, i, &snapshot->values[i]);
			snapshot->values[i] += session->reloaded[i];
		}
		fence(session);
	} while (reloads != session->reloads && !error && session->state == PMU_RUNNING);
	return error;
}

uint64_t pmu_difference(const struct pmu_session *session, uint32_t event,
			const struct pmu_snapshot *before, const struct pmu_snapshot *after)
{
	return (after->values[event] - before->values[event]) &
	       R_LOW_BITS(session->plan->slots[event].width_bits);
}

static int finish(struct pmu_session *session, int error, const uint64_t *overhead)
{
	error = error ? error : session->begin_error;
	for (uint32_t i = 0; !error && i < session->plan->request->event_count; i++)
		session->counts[i] =
			(int64_t)(pmu_difference(session, i, &session->at_begin, &session->at_end) -
				  overhead[i]);
	return error;
}

OPAQUE void pmu_begin(struct pmu_session *session)
{
	session->begin_error = pmu_read(session, &session->at_begin);
}

OPAQUE int pmu_end(struct pmu_session *session)
{
	return finish(session, pmu_read(session, &session->at_end), session->marker_overhead);
}

OPAQUE int pmu_measure(struct pmu_session *session, void (*function)(void *), void *argument)
{
	session->begin_error = pmu_read(session, &session->at_begin);
	function(argument);
	return finish(session, pmu_read(session, &session->at_end), session->call_overhead);
}

static OPAQUE void do_nothing(void *argument)
{
	(void)argument;
	__asm__ volatile("");
}

static OPAQUE int run_empty_markers(struct pmu_session *session)
{
	pmu_begin(session);

	int error = pmu_end(session);
	/* A tail call would put this function's epilogue between the markers. */
	__asm__ volatile("");
	return error;
}

static int run_empty_call(struct pmu_session *session)
{
	return pmu_measure(session, do_nothing, NULL);
}

/* The least of several runs, since an interrupt or a cold cache can only add. */
static int find_overhead(struct pmu_session *session, int (*run)(struct pmu_session *),
			 uint64_t *overhead)
{
	for (int i = 0; i < CALIBRATION_RUNS; i++) {
		int error = run(session);

		if (error)
			return error;
		for (uint32_t event = 0; event < session->plan->request->event_count; event++) {
			if (!i || session->counts[event] < 0)
				overhead[event] += (uint64_t)session->counts[event];
			session->counts[event] = 0;
		}
	}
	return 0;
}

int pmu_calibrate(struct pmu_session *session)
{
	int error = find_overhead(session, run_empty_markers, session->marker_overhead);

	if (!error)
		error = find_overhead(session, run_empty_call, session->call_overhead);
	session->is_calibrated = !error;
	return error;
}

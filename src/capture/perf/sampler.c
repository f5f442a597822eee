#include "sampler.h"

#define WAIT_MS 20

/* The layout that read() gives. An old kernel leaves out the last. */
struct event_reading {
	uint64_t value;
	uint64_t enabled_ns;
	uint64_t running_ns;
	uint64_t lost;
};

static int create(void *capture, struct recorder *recorder)
{
	struct sampler *sampler = capture;
	bool is_of_branches = recorder->request->is_trace;
	bool wants_cycles = !is_of_branches && !launch_request_events(&recorder->request->launch) &&
			    perf_diagnose() == PERF_WORKS;
	int error = recorder_plan(recorder, wants_cycles ? "cycles" : "time");

	sampler->recorder = recorder;
	sampler->plan = &recorder->plan;
	sampler->request = recorder->request;
	sampler->writer = recorder->writer;
	if (!error)
		error = is_of_branches ? events_parse(&recorder->plan.events, "taken-branches",
						      perf_backend.presets)
				       : recorder_check_period(recorder);
	return error ? error : sampler_probe(sampler);
}

static int64_t drain(void *capture)
{
	struct sampler *sampler = capture;
	bool can_wait = ring_kernel_wait(sampler->polled, sampler->rings.count, WAIT_MS);

	sampler_empty_rings(sampler, false);
	return can_wait ? 0 : WAIT_MS * NS_PER_SECOND / 1000;
}

/* Each CPU's copy is enabled throughout, and runs while the program is on that CPU. */
static bool add_reading(struct event_reading *sum, int fd)
{
	struct event_reading part = { 0 };

	if (ring_kernel_read(fd, &part, sizeof(part)) < (long)offsetof(struct event_reading, lost))
		return false;
	sum->value += part.value;
	sum->running_ns += part.running_ns;
	sum->lost += part.lost;
	if (part.enabled_ns > sum->enabled_ns)
		sum->enabled_ns = part.enabled_ns;
	return true;
}

static enum flaw read_event(const struct sampler *sampler, uint32_t event,
			    struct event_reading *sum)
{
	bool is_everywhere = true;

	*sum = (struct event_reading){ 0 };
	foreach (ring, sampler->rings) {
		int fd = ring->event_fds[event];

		is_everywhere &= fd >= 0;
		if (fd >= 0 && !add_reading(sum, fd))
			return FLAW_READ_FAILED;
	}
	/* The copies are stopped one by one, so their times never quite agree. */
	if (!(sampler->plan->events.events[event].sources & (FROM_PMU | FROM_TRACER)) ||
	    sum->running_ns >= sum->enabled_ns - sum->enabled_ns / 100)
		return FLAW_NONE;
	if (!is_everywhere)
		return FLAW_UNCOUNTED_CORE;
	return sum->running_ns ? FLAW_MULTIPLEXED : FLAW_NOT_SCHEDULED;
}

static void judge_losses(const struct sampler *sampler, struct event_result *result)
{
	char number[NUMBER_BYTES];

	if (sampler->was_throttled)
		run_result_judge(result, FLAW_THROTTLED);
	else if (sampler->has_losses)
		run_result_judge(result, FLAW_LOST_RECORDS);
	if (is_trace(sampler) && sampler->reported_losses)
		snprintf(result->reason, sizeof(result->reason),
			 "the kernel dropped up to %s branches, and the total includes that many; "
			 "use the soft backend, which loses none",
			 text_number(number,
				     (int64_t)(sampler->reported_losses * STORE_BATCH_BRANCHES)));
}

static void read_total(const struct sampler *sampler, uint32_t index, struct event_result *result)
{
	const struct event *event = &sampler->plan->events.events[index];
	struct event_reading sum;
	enum flaw flaw = read_event(sampler, index, &sum);

	run_result_begin(result, event);
	if (!flaw && !sum.enabled_ns) {
		event_invalidate(result,
				 "the kernel does not sample a setuid or unreadable program; "
				 "record a plain copy of it");
		return;
	}
	/* The kernel's count is not that of the store's records. */
	if (is_trace(sampler))
		sum.value = sampler->branch_count + sampler->reported_losses * STORE_BATCH_BRANCHES;
	if (flaw == FLAW_MULTIPLEXED)
		sum.value = perf_scale(sum.value, sum.enabled_ns, sum.running_ns);
	result->value = (int64_t)sum.value;
	run_result_judge(result, flaw_worse(flaw, stuck_judge(event, sum.value, true)));
	if (result->quality == TARE_MEASURED)
		judge_losses(sampler, result);
	exec_tally_judge(&sampler->execs, result);
}

static void read_totals(void *capture, struct event_result events[TARE_MAX_EVENTS])
{
	const struct sampler *sampler = capture;

	for (uint32_t i = 0; i < sampler->plan->events.count; i++)
		read_total(sampler, i, &events[i]);
}

static void note_event(const struct sampler *sampler, uint32_t index, struct notes *notes)
{
	const struct event *event = &sampler->plan->events.events[index];
	struct event_reading sum;

	if (event->id == EVENT_TIME)
		notes_add(notes,
			  "The timer ticks only while a thread runs, so '%s' is CPU time, in ns. "
			  "By the clock the program took %.3f s.",
			  event->name,
			  (double)sampler->recorder->launch.elapsed_ns / NS_PER_SECOND);
	if (sampler->events[index].leaves_out_kernel)
		notes_add(notes,
			  "'%s' was not sampled inside the kernel: kernel.perf_event_paranoid is "
			  "above 1.",
			  event->name);
	if (read_event(sampler, index, &sum) == FLAW_MULTIPLEXED)
		notes_add(notes,
			  "'%s' had to share a counter, so its samples cover %.0f%% of the run.",
			  event->name, 100 * (double)sum.running_ns / (double)sum.enabled_ns);
}

/* A ring reports an overflow with its next record, and after the last one there is none. */
static void add_unreported_losses(struct sampler *sampler, struct notes *notes)
{
	struct event_reading owners = { 0 }, sum;
	bool has_ended_full = false; /* some ring, or all but, when it was last written to */
	uint64_t lost = 0;

	foreach (ring, sampler->rings) {
		add_reading(&owners, ring->fd);
		has_ended_full |= ring->full_head && ring->full_head == ring->control->data_head;
	}
	for (uint32_t event = 0; event < sampler->plan->events.count; event++) {
		read_event(sampler, event, &sum);
		lost += sum.lost;
	}
	if (lost > sampler->reported_losses)
		sampler_write_drops(sampler, 0, lost - sampler->reported_losses);
	else if (sampler->is_old_kernel && has_ended_full)
		sampler_write_loss(sampler, 0, 0);
	if (!owners.lost)
		return;
	sampler->execs.has_gap = true;
	notes_add(notes,
		  "The kernel lost some of its news of mappings and threads, so some code may "
		  "have no name or the wrong one.");
}

static int conclude(void *capture, struct notes *notes)
{
	struct sampler *sampler = capture;

	/* Children that live on are recorded no further. */
	foreach (ring, sampler->rings) {
		for (uint32_t event = 0; event < TARE_MAX_EVENTS; event++)
			if (ring->event_fds[event] >= 0)
				ring_kernel_disable(ring->event_fds[event]);
		ring_kernel_disable(ring->fd);
	}
	sampler_empty_rings(sampler, true);
	add_unreported_losses(sampler, notes);
	for (uint32_t i = 0; i < sampler->plan->events.count; i++)
		note_event(sampler, i, notes);
	if (sampler->request->wants_call_paths && !sampler->unwinder)
		notes_add(notes,
			  "Callers were found by frame pointers, so those of code built without "
			  "them are missing or wrong. Give -F or --stack-bytes to use its "
			  "unwind tables.");
	return sampler->lacks_memory ? fail_out_of_memory() : 0;
}

const struct capture_operations perf_capture = {
	.bytes = sizeof(struct sampler),
	.create = create,
	.watch = sampler_open,
	.drain = drain,
	.conclude = conclude,
	.read = read_totals,
	.destroy = sampler_close,
};

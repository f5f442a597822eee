#include "sampler.h"

#include "count/backends/stuck.h"
#include "launch/runs/result.h"
#include "os/os.h"

#include <stdio.h>

#define WAIT_MS 20
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND 1e9

/* The layout that read() gives. An old kernel leaves out the last. */
struct event_reading {
	uint64_t value;
	uint64_t enabled_ns;
	uint64_t running_ns;
	uint64_t lost;
};

static struct sampler *sampler_of(struct run *run)
{
	return (struct sampler *)run;
}

static void destroy(struct run *run)
{
	struct sampler *sampler = sampler_of(run);

	sampler_close(sampler);
	sampler_tasks_destroy(sampler);
	if (sampler->plain_run)
		perf_run.destroy(sampler->plain_run);
	unwinder_destroy(sampler->unwinder);
	capture_free_notes(&sampler->notes);
	free(sampler);
}

static int create(struct run **out, const struct capture_request *request,
		  struct recording_writer *writer)
{
	struct sampler *sampler = calloc(1, sizeof(*sampler));

	if (!sampler)
		return fail_out_of_memory();
	sampler->request = request;
	sampler->writer = writer;

	int error = sampler_tasks_create(sampler) ? sampler_probe(sampler) : fail_out_of_memory();
	if (!error)
		error = capture_create_native(&sampler->plain_run, request);
	if (error)
		destroy((struct run *)sampler);
	else
		*out = (struct run *)sampler;
	return error;
}

static int watch(struct run *run, pid_t child)
{
	int error = sampler_open(sampler_of(run), child);

	sampler_of(run)->start_ns = os_time_ns();
	return error;
}

static int execute(struct run *run, const char *path, char *const argv[], char *const envp[])
{
	return perf_run.execute(sampler_of(run)->plain_run, path, argv, envp);
}

static int64_t drain(struct run *run)
{
	struct sampler *sampler = sampler_of(run);
	bool can_wait = ring_kernel_wait(sampler->polled, sampler->ring_count, WAIT_MS);

	sampler_empty_rings(sampler, false);
	return can_wait ? 0 : WAIT_MS * NS_PER_MS;
}

/* Children that live on are recorded no further. */
static void finish(struct run *run, int wait_status, const struct rusage *usage)
{
	struct sampler *sampler = sampler_of(run);

	(void)wait_status, (void)usage;
	sampler->end_ns = os_time_ns();
	for (uint32_t i = 0; i < sampler->ring_count; i++) {
		for (uint32_t event = 0; event < TARE_MAX_EVENTS; event++)
			if (sampler->rings[i].event_fds[event] >= 0)
				ring_kernel_disable(sampler->rings[i].event_fds[event]);
		ring_kernel_disable(sampler->rings[i].fd);
	}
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
	for (uint32_t i = 0; i < sampler->ring_count; i++) {
		int fd = sampler->rings[i].event_fds[event];

		is_everywhere &= fd >= 0;
		if (fd >= 0 && !add_reading(sum, fd))
			return FLAW_READ_FAILED;
	}
	/* The copies are stopped one by one, so their times never quite agree. */
	if (!(sampler->request->plan->events.events[event].sources & (FROM_PMU | FROM_TRACER)) ||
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
	const struct event *event = &sampler->request->plan->events.events[index];
	struct event_reading sum;
	enum flaw flaw = read_event(sampler, index, &sum);

	run_result_begin(result, event);
	if (!flaw && !sum.enabled_ns) {
		run_result_refuse(result,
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

static void read_totals(struct run *run, struct event_result events[TARE_MAX_EVENTS])
{
	const struct sampler *sampler = sampler_of(run);

	for (uint32_t i = 0; i < sampler->request->plan->events.count; i++)
		read_total(sampler, i, &events[i]);
}

static void note_event(struct sampler *sampler, uint32_t index)
{
	const struct event *event = &sampler->request->plan->events.events[index];
	struct event_reading sum;
	struct text note = { 0 };

	if (event->id == EVENT_TIME) {
		text_printf(&note,
			    "The timer ticks only while a thread runs, so '%s' is CPU time, in ns. "
			    "By the "
			    "clock the program took %.3f s.",
			    event->name,
			    (double)(sampler->end_ns - sampler->start_ns) / NS_PER_SECOND);
		capture_add_note(&sampler->notes, &note);
	}
	if (sampler->events[index].leaves_out_kernel) {
		text_printf(&note,
			    "'%s' was not sampled inside the kernel: kernel.perf_event_paranoid is "
			    "above 1.",
			    event->name);
		capture_add_note(&sampler->notes, &note);
	}
	if (read_event(sampler, index, &sum) == FLAW_MULTIPLEXED) {
		text_printf(&note,
			    "'%s' had to share a counter, so its samples cover %.0f%% of the run.",
			    event->name, 100 * (double)sum.running_ns / (double)sum.enabled_ns);
		capture_add_note(&sampler->notes, &note);
	}
}

/* Whether a ring was all but full when it was last written to. */
static bool has_ring_that_ended_full(const struct sampler *sampler)
{
	for (const struct ring *ring = sampler->rings; ring < sampler->rings + sampler->ring_count;
	     ring++)
		if (ring->full_head && ring->full_head == ring->control->data_head)
			return true;
	return false;
}

/* A ring reports an overflow with its next record, and after the last one there is none. */
static void add_unreported_losses(struct sampler *sampler)
{
	struct event_reading owners = { 0 }, sum;
	struct text note = { 0 };
	uint64_t lost = 0;

	for (uint32_t i = 0; i < sampler->ring_count; i++)
		add_reading(&owners, sampler->rings[i].fd);
	for (uint32_t event = 0; event < sampler->request->plan->events.count; event++) {
		read_event(sampler, event, &sum);
		lost += sum.lost;
	}
	if (lost > sampler->reported_losses)
		sampler_write_drops(sampler, 0, lost - sampler->reported_losses);
	else if (sampler->is_old_kernel && has_ring_that_ended_full(sampler))
		sampler_write_loss(sampler, 0, 0);
	if (!owners.lost)
		return;
	sampler->execs.has_gap = true;
	text_add(&note,
		 "The kernel lost some of its news of mappings and threads, so some code may "
		 "have no name or the wrong one.");
	capture_add_note(&sampler->notes, &note);
}

static void note_call_paths(struct sampler *sampler)
{
	struct text note = { 0 };

	if (sampler->request->wants_call_paths && !sampler->unwinder)
		text_add(&note,
			 "Callers were found by frame pointers, so those of code built without "
			 "them are missing or wrong. Give -F or --stack-bytes to use its "
			 "unwind tables.");
	else if (!unwinder_find_fault(sampler->unwinder, &note))
		return;
	capture_add_note(&sampler->notes, &note);
}

static int conclude(struct run *run)
{
	struct sampler *sampler = sampler_of(run);

	sampler_empty_rings(sampler, true);
	add_unreported_losses(sampler);
	for (uint32_t i = 0; i < sampler->request->plan->events.count; i++)
		note_event(sampler, i);
	note_call_paths(sampler);
	return sampler->lacks_memory || sampler->notes.has_failed ? fail_out_of_memory() : 0;
}

static const char *note(struct run *run, uint32_t index)
{
	return capture_note_at(&sampler_of(run)->notes, index);
}

static const struct run_operations sampler_run = {
	.watch = watch,
	.execute = execute,
	.finish = finish,
	.read = read_totals,
	.note = note,
	.destroy = destroy,
};

const struct capture_operations perf_capture = { &sampler_run, create, drain, conclude };

/* What an event has counted, and its page. */
#include "perf_events.h"

#include <linux/perf_event.h>
#include <linux/resource.h>
#include <linux/time.h>

#define NS_PER_SECOND UINT64_C(1000000000)

static uint64_t read_clock(uint32_t clock)
{
	struct timespec now = { 0, 0 };

	KERNEL(__NR_clock_gettime, clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

void moment_begin(struct moment *moment, const struct soft_thread *thread)
{
	moment->thread = thread;
	moment->ns = read_clock(CLOCK_MONOTONIC);
	moment->record = SOFT_NO_RECORD;
}

/* Only the thread itself can ask, so for any other the event stands as it last did. */
static uint64_t read_kernel_event(const struct perf_event *event)
{
	struct rusage usage;

	if (KERNEL(__NR_gettid) != event->thread_id ||
	    KERNEL(__NR_getrusage, RUSAGE_THREAD, &usage))
		return event->base;
	switch (event->source) {
	case PERF_COUNT_SW_CPU_CLOCK:
	case PERF_COUNT_SW_TASK_CLOCK:
		return read_clock(CLOCK_THREAD_CPUTIME_ID);
	case PERF_COUNT_SW_PAGE_FAULTS:
		return (uint64_t)(usage.ru_minflt + usage.ru_majflt);
	case PERF_COUNT_SW_PAGE_FAULTS_MIN:
		return (uint64_t)usage.ru_minflt;
	case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
		return (uint64_t)usage.ru_majflt;
	case PERF_COUNT_SW_CONTEXT_SWITCHES:
		return (uint64_t)(usage.ru_nvcsw + usage.ru_nivcsw);
	default: /* the dummy event; and migrations, of which a virtual CPU has none */
		return 0;
	}
}

static uint64_t amount_of(struct moment *moment, const struct perf_event *event, uint32_t record)
{
	if (moment->record != record &&
	    !soft_board_task(moment->thread->board, record, &moment->task))
		return 0;
	moment->record = record;
	return event_amount(event->source, moment->task.counts);
}

/* Whether the record is the event's thread after an exec, or a descendant that inherits it. */
static bool is_heir(const struct machine *machine, const struct perf_event *event, uint32_t record)
{
	while (record >= event->first_heir && record < machine->member_count) {
		const struct member *member = &machine->members[record];

		if (!member->is_present || (!member->follows_maker && !event->is_inherited))
			return false;
		record = member->maker;
	}
	return record == event->record;
}

static uint64_t read_source(struct moment *moment, const struct perf_event *event)
{
	const struct machine *machine = machine_of(moment->thread);

	if (event->is_from_kernel)
		return read_kernel_event(event);

	uint64_t total = amount_of(moment, event, event->record);
	if (!event->is_inherited && !moment->task.has_exited)
		return total;
	for (uint32_t record = event->first_heir; record < machine->member_count; record++)
		if (is_heir(machine, event, record))
			total += amount_of(moment, event, record);
	return total;
}

struct perf_event *perf_leader_of(const struct soft_thread *thread, struct perf_event *event)
{
	struct perf_event *leader = &machine_of(thread)->events[event->leader];

	return leader->id == event->leader_id ? leader : event;
}

static void publish(const struct soft_thread *thread, const struct perf_event *event)
{
	volatile struct perf_event_mmap_page *page =
		(void *)machine_of(thread)->event_pages[perf_slot_of(thread, event)];
	bool is_on_counter = event->is_active && !event->is_elsewhere && !event->is_from_kernel;

	page->lock++;
	page->index = is_on_counter ? event->rdpmc_index + 1 : 0;
	page->offset = is_on_counter ? 0 : (int64_t)event->count;
	page->time_enabled = event->enabled_ns;
	page->time_running = event->is_elsewhere ? 0 : event->enabled_ns;
	page->pmc_width = PERF_COUNTER_BITS;
	page->size = offsetof(struct perf_event_mmap_page, size) + sizeof(uint64_t);
	page->cap_bit0_is_deprecated = true;
	page->cap_user_rdpmc = !event->is_from_kernel;
	page->lock++;
}

static void note_started(const struct soft_thread *thread, const struct perf_event *event)
{
	struct machine *machine = machine_of(thread);

	if (event->is_from_kernel) {
		machine_see(thread, VIRTUAL_SAW_KERNEL_EVENTS);
		return;
	}
	machine->header.log.events |= 1u << event->source;
	for (uint32_t record = event->record; record < machine->member_count; record++)
		if (record == event->record || is_heir(machine, event, record))
			machine->members[record].added_events |=
				events_to_simulate(1u << event->source);
}

void perf_settle(struct moment *moment, struct perf_event *event)
{
	bool was_active = event->is_active;

	event->is_active = event->is_enabled && perf_leader_of(moment->thread, event)->is_enabled;
	if (!was_active && !event->is_active)
		return;

	uint64_t total = read_source(moment, event);
	if (was_active) {
		event->count += event->is_elsewhere ? 0 : total - event->base;
		event->enabled_ns += moment->ns - event->since_ns;
	} else {
		note_started(moment->thread, event);
	}
	event->base = total;
	event->since_ns = moment->ns;
}

void perf_settle_group(struct moment *moment, struct perf_event *leader)
{
	struct machine *machine = machine_of(moment->thread);

	for (uint32_t slot = 0; slot < machine->event_count; slot++) {
		struct perf_event *event = &machine->events[slot];

		if (!event->id || perf_leader_of(moment->thread, event) != leader)
			continue;
		perf_settle(moment, event);
		publish(moment->thread, event);
	}
}

bool perf_read_by_index(const struct soft_thread *thread, uint32_t index, uint64_t *value)
{
	struct machine *machine = machine_of(thread);
	struct moment moment;

	moment.thread = thread;
	moment.record = SOFT_NO_RECORD;
	for (uint32_t slot = 0; slot < machine->event_count; slot++) {
		const struct perf_event *event = &machine->events[slot];

		if (!event->id || event->is_from_kernel || event->record != thread->record ||
		    event->rdpmc_index != index)
			continue;
		*value = event->count +
			 (event->is_active ? read_source(&moment, event) - event->base : 0);
		*value &= (UINT64_C(1) << PERF_COUNTER_BITS) - 1;
		return true;
	}
	return false;
}

void perf_follow_exec(const struct soft_thread *thread, uint32_t former_record)
{
	struct machine *machine = machine_of(thread);
	struct moment moment;

	for (uint32_t slot = 0; slot < machine->event_count; slot++) {
		struct perf_event *event = &machine->events[slot];

		if (!event->id || event->record != former_record)
			continue;
		event->mapped_at = 0;
		if (!event->enables_on_exec)
			continue;
		event->enables_on_exec = false;
		event->is_enabled = true;
		moment_begin(&moment, thread);
		perf_settle_group(&moment, perf_leader_of(thread, event));
	}
}

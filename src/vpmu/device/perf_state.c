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
static uint64_t read_kernel_event(const struct soft_thread *thread, const struct perf_event *event)
{
	struct rusage usage;

	if (KERNEL(__NR_gettid) != event->thread_id ||
	    KERNEL(__NR_getrusage, RUSAGE_THREAD, &usage)) {
		machine_see(thread, VIRTUAL_SAW_STALE_EVENT);
		return event->base;
	}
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

/*
 * Whether the heir's copy of the event was enabled by an exec that made a record from `first` on.
 * Each fork's copy waits for one exec, and starts in the state of the copy that it was made from.
 */
static bool is_woken(const struct machine *machine, const struct perf_event *event, uint32_t record,
		     uint32_t first)
{
	for (; record >= first; record = machine->members[record].maker) {
		uint32_t maker = machine->members[record].maker;

		if (machine->members[record].follows_maker &&
		    (maker == event->record || !machine->members[maker].follows_maker))
			return true;
	}
	return false;
}

/* `from` is EVERY_RECORD, or the first that an exec may have enabled the event in. */
static uint64_t read_source(struct moment *moment, const struct perf_event *event, uint32_t from)
{
	const struct machine *machine = machine_of(moment->thread);

	if (event->is_from_kernel)
		return read_kernel_event(moment->thread, event);

	uint64_t total = from == EVERY_RECORD ? amount_of(moment, event, event->record) : 0;
	if (!event->is_inherited && !moment->task.has_exited)
		return total;
	for (uint32_t record = event->first_heir; record < machine->member_count; record++)
		if (is_heir(machine, event, record) &&
		    (from == EVERY_RECORD || is_woken(machine, event, record, from)))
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
	page->time_running = event->running_ns;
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

static uint32_t enabled_from(const struct perf_event *event)
{
	if (event->is_enabled)
		return EVERY_RECORD;
	return event->is_inherited && event->enables_on_exec ? event->first_woken : NO_RECORDS;
}

static void add_news(const struct moment *moment, struct perf_event *event, uint64_t total)
{
	uint64_t ns = event->is_active || total != event->base ? moment->ns - event->since_ns : 0;

	event->enabled_ns += ns;
	if (event->is_elsewhere)
		return;
	event->count += total - event->base;
	event->running_ns += ns;
}

void perf_settle(struct moment *moment, struct perf_event *event)
{
	uint32_t own = enabled_from(event),
		 leaders = enabled_from(perf_leader_of(moment->thread, event));
	uint32_t former = event->counts_from, from = own > leaders ? own : leaders;
	uint64_t total = 0;

	if (former != NO_RECORDS) {
		total = read_source(moment, event, former);
		add_news(moment, event, total);
	} else if (from != NO_RECORDS) {
		note_started(moment->thread, event);
	}
	event->base =
		from == former || from == NO_RECORDS ? total : read_source(moment, event, from);
	event->counts_from = from;
	event->is_active = from == EVERY_RECORD;
	event->is_elsewhere = event->cpu != -1 &&
			      event->cpu != machine_of(moment->thread)->members[event->record].cpu;
	event->since_ns = moment->ns;
}

void perf_settle_group(struct moment *moment, struct perf_event *leader)
{
	for (struct perf_event *event = NULL; (event = perf_next(moment->thread, event));) {
		if (perf_leader_of(moment->thread, event) != leader)
			continue;
		perf_settle(moment, event);
		publish(moment->thread, event);
	}
}

void perf_set_enabled(const struct soft_thread *thread, struct perf_event *event, bool is_enabled)
{
	event->is_enabled = is_enabled;
	event->first_woken = machine_of(thread)->member_count;
}

void perf_follow_moves(const struct soft_thread *thread)
{
	struct moment moment;

	for (struct perf_event *event = NULL; (event = perf_next(thread, event));) {
		if (event->cpu == -1)
			continue;
		moment_begin(&moment, thread);
		perf_settle(&moment, event);
		publish(thread, event);
	}
}

bool perf_read_by_index(const struct soft_thread *thread, uint32_t index, uint64_t *value)
{
	struct moment moment;

	/* The time is not needed, and would cost a system call. */
	moment.thread = thread;
	moment.record = SOFT_NO_RECORD;
	for (struct perf_event *event = NULL; (event = perf_next(thread, event));) {
		if (event->is_from_kernel || event->record != thread->record ||
		    event->rdpmc_index != index)
			continue;
		*value = event->count +
			 (event->is_active ? read_source(&moment, event, EVERY_RECORD) - event->base
					   : 0);
		*value &= (UINT64_C(1) << PERF_COUNTER_BITS) - 1;
		return true;
	}
	return false;
}

void perf_follow_exec(const struct soft_thread *thread, uint32_t former_record)
{
	struct moment moment;

	for (struct perf_event *event = NULL; (event = perf_next(thread, event));) {
		if (event->record != former_record)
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

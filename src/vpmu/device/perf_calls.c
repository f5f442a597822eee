/* The system calls on an event that is open: read, ioctl, mmap and prctl. */
#include "perf_events.h"

#include <linux/perf_event.h>

#define FORMAT_LOST 0x10u /* newer than some of the headers that we build with */
#define MAX_GROUP_WORDS 1024u

/* This process's own; it spares every other munmap a search. */
static bool has_mapped;

struct reading {
	uint32_t count;
	uint64_t words[MAX_GROUP_WORDS];
};

static void put(struct reading *reading, uint64_t wanted, uint64_t word)
{
	if (wanted && reading->count < MAX_GROUP_WORDS)
		reading->words[reading->count] = word;
	reading->count += wanted != 0;
}

static void put_times(struct reading *reading, uint64_t format, const struct perf_event *event)
{
	put(reading, format & PERF_FORMAT_TOTAL_TIME_ENABLED, event->enabled_ns);
	put(reading, format & PERF_FORMAT_TOTAL_TIME_RUNNING, event->running_ns);
}

static void put_identity(struct reading *reading, uint64_t format, const struct perf_event *event)
{
	put(reading, format & PERF_FORMAT_ID, event->id);
	put(reading, format & FORMAT_LOST, 0);
}

/* The member that was opened next after `former`, or NULL. `own` is the caller's event. */
static struct perf_event *next_in_group(const struct soft_thread *thread, struct perf_event *own,
					const struct perf_event *leader,
					const struct perf_event *former)
{
	uint64_t former_id = former ? former->id : 0;

	for (;;) {
		struct perf_event *next = NULL;

		for (struct perf_event *event = NULL; (event = perf_next(thread, event));)
			if (event->id > former_id && (!next || event->id < next->id) &&
			    perf_leader_of(thread, event) == leader)
				next = event;
		if (!next || next == own ||
		    token_check_open(thread, call_argument(thread, 0), next))
			return next;
	}
}

/* A member whose leader has been closed stands alone. */
static struct perf_event *find_leader(const struct soft_thread *thread, struct perf_event *event)
{
	struct perf_event *leader = perf_leader_of(thread, event);

	return leader == event || token_check_open(thread, call_argument(thread, 0), leader)
		       ? leader
		       : event;
}

static void read_group(struct moment *moment, struct perf_event *event, struct reading *reading)
{
	struct perf_event *leader = find_leader(moment->thread, event);

	perf_settle(moment, leader);
	put(reading, true, 0);
	put_times(reading, event->read_format, leader);
	for (struct perf_event *member = NULL;
	     (member = next_in_group(moment->thread, event, leader, member));) {
		perf_settle(moment, member);
		put(reading, true, member->count);
		put_identity(reading, event->read_format, member);
		reading->words[0]++;
	}
}

int64_t perf_read(const struct soft_thread *thread, struct perf_event *event)
{
	struct reading reading;
	struct moment moment;

	reading.count = 0;
	machine_lock(thread);
	moment_begin(&moment, thread);
	if (event->read_format & PERF_FORMAT_GROUP) {
		read_group(&moment, event, &reading);
	} else {
		perf_settle(&moment, event);
		put(&reading, true, event->count);
		put_times(&reading, event->read_format, event);
		put_identity(&reading, event->read_format, event);
	}
	if (event->running_ns < event->enabled_ns)
		machine_see(thread, VIRTUAL_SAW_OTHER_CPU);
	machine_unlock(thread);

	size_t bytes = reading.count * sizeof(*reading.words);
	if (bytes > call_argument(thread, 2) || reading.count > MAX_GROUP_WORDS)
		return -ENOSPC;
	return user_write(call_argument(thread, 1), reading.words, bytes) ? (int64_t)bytes
									  : -EFAULT;
}

static void obey(const struct soft_thread *thread, struct perf_event *event, uint32_t command)
{
	if (command == PERF_EVENT_IOC_RESET)
		event->count = 0;
	else
		perf_set_enabled(thread, event, command == PERF_EVENT_IOC_ENABLE);
}

int64_t perf_control(const struct soft_thread *thread, struct perf_event *event)
{
	uint32_t command = (uint32_t)call_argument(thread, 1);
	struct moment moment;

	if (command == PERF_EVENT_IOC_ID)
		return user_write(call_argument(thread, 2), &event->id, sizeof(event->id))
			       ? 0
			       : -EFAULT;
	if (command != PERF_EVENT_IOC_ENABLE && command != PERF_EVENT_IOC_DISABLE &&
	    command != PERF_EVENT_IOC_RESET)
		return _IOC_TYPE(command) == _IOC_TYPE(PERF_EVENT_IOC_ID) ? -EINVAL : -ENOTTY;
	machine_lock(thread);
	moment_begin(&moment, thread);

	struct perf_event *leader = find_leader(thread, event);
	perf_settle_group(&moment, leader);
	obey(thread, event, command);
	for (struct perf_event *member = NULL;
	     call_argument(thread, 2) & PERF_IOC_FLAG_GROUP &&
	     (member = next_in_group(thread, event, leader, member));)
		obey(thread, member, command);
	perf_settle_group(&moment, leader);
	machine_unlock(thread);
	return 0;
}

void perf_enable_all(const struct soft_thread *thread, bool is_enabled)
{
	struct moment moment;

	machine_lock(thread);
	moment_begin(&moment, thread);
	for (struct perf_event *event = NULL; (event = perf_next(thread, event));) {
		if (event->record != thread->record)
			continue;
		perf_set_enabled(thread, event, is_enabled);
		perf_settle_group(&moment, perf_leader_of(thread, event));
	}
	machine_unlock(thread);
}

/* The first page is a second view of the event's own. Any ring of samples after it stays empty. */
int64_t perf_map(const struct soft_thread *thread, struct perf_event *event)
{
	uint64_t bytes = page_ceiling(call_argument(thread, 1));
	uint64_t ring_pages = bytes / PAGE_BYTES - 1;
	uint64_t flags = call_argument(thread, 3);

	if (!(flags & MAP_SHARED) || call_argument(thread, 5) || ring_pages & (ring_pages - 1))
		return -EINVAL;

	int64_t address =
		KERNEL(__NR_mmap, call_argument(thread, 0), bytes, call_argument(thread, 2),
		       MAP_PRIVATE | MAP_ANONYMOUS | (flags & MAP_FIXED), -1, 0);
	if (kernel_failed(address))
		return address;
	if (kernel_failed(KERNEL(__NR_mremap,
				 machine_of(thread)->event_pages[perf_slot_of(thread, event)], 0,
				 PAGE_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, address))) {
		KERNEL(__NR_munmap, address, bytes);
		return -ENOMEM;
	}
	KERNEL(__NR_mprotect, address, PAGE_BYTES, call_argument(thread, 2));
	KERNEL(__NR_madvise, address, bytes, MADV_DONTFORK);
	event->mapped_at = (uint64_t)address;
	has_mapped = true;
	return address;
}

void perf_note_unmap(const struct soft_thread *thread)
{
	for (struct perf_event *event = NULL; has_mapped && (event = perf_next(thread, event));)
		if (event->mapped_at - call_argument(thread, 0) < call_argument(thread, 1) &&
		    event->process_id == KERNEL(__NR_getpid))
			event->mapped_at = 0;
}

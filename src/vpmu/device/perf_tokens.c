/* Which descriptor is which event, and when an event's slot can be used again. */
#include "perf_events.h"

#include <asm/stat.h>
#include <linux/fcntl.h>
#include <linux/fs.h>

#define FIRST_COLLECTION 32u

static int64_t lock_byte(uint64_t fd, uint32_t command, uint32_t slot, struct flock *lock)
{
	zero_bytes(lock, sizeof(*lock));
	lock->l_type = F_WRLCK;
	lock->l_whence = SEEK_SET;
	lock->l_start = slot;
	lock->l_len = 1;
	return KERNEL(__NR_fcntl, fd, command, lock);
}

struct perf_event *token_event(const struct soft_thread *thread, uint64_t fd)
{
	struct machine *machine = machine_of(thread);
	struct stat status;

	if (!machine->event_count || KERNEL(__NR_fstat, fd, &status) ||
	    status.st_dev != machine->header.setup.folder_device ||
	    status.st_ino != machine->header.setup.token_inode)
		return NULL;

	uint64_t slot = (uint64_t)KERNEL(__NR_lseek, fd, 0, SEEK_CUR);
	return slot < machine->event_count && machine->events[slot].id ? &machine->events[slot]
								       : NULL;
}

bool token_check_open(const struct soft_thread *thread, uint64_t fd, struct perf_event *event)
{
	struct flock lock;

	if (event->id && !lock_byte(fd, F_OFD_GETLK, perf_slot_of(thread, event), &lock) &&
	    lock.l_type == F_UNLCK &&
	    (!event->mapped_at || KERNEL(__NR_kill, event->process_id, 0) == -ESRCH))
		event->id = 0;
	return event->id != 0;
}

/* Asking the kernel about every slot is slow, so it is done only as their number doubles. */
static void collect(const struct soft_thread *thread, uint64_t fd)
{
	struct machine *machine = machine_of(thread);
	uint32_t open_count = 0;

	for (uint32_t slot = 0; slot < machine->event_count; slot++)
		open_count += token_check_open(thread, fd, &machine->events[slot]);
	machine->collect_at = 2 * open_count + FIRST_COLLECTION;
}

static uint32_t first_free_slot(const struct machine *machine)
{
	uint32_t slot = 0;

	while (slot < MAX_PERF_EVENTS && machine->events[slot].id)
		slot++;
	return slot;
}

int64_t token_open(const struct soft_thread *thread, bool closes_on_exec, struct perf_event **event)
{
	struct machine *machine = machine_of(thread);
	int64_t fd =
		files_open(thread, VIRTUAL_TOKEN_PATH, O_WRONLY | (closes_on_exec ? O_CLOEXEC : 0));
	uint32_t slot = first_free_slot(machine);
	struct flock lock;

	if (fd < 0)
		return fd == -EMFILE || fd == -ENFILE ? fd : -EACCES;
	if (slot >= machine->collect_at || slot == MAX_PERF_EVENTS) {
		collect(thread, (uint64_t)fd);
		slot = first_free_slot(machine);
	}
	if (slot == MAX_PERF_EVENTS || lock_byte((uint64_t)fd, F_OFD_SETLK, slot, &lock)) {
		KERNEL(__NR_close, fd);
		return -ENOSPC;
	}
	KERNEL(__NR_lseek, fd, slot, SEEK_SET);
	*event = &machine->events[slot];
	zero_bytes(*event, sizeof(**event));
	if (slot >= machine->event_count)
		machine->event_count = slot + 1;
	return fd;
}

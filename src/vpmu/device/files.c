/* /dev/cpu/N/msr, and the files in which the kernel describes its PMU. */
#include "machine.h"

#include <asm/stat.h>
#include <linux/fcntl.h>
#include <linux/fs.h>

#define MAX_OWN_PATH_BYTES 128u
#define MSR_BYTES 8u
#define NO_CPU UINT32_MAX

/* The last two also hide a hybrid host's cpu_core and cpu_atom. */
static bool is_in_folder(const char *path)
{
	const char *rest = string_after(path, "/dev/cpu");

	return (rest && (!*rest || *rest == '/')) ||
	       string_equals(path, "/proc/sys/kernel/perf_event_paranoid") ||
	       string_equals(path, "/proc/sys/kernel/nmi_watchdog") ||
	       string_after(path, "/sys/bus/event_source/devices/cpu") ||
	       string_after(path, "/sys/devices/cpu");
}

static void place_in_folder(const struct soft_thread *thread, const char *path,
			    char out[VIRTUAL_FOLDER_BYTES + MAX_OWN_PATH_BYTES])
{
	string_append(string_append(out, machine_of(thread)->header.setup.folder), path);
}

int64_t files_open(const struct soft_thread *thread, const char *path, uint64_t flags)
{
	char own_path[VIRTUAL_FOLDER_BYTES + MAX_OWN_PATH_BYTES];

	place_in_folder(thread, path, own_path);
	return KERNEL(__NR_open, own_path, flags);
}

static uint32_t cpu_of_descriptor(const struct soft_thread *thread, uint64_t fd)
{
	const struct virtual_setup *setup = &machine_of(thread)->header.setup;
	struct stat status;

	if (KERNEL(__NR_fstat, fd, &status) || status.st_dev != setup->folder_device)
		return NO_CPU;
	for (uint32_t cpu = 0; cpu < setup->cpu_count; cpu++)
		if (setup->msr_inodes[cpu] == status.st_ino)
			return cpu;
	return NO_CPU;
}

/* A thread that is not pinned takes it for granted that it runs on the first CPU that it opens. */
static void notice_open(struct soft_thread *thread, int64_t fd)
{
	uint32_t cpu = fd < 0 ? NO_CPU : cpu_of_descriptor(thread, (uint64_t)fd);
	struct member *member = member_of(thread);

	if (cpu == NO_CPU)
		return;
	machine_lock(thread);
	machine_of(thread)->has_opened_msr = true;
	if (!member->has_chosen_cpu && cpu_is_allowed(cpu))
		member_move(thread, member, cpu);
	member->has_chosen_cpu = true;
	machine_unlock(thread);
}

bool files_redirect(struct soft_thread *thread, uint32_t path_argument, int64_t *result)
{
	const char *path = pointer_to(call_argument(thread, path_argument));
	uint64_t number = thread->cpu->gpr[SOFT_RAX];
	char own_path[VIRTUAL_FOLDER_BYTES + MAX_OWN_PATH_BYTES];
	uint64_t arguments[5];

	if (!user_can_read_string((uint64_t)path) || !is_in_folder(path) ||
	    string_length(path) >= MAX_OWN_PATH_BYTES)
		return false;
	place_in_folder(thread, path, own_path);
	for (uint32_t i = 0; i < ARRAY_COUNT(arguments); i++)
		arguments[i] = i == path_argument ? (uint64_t)own_path : call_argument(thread, i);
	*result = KERNEL(number, arguments[0], arguments[1], arguments[2], arguments[3],
			 arguments[4]);
	if (number == __NR_open || number == __NR_openat || number == __NR_openat2)
		notice_open(thread, *result);
	return true;
}

static int64_t transfer_one(struct soft_thread *thread, uint32_t cpu, uint32_t msr,
			    uint64_t address, bool is_write)
{
	uint64_t value;

	if (is_write)
		return !user_read(&value, address, MSR_BYTES)		? -EFAULT
		       : register_write(thread, cpu, msr, value, false) ? -EIO
									: 0;
	if (register_read(thread, cpu, msr, &value, false))
		return -EIO;
	return user_write(address, &value, MSR_BYTES) ? 0 : -EFAULT;
}

/* As in the kernel, a longer transfer repeats the same register, and the offset does not move. */
static int64_t transfer(struct soft_thread *thread, uint32_t cpu, uint32_t msr, bool is_write)
{
	uint64_t bytes = call_argument(thread, 2), done = 0;
	int64_t error = bytes % MSR_BYTES ? -EINVAL : 0;

	machine_lock(thread);
	while (done < bytes && !error) {
		error = transfer_one(thread, cpu, msr, call_argument(thread, 1) + done, is_write);
		done += error ? 0 : MSR_BYTES;
	}
	machine_unlock(thread);
	return done ? (int64_t)done : error;
}

bool files_access_msr(struct soft_thread *thread, int64_t *result)
{
	uint64_t number = thread->cpu->gpr[SOFT_RAX];
	uint64_t fd = call_argument(thread, 0);
	bool is_write = number == __NR_write || number == __NR_pwrite64;
	uint32_t cpu = machine_of(thread)->has_opened_msr ? cpu_of_descriptor(thread, fd) : NO_CPU;

	if (cpu == NO_CPU)
		return false;

	int64_t offset = number == __NR_read || number == __NR_write
				 ? KERNEL(__NR_lseek, fd, 0, SEEK_CUR)
				 : (int64_t)call_argument(thread, 3);
	if ((KERNEL(__NR_fcntl, fd, F_GETFL) & O_ACCMODE) == (is_write ? O_RDONLY : O_WRONLY))
		*result = -EBADF;
	else
		*result = offset < 0 ? -EINVAL : transfer(thread, cpu, (uint32_t)offset, is_write);
	return true;
}

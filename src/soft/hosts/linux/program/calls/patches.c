#include "patches.h"

#include "soft/hosts/linux/mappings.h"
#include "soft/hosts/linux/program/task.h"

#include <asm/stat.h>
#include <asm/statfs.h>
#include <linux/fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/ptrace.h>
#include <linux/stat.h>

static struct patch_news *news(void)
{
	return &space.board.header->patches;
}

void patches_start(void)
{
	space.code_map.files = &news()->files;
	space.patches_seen = __atomic_load_n(&news()->count, __ATOMIC_ACQUIRE);
}

static void announce(struct patch patch)
{
	uint32_t number = __atomic_fetch_add(&news()->count, 1, __ATOMIC_RELAXED);
	uint32_t place = number % PATCH_NOTICES;

	news()->notices[place] = patch;
	__atomic_store_n(&news()->serials[place], number + 1, __ATOMIC_RELEASE);
}

static void drop_file(struct task *task, uint64_t inode, bool has_view)
{
	if (code_map_forget_file(&space.code_map, inode, has_view))
		task_flush_all(task);
}

static void read_notice(struct task *task, uint32_t number)
{
	uint32_t place = number % PATCH_NOTICES;
	bool is_whole = __atomic_load_n(&news()->serials[place], __ATOMIC_ACQUIRE) == number + 1;
	struct patch patch = news()->notices[place];

	/* One that is half written, or already overwritten, could have been about anything. */
	if (!is_whole || __atomic_load_n(&news()->count, __ATOMIC_ACQUIRE) - number > PATCH_NOTICES)
		task_code_changed(task, 0, UINT64_MAX / 2);
	else if (patch.inode)
		drop_file(task, patch.inode, false);
	else
		task_code_changed(task, patch.start, patch.end);
}

static void read_news(struct task *task)
{
	uint32_t count = __atomic_load_n(&news()->count, __ATOMIC_ACQUIRE);
	uint32_t seen = __atomic_load_n(&space.patches_seen, __ATOMIC_RELAXED);

	if (seen == count)
		return;
	for (uint32_t left = count - seen > PATCH_NOTICES ? 1 : count - seen; left; left--)
		read_notice(task, seen++);
	__atomic_store_n(&space.patches_seen, count, __ATOMIC_RELAXED);
}

static void note_file(uint64_t inode)
{
	if (inode && code_files_take(&news()->files, inode))
		announce((struct patch){ .inode = inode });
}

static void note_addresses(uint64_t start, uint64_t bytes)
{
	announce((struct patch){ .start = start, .end = start + bytes });
}

static bool is_process_memory(uint64_t fd, const struct stat *status)
{
	struct statfs system;

	system.f_type = 0;
	if (!status->st_size && (status->st_mode & S_IRWXU) == (S_IRUSR | S_IWUSR))
		KERNEL(__NR_fstatfs, fd, &system);
	return system.f_type == PROC_SUPER_MAGIC;
}

static const struct known_descriptor *describe(struct task *task, uint32_t fd)
{
	struct known_descriptor *known = &task->descriptors[fd % KNOWN_DESCRIPTORS];
	uint64_t closings = __atomic_load_n(&space.closings, __ATOMIC_RELAXED) + 1;
	struct stat status;

	if (known->closings == closings && known->fd == fd)
		return known;
	status.st_mode = 0;
	status.st_ino = 0;
	KERNEL(__NR_fstat, fd, &status);
	known->closings = closings;
	known->fd = fd;
	known->inode = S_ISREG(status.st_mode) ? status.st_ino : 0;
	known->is_memory = known->inode && is_process_memory(fd, &status);
	return known;
}

/* `offset` is -1 for the descriptor's own. */
static void follow_write(struct task *task, uint64_t fd, int64_t offset, int64_t written)
{
	const struct known_descriptor *known = describe(task, (uint32_t)fd);

	if (!known->is_memory)
		note_file(known->inode);
	else if (offset != -1)
		note_addresses((uint64_t)offset, (uint64_t)written);
	else
		note_addresses((uint64_t)(KERNEL(__NR_lseek, fd, 0, SEEK_CUR) - written),
			       (uint64_t)written);
}

/* What is opened for writing may be written in ways that are not seen, such as by io_uring. */
static void follow_open(struct task *task, int64_t fd, uint64_t flags)
{
	if (!(flags & (O_ACCMODE | O_TRUNC)))
		return;
	/* The number's former owner may have been closed unseen, or by another thread just now. */
	task->descriptors[fd % KNOWN_DESCRIPTORS].closings = 0;
	note_file(describe(task, (uint32_t)fd)->inode);
}

static void follow_view(struct task *task)
{
	const struct soft_cpu *cpu = &task->engine.cpu;

	if (!mappings_gives_writable_view(cpu))
		return;

	uint64_t inode = describe(task, (uint32_t)cpu->gpr[SOFT_R8])->inode;
	if (!inode)
		return;
	/* For processes that have yet to run its code. A linker's output is still empty here. */
	if (mappings_is_of_image(cpu))
		file_filter_add(&news()->files.viewed, code_file_bit(inode));
	drop_file(task, inode, true);
	note_file(inode);
}

static void follow_success(struct task *task, int64_t result)
{
	const uint64_t *gpr = task->engine.cpu.gpr;

	switch (gpr[SOFT_RAX]) {
	case __NR_write:
	case __NR_writev:
	case __NR_sendfile:
	case __NR_ftruncate:
	case __NR_fallocate:
		follow_write(task, gpr[SOFT_RDI], -1, result);
		break;
	case __NR_pwrite64:
	case __NR_pwritev:
	case __NR_pwritev2:
		follow_write(task, gpr[SOFT_RDI], (int64_t)gpr[SOFT_R10], result);
		break;
	case __NR_splice:
	case __NR_copy_file_range:
		follow_write(task, gpr[SOFT_RDX], -1, result);
		break;
	case __NR_open:
		follow_open(task, result, gpr[SOFT_RSI]);
		break;
	case __NR_openat:
		follow_open(task, result, gpr[SOFT_RDX]);
		break;
	case __NR_creat:
		follow_open(task, result, O_TRUNC);
		break;
	case __NR_truncate:
		note_file(file_id_of(AT_FDCWD, pointer_to(gpr[SOFT_RDI])).inode);
		break;
	case __NR_mmap:
		follow_view(task);
		break;
	case __NR_ptrace:
		if (gpr[SOFT_RDI] == PTRACE_POKETEXT || gpr[SOFT_RDI] == PTRACE_POKEDATA)
			note_addresses(gpr[SOFT_RDX], sizeof(uint64_t));
		break;
	default:
		break;
	}
}

void patches_follow(struct task *task, int64_t result)
{
	uint64_t number = task->engine.cpu.gpr[SOFT_RAX];

	/* A close that fails has still closed. */
	if (number == __NR_close || number == __NR_close_range || number == __NR_dup2 ||
	    number == __NR_dup3)
		__atomic_fetch_add(&space.closings, 1, __ATOMIC_RELAXED);
	/* The program's own filter may forbid any call that the program does not make. */
	else if (!kernel_failed(result) && !task_record(task)->heritage.is_filtered)
		follow_success(task, result);
	read_news(task);
}

/* Keeps the launcher out of sight: by any path, a process's `exe` link leads to its program. */
#include "soft/hosts/linux/program/task.h"

#include <linux/fanotify.h>
#include <linux/inotify.h>
#include <linux/stat.h>

#define ACCESS_WRITE 2
/* Newer than the kernel headers that we build with. */
#define NR_FCHMODAT2 452
#define NR_SETXATTRAT 463
#define NR_GETXATTRAT 464
#define NR_LISTXATTRAT 465
#define NR_REMOVEXATTRAT 466

enum use {
	USE_NONE,
	USE_OPEN,
	USE_OPEN_HOW, /* the flags are the first word of a struct */
	USE_STAT,
	USE_STATX,
	USE_READLINK,
	USE_ACCESS,
	USE_PLAIN,
	USE_IF_FLAGGED, /* the flag asks to follow a link, where the others' forbids it */
};

/* Arguments are numbered from 1; 0 is none. */
struct path_call {
	uint8_t use;
	uint8_t folder;
	uint8_t path;
	uint8_t buffer;
	uint8_t flags;
	uint32_t link_flag;
};

static const struct path_call path_calls[] = {
	[__NR_open] = { USE_OPEN, 0, 1, 0, 2, O_NOFOLLOW },
	[__NR_openat] = { USE_OPEN, 1, 2, 0, 3, O_NOFOLLOW },
	[__NR_openat2] = { USE_OPEN_HOW, 1, 2, 0, 3, O_NOFOLLOW },
	[__NR_stat] = { USE_STAT, 0, 1, 2, 0, 0 },
	[__NR_fstat] = { USE_STAT, 1, 0, 2, 0, 0 },
	[__NR_newfstatat] = { USE_STAT, 1, 2, 3, 4, AT_SYMLINK_NOFOLLOW },
	[__NR_statx] = { USE_STATX, 1, 2, 5, 3, AT_SYMLINK_NOFOLLOW },
	[__NR_readlink] = { USE_READLINK, 0, 1, 2, 0, 0 },
	[__NR_readlinkat] = { USE_READLINK, 1, 2, 3, 0, 0 },
	[__NR_access] = { USE_ACCESS, 0, 1, 0, 0, 0 },
	[__NR_faccessat] = { USE_ACCESS, 1, 2, 0, 0, 0 },
	[__NR_faccessat2] = { USE_ACCESS, 1, 2, 0, 4, AT_SYMLINK_NOFOLLOW },
	[__NR_chmod] = { USE_PLAIN, 0, 1, 0, 0, 0 },
	[__NR_fchmodat] = { USE_PLAIN, 1, 2, 0, 0, 0 },
	[NR_FCHMODAT2] = { USE_PLAIN, 1, 2, 0, 4, AT_SYMLINK_NOFOLLOW },
	[__NR_chown] = { USE_PLAIN, 0, 1, 0, 0, 0 },
	[__NR_fchownat] = { USE_PLAIN, 1, 2, 0, 5, AT_SYMLINK_NOFOLLOW },
	[__NR_utime] = { USE_PLAIN, 0, 1, 0, 0, 0 },
	[__NR_utimes] = { USE_PLAIN, 0, 1, 0, 0, 0 },
	[__NR_futimesat] = { USE_PLAIN, 1, 2, 0, 0, 0 },
	[__NR_utimensat] = { USE_PLAIN, 1, 2, 0, 4, AT_SYMLINK_NOFOLLOW },
	[__NR_getxattr] = { USE_PLAIN, 0, 1, 0, 0, 0 },
	[__NR_setxattr] = { USE_PLAIN, 0, 1, 0, 0, 0 },
	[__NR_listxattr] = { USE_PLAIN, 0, 1, 0, 0, 0 },
	[__NR_removexattr] = { USE_PLAIN, 0, 1, 0, 0, 0 },
	[NR_GETXATTRAT] = { USE_PLAIN, 1, 2, 0, 3, AT_SYMLINK_NOFOLLOW },
	[NR_SETXATTRAT] = { USE_PLAIN, 1, 2, 0, 3, AT_SYMLINK_NOFOLLOW },
	[NR_LISTXATTRAT] = { USE_PLAIN, 1, 2, 0, 3, AT_SYMLINK_NOFOLLOW },
	[NR_REMOVEXATTRAT] = { USE_PLAIN, 1, 2, 0, 3, AT_SYMLINK_NOFOLLOW },
	[__NR_statfs] = { USE_PLAIN, 0, 1, 0, 0, 0 },
	[__NR_mount] = { USE_PLAIN, 0, 1, 0, 0, 0 },
	[__NR_open_tree] = { USE_PLAIN, 1, 2, 0, 3, AT_SYMLINK_NOFOLLOW },
	[__NR_inotify_add_watch] = { USE_PLAIN, 0, 2, 0, 3, IN_DONT_FOLLOW },
	[__NR_fanotify_mark] = { USE_PLAIN, 4, 5, 0, 2, FAN_MARK_DONT_FOLLOW },
	[__NR_linkat] = { USE_IF_FLAGGED, 1, 2, 0, 5, AT_SYMLINK_FOLLOW },
	[__NR_name_to_handle_at] = { USE_IF_FLAGGED, 1, 2, 0, 5, AT_SYMLINK_FOLLOW },
};

/* One such call, with its arguments read. */
struct request {
	struct task *task;
	const struct path_call *call;
	int folder;
	const char *path; /* "" if there is none, or it cannot be read */
	uint64_t flags;
};

static uint64_t *argument(const struct request *request, uint32_t number)
{
	static const uint8_t registers[] = { SOFT_RDI, SOFT_RSI, SOFT_RDX, SOFT_R10, SOFT_R8 };

	return &request->task->engine.cpu.gpr[registers[number - 1]];
}

static bool is_open(const struct request *request)
{
	return request->call->use == USE_OPEN || request->call->use == USE_OPEN_HOW;
}

static bool is_stat(const struct request *request)
{
	return request->call->use == USE_STAT || request->call->use == USE_STATX;
}

static bool is_named_exe(const char *path)
{
	return string_equals(string_last_part(path), "exe");
}

/* Of the file that a successful stat or statx has described. */
static struct soft_file_id id_in_status(const struct request *request)
{
	const struct stat *status = pointer_to(*argument(request, request->call->buffer));
	const struct statx *extended = (const struct statx *)status;

	if (request->call->use == USE_STAT)
		return (struct soft_file_id){ status->st_dev, status->st_ino };
	/* As the kernel packs a device's number for stat. */
	return (struct soft_file_id){ (extended->stx_dev_minor & 0xff) |
					      extended->stx_dev_major << 8 |
					      (extended->stx_dev_minor & ~0xffu) << 12,
				      extended->stx_ino };
}

/* If `fd`, which has just been described, is a copy of a running file, describes its original. */
static void disguise_copy(const struct request *request, int fd)
{
	struct stat *status = pointer_to(*argument(request, request->call->buffer));
	struct statx *extended = (struct statx *)status;
	char path[DESCRIPTOR_PATH_BYTES], name[SOFT_PATH_BYTES];
	struct file_origin origin;

	/* Every memfd is on one device, the board too. */
	if (id_in_status(request).device != space.board.header->plan.file.device)
		return;
	descriptor_path(path, fd);
	if (!read_link(AT_FDCWD, path, name) || !copy_name_undo(name, &origin))
		return;
	if (request->call->use == USE_STAT) {
		status->st_dev = origin.id.device;
		status->st_ino = origin.id.inode;
		status->st_uid = origin.user;
		status->st_gid = origin.group;
		return;
	}
	extended->stx_dev_major = origin.id.device >> 8 & 0xfff;
	extended->stx_dev_minor = (origin.id.device & 0xff) | (origin.id.device >> 12 & 0xfff00);
	extended->stx_ino = origin.id.inode;
	extended->stx_uid = origin.user;
	extended->stx_gid = origin.group;
}

static bool would_write(const struct request *request)
{
	return is_open(request) && !(request->flags & O_PATH) &&
	       request->flags & (O_ACCMODE | O_TRUNC);
}

static int64_t make_on_file(const struct request *request, struct exe_link *link)
{
	uint64_t *path = argument(request, request->call->path);
	int64_t result = exe_link_open(link, is_open(request));

	if (result)
		return result;
	if (would_write(request)) {
		result = KERNEL(__NR_access, link->path, ACCESS_WRITE);
		result = result ? result : -ETXTBSY;
	} else {
		*path = (uint64_t)link->path;
		result = syscall_pass_on(request->task);
		*path = (uint64_t)request->path;
	}
	if (!result && is_stat(request))
		disguise_copy(request, link->fd);
	kernel_close(link->fd);
	return result;
}

/* That the file exists, or does not, is as true of the launcher as of the program. */
static int64_t check_access(const struct request *request)
{
	int64_t result = syscall_pass_on(request->task);
	struct exe_link link;

	if (result == -ENOENT || syscall_was_put_off(result) ||
	    !(uint32_t)*argument(request, request->call->path + 1u) ||
	    !exe_link_find(&link, request->folder, request->path, true))
		return result;
	return make_on_file(request, &link);
}

/* For most paths, the result tells more cheaply than a second walk whether it is the launcher. */
static int64_t follow_path(const struct request *request)
{
	bool looks_first = is_named_exe(request->path);
	struct exe_link link;

	/* The program's own filter may forbid any call that the program does not make. */
	if (!looks_first && !is_stat(request) && task_record(request->task)->heritage.is_filtered)
		return syscall_pass_on(request->task);
	if (request->call->use == USE_ACCESS)
		return check_access(request);
	if (looks_first || !(is_open(request) || is_stat(request)))
		return exe_link_find(&link, request->folder, request->path, true)
			       ? make_on_file(request, &link)
			       : syscall_pass_on(request->task);

	int64_t result = syscall_pass_on(request->task);
	/* The launcher is no folder, and cannot be written while it runs. */
	if (result < 0 || would_write(request) ||
	    (is_open(request) && request->flags & O_DIRECTORY) ||
	    !file_ids_match(is_open(request) ? file_id_of((int)result, "") : id_in_status(request),
			    &space.board.header->plan.launcher) ||
	    !exe_link_find(&link, request->folder, request->path, true))
		return result;
	if (is_open(request))
		kernel_close(result);
	return make_on_file(request, &link);
}

static int64_t give_name(const struct request *request, const char *name)
{
	uint64_t buffer = *argument(request, request->call->buffer);
	size_t room = (uint32_t)*argument(request, request->call->buffer + 1u);
	size_t length = lesser(string_length(name), room);

	if (!(length >= 8 ? user_can_write(buffer, length) : user_can_read(buffer, length)))
		return -EFAULT;
	copy_bytes(pointer_to(buffer), name, length);
	return (int64_t)length;
}

/* Gives the name in `link` if the kernel's would be wrong. */
static bool find_other_name(const struct request *request, struct exe_link *link)
{
	const char *path = request->path;
	char opened[SOFT_PATH_BYTES];
	struct file_origin origin;

	/* The link itself may have been opened, with O_PATH. */
	if (!path[0]) {
		descriptor_path(link->path, request->folder);
		if (!read_link(AT_FDCWD, link->path, opened))
			return false;
		path = opened;
	}
	if (is_named_exe(path))
		return exe_link_find(link, request->folder, path, false);

	/* Or this may be the link of a descriptor for a copy. */
	char first = *string_last_part(path);
	return first >= '0' && first <= '9' && read_link(request->folder, path, link->name) &&
	       copy_name_undo(link->name, &origin);
}

static int64_t read_name(const struct request *request)
{
	struct exe_link link;

	return (int32_t)*argument(request, request->call->buffer + 1u) > 0 &&
			       find_other_name(request, &link)
		       ? give_name(request, link.name)
		       : syscall_pass_on(request->task);
}

static void read_arguments(struct request *request)
{
	const struct path_call *call = request->call;
	uint64_t path = call->path ? *argument(request, call->path) : 0;

	request->folder = call->folder ? (int)*argument(request, call->folder) : AT_FDCWD;
	request->path = path && user_can_read_string(path) ? pointer_to(path) : "";
	request->flags = call->flags ? *argument(request, call->flags) : 0;
	if (call->use == USE_OPEN_HOW &&
	    !user_read(&request->flags, request->flags, sizeof(request->flags)))
		request->flags = call->link_flag;
}

int64_t syscall_hide_launcher(struct task *task)
{
	uint64_t number = task->engine.cpu.gpr[SOFT_RAX];

	if (number >= ARRAY_COUNT(path_calls) || !path_calls[number].use)
		return syscall_pass_on(task);

	struct request request = { .task = task, .call = &path_calls[number] };
	read_arguments(&request);
	if (request.call->use == USE_READLINK)
		return read_name(&request);
	if (is_open(&request) && (string_equals(request.path, "/dev/urandom") ||
				  string_equals(request.path, "/dev/random")))
		board_see(&space.board, SOFT_SAW_RANDOM);

	bool is_flagged = request.flags & request.call->link_flag;
	if (request.path[0] && is_flagged == (request.call->use == USE_IF_FLAGGED))
		return follow_path(&request);

	int64_t result = syscall_pass_on(task);
	if (!result && is_stat(&request) && !request.path[0] &&
	    !task_record(task)->heritage.is_filtered)
		disguise_copy(&request, request.folder);
	return result;
}

#include "executable.h"

#include "soft/hosts/linux/program/identity/running_file.h"
#include "soft/hosts/linux/program/names.h"

#include <asm/stat.h>
#include <asm/statfs.h>
#include <linux/fcntl.h>
#include <linux/prctl.h>
#include <linux/stat.h>

#define ACCESS_EXECUTE 1
#define SET_USER_ID 04000u
#define SET_GROUP_ID 02010u /* only together with the group's right to execute */
#define MOUNTED_NOSUID 2

static size_t read_file(void *fd, void *to, size_t bytes, uint64_t offset)
{
	int64_t result = KERNEL(__NR_pread64, *(const int *)fd, to, bytes, offset);

	return result < 0 ? 0 : (size_t)result;
}

enum soft_verdict executable_read(struct image *image, int fd)
{
	struct stat status;

	status.st_size = 0;
	KERNEL(__NR_fstat, fd, &status);
	return image_parse(image, read_file, &fd, (uint64_t)status.st_size);
}

static void close_file(struct executable *executable)
{
	kernel_close(executable->fd);
	executable->fd = -1;
}

/* execve goes by the effective user, and only a new call, which a filter may forbid, can. */
static int check_permission(const char *path)
{
	int error = (int)KERNEL(__NR_access, path, ACCESS_EXECUTE);

	if (error != -EACCES || (KERNEL(__NR_getuid) == KERNEL(__NR_geteuid) &&
				 KERNEL(__NR_getgid) == KERNEL(__NR_getegid)))
		return error;
	return KERNEL(__NR_faccessat2, AT_FDCWD, path, ACCESS_EXECUTE, AT_EACCESS) ? error : 0;
}

static enum soft_verdict open_file(struct executable *executable, const char *path,
				   struct stat *status)
{
	status->st_mode = 0;
	executable->error = (int)KERNEL(__NR_stat, path, status);
	if (!executable->error && !S_ISREG(status->st_mode))
		executable->error = -EACCES;
	if (!executable->error)
		executable->error = check_permission(path);
	if (executable->error)
		return SOFT_CANNOT_EXECUTE;
	executable->fd = (int)KERNEL(__NR_open, path, O_RDONLY);
	if (executable->fd >= 0)
		return SOFT_LOADABLE;
	return executable->fd == -EMFILE || executable->fd == -ENFILE ? SOFT_NO_DESCRIPTOR
								      : SOFT_UNREADABLE;
}

/* A #! line too may name /proc/self/exe. The caller has dealt with the first path. */
static enum soft_verdict open_next(struct executable *executable, const char *path,
				   struct stat *status)
{
	struct exe_link link;

	if (!executable->script_count || !exe_link_find(&link, AT_FDCWD, path, true))
		return open_file(executable, path, status);
	executable->error = exe_link_open(&link, true);
	if (executable->error)
		return SOFT_CANNOT_EXECUTE;

	enum soft_verdict verdict = open_file(executable, link.path, status);
	kernel_close(link.fd);
	return verdict;
}

/* Each line of the map has a range's first id, its first id outside, and its length. */
static bool is_unmapped(const char *map_path, uint64_t id)
{
	char text[PAGE_BYTES];
	int64_t fd = KERNEL(__NR_open, map_path, O_RDONLY | O_CLOEXEC);
	uint64_t fields[3] = { 0, 0, 0 };
	uint32_t field = 0;

	if (fd < 0)
		return false;

	int64_t length = KERNEL(__NR_read, fd, text, sizeof(text));
	kernel_close(fd);
	for (int64_t i = 0; i < length; i++) {
		if (text[i] == '\n') {
			if (id - fields[0] < fields[2])
				return false;
			fields[0] = fields[1] = fields[2] = field = 0;
		} else if (text[i] != ' ') {
			fields[field] = 10 * fields[field] + (uint64_t)(text[i] - '0');
		} else if (i && text[i - 1] >= '0' && field < 2) {
			field++;
		}
	}
	/* The kernel gives whole lines, so a nearly full buffer may not be all. */
	return length >= 0 && length < (int64_t)sizeof(text) / 2;
}

static bool are_id_bits_ignored(int fd, const struct stat *status)
{
	struct statfs mount;

	mount.f_flags = 0;
	KERNEL(__NR_fstatfs, fd, &mount);
	return mount.f_flags & MOUNTED_NOSUID || KERNEL(__NR_prctl, PR_GET_NO_NEW_PRIVS) == 1 ||
	       is_unmapped("/proc/thread-self/uid_map", status->st_uid) ||
	       is_unmapped("/proc/thread-self/gid_map", status->st_gid);
}

/* Whether an exec would give privileges, which the launcher would not get. True if in doubt. */
static bool privilege_is_gained(int fd, const struct stat *status)
{
	bool names_another =
		(status->st_mode & SET_USER_ID && status->st_uid != KERNEL(__NR_geteuid)) ||
		((status->st_mode & SET_GROUP_ID) == SET_GROUP_ID &&
		 status->st_gid != KERNEL(__NR_getegid));

	return (names_another && !are_id_bits_ignored(fd, status)) ||
	       (KERNEL(__NR_fgetxattr, fd, "security.capability", 0, 0) > 0 &&
		KERNEL(__NR_geteuid));
}

static enum soft_verdict examine_dynamic_linker(struct executable *executable)
{
	int program_fd = executable->fd;
	struct stat status;

	executable->fd = -1;
	string_append(executable->interpreter, executable->image.interpreter);

	enum soft_verdict verdict = open_file(executable, executable->interpreter, &status);
	if (!verdict)
		verdict = executable_read(&executable->image, executable->fd);
	close_file(executable);
	executable->fd = program_fd;
	return verdict;
}

static enum soft_verdict examine(struct executable *executable, const char *path)
{
	enum soft_verdict verdict;
	struct stat status;

	while (!(verdict = open_next(executable, path, &status)) &&
	       executable->script_count < MAX_SCRIPTS) {
		struct script_line *line = &executable->scripts[executable->script_count];

		zero_bytes(line->text, sizeof(line->text));
		read_file(&executable->fd, line->text, SCRIPT_LINE_BYTES, 0);
		if (!script_line_parse(line))
			break;
		close_file(executable);
		executable->script_count++;
		path = line->interpreter;
		string_append(executable->interpreter, path);
	}
	if (!verdict)
		verdict = executable_read(&executable->image, executable->fd);
	if (!verdict && privilege_is_gained(executable->fd, &status))
		verdict = SOFT_PRIVILEGED;
	return !verdict && executable->image.interpreter[0] ? examine_dynamic_linker(executable)
							    : verdict;
}

enum soft_verdict executable_examine(struct executable *executable, const char *path)
{
	executable->fd = -1;
	executable->script_count = 0;
	executable->interpreter[0] = '\0';

	enum soft_verdict verdict = examine(executable, path);
	if (verdict)
		close_file(executable);
	return verdict;
}

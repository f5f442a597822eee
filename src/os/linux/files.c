/* Memory and files on Linux. */
#include "base/error.h"
#include "linux.h"
#include "os/os.h"
#include "os/write_signals.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define NEW_FILE (O_CREAT | O_EXCL | O_CLOEXEC)

/* The space is taken now, or a full disk would be a SIGBUS later. Gives 0 or an errno. */
static int take_space(int fd, size_t bytes)
{
	struct write_signals held;
	int cause;

	write_signals_hold(&held);
	do
		cause = posix_fallocate(fd, 0, (off_t)bytes);
	while (cause == EINTR);
	write_signals_release(&held);
	return cause;
}

void *os_map_file(size_t bytes, const char *directory, const char *name, bool *is_made)
{
	void *memory = MAP_FAILED;
	char path[PATH_MAX];

	*is_made = false;
	if (snprintf(path, sizeof(path), "%s/%s", directory, name) >= PATH_MAX)
		return NULL;

	int fd = open(path, O_RDWR | NEW_FILE, 0600);
	/* mknod needs no descriptor. */
	*is_made = fd >= 0 || !mknod(path, S_IFREG | 0600, 0);
	if (fd < 0)
		return NULL;
	if (!take_space(fd, bytes))
		memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	while (memory == MAP_FAILED && ftruncate(fd, 0) && errno == EINTR)
		continue;
	close(fd);
	return memory == MAP_FAILED ? NULL : memory;
}

void *os_map(size_t bytes)
{
	void *memory =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

void os_unmap(void *memory, size_t bytes)
{
	munmap(memory, bytes);
}

static const char *remedy_for(int cause)
{
	switch (cause) {
	case ENOSPC:
	case EDQUOT:
		return "make room, or choose another path";
	case EFBIG:
		return "raise the limit with 'ulimit -f'";
	case EMFILE:
		return "raise the limit with 'ulimit -n'";
	case EPIPE:
		return "keep the reader running, or write to a file";
	case ENOENT:
		return "make its folder, or choose another path";
	default:
		return "choose another path, or fix that";
	}
}

static int fail_to_write(const char *path, int cause)
{
	return fail(TARE_EIO, "cannot write '%s': %s; %s", path, strerror(cause),
		    remedy_for(cause));
}

/* Gives 0 or an errno. */
static int write_all(int fd, const char *data, size_t bytes)
{
	struct write_signals held;
	int cause = 0;

	write_signals_hold(&held);
	while (bytes && !cause) {
		ssize_t written = write(fd, data, bytes);

		if (written >= 0) {
			data += written;
			bytes -= (size_t)written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			cause = errno;
		}
	}
	write_signals_release(&held);
	return cause;
}

/* The same, and it closes the file either way. */
static int write_and_close(int fd, const char *data, size_t bytes, bool syncs)
{
	int cause = write_all(fd, data, bytes);

	if (!cause && syncs && fsync(fd) && errno != EINVAL)
		cause = errno;
	return close(fd) && !cause ? errno : cause;
}

int linux_descriptor_named(const char *path)
{
	static const char *const folders[] = { "/dev/fd/", "/proc/self/fd/" };

	for (size_t i = 0; i < ARRAY_COUNT(folders); i++) {
		if (strncmp(path, folders[i], strlen(folders[i])) != 0)
			continue;

		const char *digits = path + strlen(folders[i]);
		size_t length = strspn(digits, "0123456789");
		if (length && length < 10 && !digits[length])
			return (int)strtol(digits, NULL, 10);
	}
	if (!strcmp(path, "/dev/stdout"))
		return STDOUT_FILENO;
	return strcmp(path, "/dev/stderr") ? -1 : STDERR_FILENO;
}

bool linux_is_stream(const char *path)
{
	struct stat status;

	return !strncmp(path, "/dev/std", 8) || !strncmp(path, "/dev/fd/", 8) ||
	       !strncmp(path, "/proc/", 6) || (!stat(path, &status) && !S_ISREG(status.st_mode));
}

int linux_open_stream(const char *path)
{
	if (linux_descriptor_named(path) >= 0)
		return fcntl(linux_descriptor_named(path), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	/* Opening a named pipe waits for its reader. */
	return open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
}

/* The file that a symbolic link leads to, and the folder that it is in. Gives 0 or an errno. */
static int locate(const char *path, char target[PATH_MAX], char folder[PATH_MAX])
{
	char copy[PATH_MAX];

	if (!realpath(path, target) && snprintf(target, PATH_MAX, "%s", path) >= PATH_MAX)
		return ENAMETOOLONG;
	if (!target[0] || target[strlen(target) - 1] == '/')
		return target[0] ? EISDIR : ENOENT;
	memcpy(copy, target, strlen(target) + 1);
	snprintf(folder, PATH_MAX, "%s", dirname(copy));
	return 0;
}

static int replace_regular_file(const char *path, const void *data, size_t bytes)
{
	char target[PATH_MAX], folder[PATH_MAX], temporary[PATH_MAX + 64];
	struct stat former;
	int cause = locate(path, target, folder);

	if (cause)
		return cause;
	snprintf(temporary, sizeof(temporary), "%s/.tare-%d-%llx", folder, gettid(),
		 (unsigned long long)os_time_ns());

	int fd = open(temporary, O_WRONLY | NEW_FILE, 0666);
	if (fd < 0)
		return errno;
	if (!stat(target, &former))
		fchmod(fd, former.st_mode & 0777);
	cause = write_and_close(fd, data, bytes, true);
	if (!cause && rename(temporary, target))
		cause = errno;
	if (cause)
		unlink(temporary);
	return cause;
}

int os_replace_file(const char *path, const void *data, size_t bytes)
{
	int cause;

	if (linux_descriptor_named(path) >= 0) {
		cause = write_all(linux_descriptor_named(path), data, bytes);
	} else if (linux_is_stream(path)) {
		int fd = (int)TEMP_FAILURE_RETRY(linux_open_stream(path));

		cause = fd < 0 ? errno : write_and_close(fd, data, bytes, false);
	} else {
		cause = replace_regular_file(path, data, bytes);
	}
	return cause ? fail_to_write(path, cause) : 0;
}

bool os_has_file(const char *path)
{
	return !linux_is_stream(path) && !access(path, F_OK);
}

void os_discard_file(const char *path)
{
	char target[PATH_MAX];

	if (os_has_file(path) && realpath(path, target) && unlink(target))
		(void)!truncate(target, 0);
}

static bool is_open_for_writing(int fd)
{
	int flags = fcntl(fd, F_GETFL);

	return flags >= 0 && (flags & O_ACCMODE) != O_RDONLY;
}

int os_check_replaceable(const char *path)
{
	char target[PATH_MAX], folder[PATH_MAX];
	struct stat status;
	int cause = 0;

	if (!stat(path, &status) && S_ISDIR(status.st_mode))
		cause = EISDIR;
	else if (linux_descriptor_named(path) >= 0)
		cause = is_open_for_writing(linux_descriptor_named(path)) ? 0 : EBADF;
	else if (linux_is_stream(path))
		cause = access(path, W_OK) ? errno : 0;
	else if (!(cause = locate(path, target, folder)) && access(folder, W_OK | X_OK))
		cause = errno;
	return cause ? fail_to_write(path, cause) : 0;
}

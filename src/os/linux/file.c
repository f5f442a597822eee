#include "os/file_steps.h"
#include "os/write_signals.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

int os_file_fail(const struct os_file *file, int cause)
{
	bool is_full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;

	return fail(TARE_EIO, "cannot write '%s': %s; %s", file->path, strerror(cause),
		    is_full && file->remedy_if_full ? file->remedy_if_full : remedy_for(cause));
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

/* Renaming over /dev/stdout, or over the file behind it, would not reach whoever has it open. */
static bool is_stream(const char *path)
{
	struct stat status;

	return !strncmp(path, "/dev/std", 8) || !strncmp(path, "/dev/fd/", 8) ||
	       !strncmp(path, "/proc/", 6) || (!stat(path, &status) && !S_ISREG(status.st_mode));
}

const char *file_name_of(const char *path)
{
	return basename(path);
}

int file_locate(struct os_file *file)
{
	const char *path = file->path;
	char found[PATH_MAX];
	struct stat former;

	if (is_stream(path))
		return 0;
	if (!*file_name_of(path))
		return *path ? EISDIR : ENOENT;
	/* A name that is too long shows here, and not only when the work is done. */
	if (!stat(path, &former))
		file->has_former = former.st_size;
	else if (errno == ENAMETOOLONG)
		return errno;
	if (realpath(path, found))
		path = found;
	/* A program that records itself may change its directory. */
	else if (file->is_gradual && *path != '/' && getcwd(found, sizeof(found)))
		text_printf(&file->target, "%s/", found);
	text_add(&file->target, path);
	return 0;
}

/*
 * Opening a descriptor's name would fail for a socket or another user's pipe, and would not move on
 * in a file that others write too. Opening a named pipe waits for its reader.
 */
int file_open_stream(struct os_file *file)
{
	int named = linux_descriptor_named(file->path);

	file->is_borrowed = named >= 0 && !file->is_gradual;
	if (named >= 0)
		file->handle = file->is_borrowed ? named
						 : fcntl(named, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	else
		do
			file->handle = open(file->path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
		while (file->handle < 0 && errno == EINTR && !file->is_gradual);
	return file->handle < 0 ? errno : 0;
}

int file_create_temporary(struct os_file *file)
{
	struct stat former;

	file->handle = open(file->temporary.data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (file->handle < 0)
		return errno;
	if (!stat(file->target.data, &former))
		fchmod((int)file->handle, former.st_mode & 0777);
	return 0;
}

int linux_write(int fd, const char *data, size_t bytes, uint64_t *total)
{
	while (bytes) {
		ssize_t written = write(fd, data, bytes);

		if (written >= 0) {
			data += written;
			bytes -= (size_t)written;
			*total += (size_t)written;
		} else if (errno == EAGAIN) {
			/* Another program may share the stream, and have left it non-blocking. */
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			return errno;
		}
	}
	return 0;
}

int file_write(struct os_file *file, const char *data, size_t bytes)
{
	struct write_signals held;

	write_signals_hold(&held);

	int cause = linux_write((int)file->handle, data, bytes, &file->bytes);
	write_signals_release(&held);
	return cause;
}

int file_sync(const struct os_file *file)
{
	return fsync((int)file->handle) && errno != EINVAL ? errno : 0;
}

int file_close(const struct os_file *file)
{
	return close((int)file->handle) && errno != EINTR ? errno : 0;
}

int file_move_over_target(const struct os_file *file)
{
	return rename(file->temporary.data, file->target.data) ? errno : 0;
}

void file_remove(const char *path)
{
	unlink(path);
}

bool os_has_file(const char *path)
{
	return !is_stream(path) && !access(path, F_OK);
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
	struct os_file file = { .path = (char *)path };
	struct stat status;
	int cause = !stat(path, &status) && S_ISDIR(status.st_mode) ? EISDIR : file_locate(&file);
	char *target = file.target.data;

	if (target) {
		target[file_name_of(target) - target] = '\0';
		cause = access(*target ? target : ".", W_OK | X_OK) ? errno : 0;
	} else if (file.target.has_failed) {
		return fail_out_of_memory();
	} else if (!cause && linux_descriptor_named(path) >= 0) {
		cause = is_open_for_writing(linux_descriptor_named(path)) ? 0 : EBADF;
	} else if (!cause && access(path, W_OK)) {
		cause = errno;
	}
	text_free(&file.target);
	return cause ? os_file_fail(&file, cause) : 0;
}

#include "file.h"

#include "base/array.h"
#include "os/linux/linux.h"
#include "os/os.h"
#include "recording/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int fail_to_store(const struct recording_file *file)
{
	bool is_full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;

	return fail(TARE_EIO, "cannot write '%s': %s; %s%s", file->path, strerror(errno),
		    is_full ? "make room, or record less" : "choose another path, or fix that",
		    file->has_former ? ". The earlier file is kept" : "");
}

static int write_all(struct recording_file *file, const void *data, size_t bytes)
{
	for (const char *next = data; bytes;) {
		ssize_t written = write(file->fd, next, bytes);

		if (written >= 0) {
			next += written;
			bytes -= (size_t)written;
			file->bytes += (size_t)written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = file->fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			return fail_to_store(file);
		}
	}
	return 0;
}

/* The name is absolute, since a program that records itself may change its directory. */
static int find_target(struct recording_file *file)
{
	char *resolved = realpath(file->path, NULL);
	char *directory = resolved || file->path[0] == '/' ? NULL : getcwd(NULL, 0);

	text_printf(&file->target, "%s%s%s", directory ? directory : "", directory ? "/" : "",
		    resolved ? resolved : file->path);
	free(resolved);
	free(directory);
	return file->target.has_failed ? fail_out_of_memory() : 0;
}

/* It takes the name, and keeps it only if the file is now its own. */
static void create_temporary(struct recording_file *file, struct text name)
{
	errno = ENOMEM;
	if (!name.has_failed)
		file->fd = open(name.data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (file->fd >= 0)
		file->temporary = name;
	else
		text_free(&name);
}

static int open_beside(struct recording_file *file)
{
	const char *target = file->target.data, *slash = strrchr(target, '/');
	struct text usual = { 0 }, unique = { 0 };
	struct stat former;

	/* A name that is too long shows here, and not only when the program has begun. */
	bool exists = !stat(target, &former);
	if (!exists && errno != ENOENT)
		return fail_to_store(file);
	text_printf(&usual, "%s" RECORDING_PARTIAL_ENDING, target);
	create_temporary(file, usual);
	if (file->fd < 0) {
		text_printf(&unique, "%.*stare-%d-%llx" RECORDING_PARTIAL_ENDING,
			    slash ? (int)(slash + 1 - target) : 0, target, gettid(),
			    (unsigned long long)os_time_ns());
		create_temporary(file, unique);
	}
	if (file->fd < 0)
		return fail_to_store(file);
	if (exists)
		fchmod(file->fd, former.st_mode & 0777);
	file->has_former = exists && former.st_size;
	return 0;
}

int recording_file_open(struct recording_file *file, const char *path)
{
	*file = (struct recording_file){ .fd = -1, .path = strdup(path) };

	int error = file->path ? os_check_replaceable(path) : fail_out_of_memory();
	if (error)
		return error;
	if (!linux_is_stream(path))
		return find_target(file) ? TARE_ENOMEM : open_beside(file);
	file->fd = linux_open_stream(path);
	return file->fd < 0 ? fail_to_store(file) : 0;
}

int recording_file_create(struct recording_file *file, const char *path)
{
	struct file_header header = { .version = RECORDING_VERSION };
	int error = recording_file_open(file, path);

	if (!error)
		error = chunk_load_zstd();
	if (error)
		return error;
	if (isatty(file->fd))
		return fail(TARE_EINVAL,
			    "'%s' is a terminal, and a recording is not text; name a file", path);
	memcpy(header.magic, FILE_MAGIC, sizeof(header.magic));
	file->checksum = header.checksum = file_header_checksum(&header);
	return write_all(file, &header, sizeof(header));
}

int recording_file_add_chunk(struct recording_file *file, const void *records, size_t bytes)
{
	struct chunk_header header = { .kind = CHUNK_RECORDS, .plain_bytes = (uint32_t)bytes };

	if (!array_reach(&file->stored, &file->stored_capacity, sizeof(header) + bytes, 1))
		return fail_out_of_memory();

	uint8_t *stored = file->stored + sizeof(header);
	header.stored_bytes = (uint32_t)chunk_compress(&file->coder, stored, records, bytes);
	if (header.stored_bytes) {
		header.compression = CHUNK_ZSTD;
	} else {
		header.stored_bytes = header.plain_bytes;
		memcpy(stored, records, bytes);
	}
	header.stored_checksum = chunk_checksum(0, stored, header.stored_bytes);
	file->checksum = header.checksum = chunk_header_checksum(&header, file->checksum);
	memcpy(file->stored, &header, sizeof(header));

	int error = write_all(file, file->stored, sizeof(header) + header.stored_bytes);
	file->chunk_count += !error;
	return error;
}

int recording_file_publish(struct recording_file *file)
{
	int error = 0;

	if (file->temporary.data && rename(file->temporary.data, file->target.data))
		error = fail(TARE_EIO, "cannot replace '%s': %s; the recording is left in '%s'",
			     file->path, strerror(errno), file->temporary.data);
	text_free(&file->temporary);
	return error;
}

int recording_file_close(struct recording_file *file)
{
	int fd = file->fd;

	file->fd = -1;
	/* A network file system may tell only now that it is full. */
	return close(fd) && errno != EINTR ? fail_to_store(file) : 0;
}

void recording_file_free(struct recording_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	if (file->temporary.length)
		unlink(file->temporary.data);
	text_free(&file->temporary);
	text_free(&file->target);
	chunk_coder_free(&file->coder);
	free(file->stored);
	free(file->path);
}

#include "recording_file.h"

#include "array.h"
#include "os.h"
#include "recording.h"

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

	return fail(TARE_EIO, "cannot write '%s': %s; %s", file->path, strerror(errno),
		    is_full ? "make room, or record less" : "choose another path, or fix that");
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

/* Renaming over /dev/stdout, or over the file behind it, would not reach whoever has it open. */
static bool is_written_in_place(const char *path)
{
	static const char *const prefixes[] = { "/dev/std", "/dev/fd/", "/proc/" };
	struct stat status;

	for (size_t i = 0; i < ARRAY_COUNT(prefixes); i++)
		if (!strncmp(path, prefixes[i], strlen(prefixes[i])))
			return true;
	return !stat(path, &status) && !S_ISREG(status.st_mode);
}

/* The names are absolute, since a program that records itself may change its directory. */
static int open_beside(struct recording_file *file)
{
	char *resolved = realpath(file->path, NULL);
	char *directory = resolved || file->path[0] == '/' ? NULL : getcwd(NULL, 0);
	struct stat former;

	text_printf(&file->target, "%s%s%s", directory ? directory : "", directory ? "/" : "",
		    resolved ? resolved : file->path);
	free(resolved);
	free(directory);
	if (file->target.has_failed)
		return fail_out_of_memory();

	const char *slash = strrchr(file->target.data, '/');
	text_printf(&file->temporary, "%.*stare-%d-%llx.partial",
		    slash ? (int)(slash + 1 - file->target.data) : 0, file->target.data, gettid(),
		    (unsigned long long)os_time_ns());
	if (file->temporary.has_failed)
		return fail_out_of_memory();
	/* A name that is too long shows here, and not only when the program has begun. */
	bool exists = !stat(file->target.data, &former);
	if (exists || errno == ENOENT)
		file->fd =
			open(file->temporary.data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (file->fd < 0) {
		int error = fail_to_store(file);

		text_free(&file->temporary);
		return error;
	}
	if (exists)
		fchmod(file->fd, former.st_mode & 0777);
	return 0;
}

int recording_file_open(struct recording_file *file, const char *path)
{
	*file = (struct recording_file){ .fd = -1, .path = strdup(path) };

	int error = file->path ? os_check_replaceable(path) : fail_out_of_memory();
	if (error || !is_written_in_place(path))
		return error ? error : open_beside(file);
	file->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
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
	if (file->temporary.length && !file->temporary.has_failed)
		unlink(file->temporary.data);
	text_free(&file->temporary);
	text_free(&file->target);
	chunk_coder_free(&file->coder);
	free(file->stored);
	free(file->path);
}

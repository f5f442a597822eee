#include "file.h"

#include "base/array.h"
#include "os/file.h"
#include "recording/recording.h"

#include <unistd.h>

static int reassure(const struct recording_file *file, int error)
{
	if (!error || !file->out.has_former)
		return error;
	return fail(error, "%s. The earlier file is kept", tare_last_error());
}

int recording_file_create(struct recording_file *file, const char *path)
{
	struct file_header header = { .version = RECORDING_VERSION };
	int error = os_check_replaceable(path);

	*file = (struct recording_file){ .out.handle = OS_NO_HANDLE };
	if (!error)
		error = os_file_open(&file->out, path, true);
	if (!error)
		error = chunk_load_libraries();
	if (error)
		return error;
	if (isatty((int)file->out.handle))
		return fail(TARE_EINVAL,
			    "'%s' is a terminal, and a recording is not text; name a file", path);
	file->out.remedy_if_full = "make room, or record less";
	memcpy(header.magic, FILE_MAGIC, sizeof(header.magic));
	file->checksum = header.checksum = file_header_checksum(&header);
	return reassure(file, os_file_write(&file->out, &header, sizeof(header)));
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

	int error = os_file_write(&file->out, file->stored, sizeof(header) + header.stored_bytes);
	file->chunk_count += !error;
	return reassure(file, error);
}

int recording_file_close(struct recording_file *file)
{
	return reassure(file, os_file_close(&file->out));
}

void recording_file_free(struct recording_file *file)
{
	os_file_free(&file->out);
	chunk_coder_free(&file->coder);
	free(file->stored);
}

#include "input.h"

#include "base/error.h"
#include "os/linux/temporary_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int input_fail_to_read(const struct input *input, int cause)
{
	return fail(TARE_EIO,
		    "cannot read '%s': %s; give a file from 'tare record' or 'tare trace'",
		    input->name, strerror(cause));
}

static int copy_rest(struct input *input, FILE *from, const char *head, size_t bytes)
{
	const char *folder = temporary_folder_parent();
	char path[PATH_MAX], block[1 << 16];

	snprintf(path, sizeof(path), "%s/tare-XXXXXX", folder);

	int fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0 && (unlink(path) || !(input->copy = fdopen(fd, "w"))))
		close(fd);
	if (input->copy) {
		snprintf(input->copy_path, sizeof(input->copy_path), "/proc/self/fd/%d", fd);
		fwrite(head, 1, bytes, input->copy);
		while (!ferror(input->copy) && (bytes = fread(block, 1, sizeof(block), from)))
			fwrite(block, 1, bytes, input->copy);
	}
	if (!input->copy || fflush(input->copy) || ferror(input->copy))
		return fail(TARE_EIO,
			    "cannot keep a copy of '%s' in %s: %s; set TMPDIR, or give a file",
			    input->name, folder, strerror(errno));
	return ferror(from) ? input_fail_to_read(input, errno) : 0;
}

int input_open(struct input *input, const char *name, bool is_said_to_be_bts)
{
	FILE *file = strcmp(name, "-") != 0 ? fopen(name, "re") : stdin;
	char head[INPUT_HEAD_BYTES] = { 0 };
	struct stat status;

	*input = (struct input){ .name = name, .is_said_to_be_bts = is_said_to_be_bts };
	if (!file)
		return input_fail_to_read(input, errno);

	size_t bytes = fread(head, 1, sizeof(head), file);
	int error = ferror(file) ? input_fail_to_read(input, errno)
				 : input_identify(input, head, bytes);
	if (!error && (file == stdin || fstat(fileno(file), &status) || !S_ISREG(status.st_mode)))
		error = copy_rest(input, file, head, bytes);
	if (file != stdin)
		fclose(file);
	return error;
}

void input_close(struct input *input)
{
	if (input->copy)
		fclose(input->copy);
}

const char *input_path(const struct input *input)
{
	return input->copy ? input->copy_path : input->name;
}

static int read_batch(struct bts_reader *reader)
{
	struct bts_record records[BTS_BATCH];
	size_t bytes = fread(records, 1, sizeof(records), reader->file);
	int count = 0;

	if (ferror(reader->file))
		return input_fail_to_read(reader->input, errno);
	reader->stray_bytes += bytes % sizeof(*records);
	for (size_t i = 0; i < bytes / sizeof(*records); i++, reader->offset += sizeof(*records)) {
		const struct bts_record *record = &records[i];

		if (!bts_has_addresses(record))
			return fail(TARE_EINVAL,
				    "'%s' is not a recording, nor raw BTS records: the one at byte "
				    "%" PRIu64 " holds no addresses; the file may be damaged",
				    reader->input->name, reader->offset);
		/* The part of a buffer that the CPU never reached. */
		if (!record->from && !record->to)
			continue;
		/* Some CPUs never set the flag, so its absence says nothing. */
		reader->branches[count] = (struct recording_branch){
			record->from, record->to,
			.flags = record->flags & BTS_PREDICTED ? BRANCH_PREDICTED : 0
		};
		records[count++] = *record;
	}
	if (count && !reader->has_given_any &&
	    bts_check_first(reader->input, records, (size_t)count))
		return TARE_EINVAL;
	return count;
}

int bts_read(struct bts_reader *reader)
{
	int count = 0;

	while (!count && !feof(reader->file))
		count = read_batch(reader);
	if (!count && !reader->has_given_any)
		return fail(TARE_EINVAL,
			    "'%s' is not a recording: it holds only zeros; record it again",
			    reader->input->name);
	reader->has_given_any = true;
	return count;
}

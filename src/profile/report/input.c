#include "input.h"

#include "error.h"
#include "os.h"
#include "recording_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEAD_BYTES 256u

int input_fail_to_read(const struct input *input, int cause)
{
	return fail(TARE_EIO,
		    "cannot read '%s': %s; give a file from 'tare record' or 'tare trace'",
		    input->name, strerror(cause));
}

/* With five levels of page tables, the top 8 bits of an address are all alike. */
static bool is_address(uint64_t value)
{
	return value >> 56 == 0 || value >> 56 == 0xff;
}

static bool is_json(const char *head, size_t bytes)
{
	size_t at = 0, step = 1;

	if (!memcmp(head, "\xef\xbb\xbf", 3)) {
		at = 3;
	} else if (!memcmp(head, "\xff\xfe", 2) || !memcmp(head, "\xfe\xff", 2)) {
		at = head[0] == '\xff' ? 2 : 3;
		step = 2;
	}
	/* A raw record may start with any byte, but the first one always has zeros in its flags. */
	for (size_t i = at; i < bytes; i += step)
		if (!head[i])
			return false;
	while (at < bytes && strchr(" \t\r\n", head[at]))
		at += step;
	return at < bytes && head[at] == '{';
}

static int identify(struct input *input, const char *head, size_t bytes)
{
	struct bts_record first;

	memcpy(&first, head, sizeof(first));
	if (!bytes)
		return fail(TARE_EINVAL, "'%s' is empty; record it again", input->name);
	if (recording_has_magic(head, bytes))
		input->kind = INPUT_RECORDING;
	else if (is_json(head, bytes))
		input->kind = INPUT_JSON;
	else if (bytes >= sizeof(first) && is_address(first.from) && is_address(first.to) &&
		 memcmp(head, "\177ELF", 4) != 0)
		input->kind = INPUT_BTS;
	else
		return fail(TARE_EINVAL,
			    "'%s' is not a recording, or its start is damaged; give a file from "
			    "'tare record', 'tare trace' or 'tare stat --format json', or raw BTS "
			    "records",
			    input->name);
	return 0;
}

static int copy_rest(struct input *input, FILE *from, const char *head, size_t bytes)
{
	const char *folder = os_environment("TMPDIR");
	char path[PATH_MAX], block[1 << 16];

	folder = folder && *folder ? folder : "/tmp";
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

int input_open(struct input *input, const char *name)
{
	FILE *file = strcmp(name, "-") != 0 ? fopen(name, "re") : stdin;
	char head[HEAD_BYTES] = { 0 };
	struct stat status;

	*input = (struct input){ .name = name };
	if (!file)
		return input_fail_to_read(input, errno);

	size_t bytes = fread(head, 1, sizeof(head), file);
	int error = ferror(file) ? input_fail_to_read(input, errno) : identify(input, head, bytes);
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
	input->copy = NULL;
}

const char *input_path(const struct input *input)
{
	return input->copy ? input->copy_path : input->name;
}

int input_blame(const struct input *input, int error)
{
	char message[ERROR_BYTES];

	if (error >= 0 || !input->copy)
		return error;
	snprintf(message, sizeof(message), "%s", tare_last_error());

	const char *at = strstr(message, input->copy_path);
	return at ? fail(error, "%.*s%s%s", (int)(at - message), message, input->name,
			 at + strlen(input->copy_path))
		  : error;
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

		if (!is_address(record->from) || !is_address(record->to))
			return fail(TARE_EINVAL,
				    "'%s' is not a recording, nor raw BTS records: the one at byte "
				    "%" PRIu64 " holds no addresses; the file may be damaged",
				    reader->input->name, reader->offset);
		/* The part of a buffer that the CPU never reached. */
		if (!record->from && !record->to)
			continue;
		/* Some CPUs never set the flag, so its absence says nothing. */
		reader->branches[count++] = (struct recording_branch){
			record->from, record->to,
			.flags = record->flags & BTS_PREDICTED ? BRANCH_PREDICTED : 0
		};
	}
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

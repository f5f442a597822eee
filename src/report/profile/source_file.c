#include "source_file.h"

#include "memory.h"
#include "os/text_input.h"
#include "symbols/symbols.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

/* As compilers count lines: each ends in LF, CRLF or CR. */
static bool split(struct source_file *file, size_t bytes)
{
	struct text text = { file->data, bytes, bytes + 1, false };
	bool is_decoded = text_input_decode(&text);

	file->data = text.data;
	if (!is_decoded)
		return false;
	for (char *at = text.data, *end = at + text.length; at < end; at++) {
		if (!ARRAY_ADD(file->lines, at))
			return false;
		while (at < end && *at != '\n' && *at != '\r')
			at++;

		bool is_pair = at[0] == '\r' && at[1] == '\n';
		*at = '\0';
		at += is_pair;
	}
	return true;
}

static bool read_file(struct source_file *file, const char *path)
{
	struct stat status;

	memset(file, 0, sizeof(*file));
	if (stat(path, &status) || !S_ISREG(status.st_mode) ||
	    status.st_size > SOURCE_FILE_MAX_BYTES)
		return false;

	FILE *stream = fopen(path, "re");
	if (!stream) {
		symbols_notice_shortage();
		return false;
	}
	file->changed = status.st_mtime;
	file->data = calloc(1, (size_t)status.st_size + 1);

	bool is_read =
		file->data && split(file, fread(file->data, 1, (size_t)status.st_size, stream));
	fclose(stream);
	if (!memory_note(is_read))
		source_file_free(file);
	return is_read;
}

bool source_file_find(struct source_file *file, const char *path, const char *const *folders)
{
	char joined[PATH_MAX];

	for (; folders && *folders; folders++)
		for (const char *tail = path; *tail; tail = strchrnul(tail + 1, '/'))
			if (snprintf(joined, sizeof(joined), "%s/%s", *folders, tail) < PATH_MAX &&
			    read_file(file, joined))
				return true;
	return read_file(file, path);
}

void source_file_free(struct source_file *file)
{
	free(file->data);
	free(file->lines.items);
	memset(file, 0, sizeof(*file));
}

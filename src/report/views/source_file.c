/* A text file, by lines. */
#include "code.h"

#include "os/text_input.h"

#include <limits.h>
#include <sys/stat.h>

#define SOURCE_FILE_MAX_BYTES (256u << 20)

/* As compilers count lines: each ends in LF, CRLF or CR. */
static bool split(struct source_file *file)
{
	if (!text_input_decode(&file->text))
		return false;
	for (char *at = file->text.data, *end = at + file->text.length; at < end; at++) {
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

	size_t bytes = (size_t)status.st_size;
	FILE *stream = fopen(path, "re");
	if (!stream) {
		symbols_notice_shortage();
		return false;
	}
	file->changed = status.st_mtime;
	file->text = (struct text){ calloc(1, bytes + 1), 0, bytes + 1, false };
	if (file->text.data)
		file->text.length = fread(file->text.data, 1, bytes, stream);

	bool is_read = file->text.data && split(file);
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
	text_free(&file->text);
	free(file->lines.items);
	memset(file, 0, sizeof(*file));
}

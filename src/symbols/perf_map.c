/* A JIT's perf map: lines of "START SIZE name", with the numbers in hexadecimal. */
#include "parts.h"

#include "base/units.h"
#include "os/text_input.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_MAP_BYTES (256u << 20)

/* Anyone can write to /tmp, and process ids come round again. */
static bool is_of_run(const struct stat *status, int64_t start_unix_ns)
{
	return S_ISREG(status->st_mode) && status->st_size <= MAX_MAP_BYTES &&
	       (status->st_uid == geteuid() || !status->st_uid || !geteuid()) &&
	       status->st_mtime >= start_unix_ns / NS_PER_SECOND - 1;
}

char *symbols_read_live_map(int32_t process_id, int64_t start_unix_ns, size_t *bytes)
{
	struct stat status;
	char path[64];
	char *text = NULL;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", process_id);

	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	if (fd < 0)
		return NULL;
	if (!fstat(fd, &status) && is_of_run(&status, start_unix_ns))
		text = calloc((size_t)status.st_size + 1, 1);

	ssize_t got = text ? read(fd, text, (size_t)status.st_size) : 0;
	*bytes = got > 0 ? (size_t)got : 0;
	close(fd);
	return text;
}

static bool read_hex(char **at, uint64_t *number)
{
	*at += strspn(*at, " \t");
	if (!isxdigit((unsigned char)**at))
		return false;
	*number = strtoull(*at, at, 16);
	return **at == ' ' || **at == '\t';
}

static bool add_line(struct symbols *symbols, char *line)
{
	uint64_t start, size;

	if (!read_hex(&line, &start) || !read_hex(&line, &size))
		return true;
	line += strspn(line, " \t");
	return !*line || symbols_add_function(symbols, start, start + size, line);
}

/* A JIT reuses memory, and then the later line tells what was there last. */
static void drop_replaced(span_list *spans)
{
	size_t kept = 0;

	spans_index(spans);
	foreach (span, *spans) {
		const struct span *last = kept ? &spans->items[kept - 1] : NULL;

		if (last && span->start < last->end && span->item < last->item)
			continue;
		kept -= last && span->start < last->end;
		spans->items[kept++] = *span;
	}
	spans->count = kept;
	spans_index(spans);
}

int symbols_open_map(struct symbols **out, const char *text, size_t bytes)
{
	struct symbols *symbols = calloc(1, sizeof(*symbols));
	struct text lines = { 0 };

	text_add_bytes(&lines, text, bytes);
	if (!symbols || !text_input_decode(&lines))
		text_free(&lines);

	char *rest = lines.data;
	bool is_done = rest && symbols_keep(symbols, rest);
	while (is_done && rest)
		is_done = add_line(symbols, strsep(&rest, "\r\n"));
	if (!is_done) {
		symbols_close(symbols);
		return fail_out_of_memory();
	}
	drop_replaced(&symbols->function_spans);
	*out = symbols;
	return 0;
}

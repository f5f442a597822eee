/* The formats that reports come in. A format's name is also the ending of such a file. */
#pragma once

/* Every report has text. Its other formats are named as a set, such as FORMAT_JSON | FORMAT_CSV. */
enum format {
	FORMAT_TEXT = 0,
	FORMAT_JSON = 1,
	FORMAT_CSV = 2,
	FORMAT_MARKDOWN = 4
};

#define EVERY_FORMAT (FORMAT_JSON | FORMAT_CSV | FORMAT_MARKDOWN)

/* A NULL name is text. Gives 0, or a TARE_E* code and an error that starts with `what`. */
int format_find(enum format *format, const char *name, unsigned formats, const char *what);
/* The one that the file's ending stands for, or else text. `path` may be NULL. */
enum format format_of_path(const char *path, unsigned formats);

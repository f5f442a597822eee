#include "format.h"

#include "error.h"
#include "words.h"

#include <string.h>

static const struct {
	enum format format;
	const char *name;
} known[] = { { FORMAT_TEXT, "text" },
	      { FORMAT_JSON, "json" },
	      { FORMAT_CSV, "csv" },
	      { FORMAT_MARKDOWN, "markdown" },
	      { FORMAT_MARKDOWN, "md" } };

static bool look_up(enum format *format, const char *name, unsigned formats)
{
	*format = FORMAT_TEXT;
	for (size_t i = 0; name && i < ARRAY_COUNT(known); i++) {
		if (!(known[i].format & ~formats) && words_equal(name, known[i].name)) {
			*format = known[i].format;
			return true;
		}
	}
	return !name;
}

int format_find(enum format *format, const char *name, unsigned formats, const char *what)
{
	if (look_up(format, name, formats))
		return 0;
	error_set("%s cannot be '%s'; give text", what, name);
	for (size_t i = 0; i < ARRAY_COUNT(known); i++) {
		if (!(formats & known[i].format))
			continue;
		formats &= ~(unsigned)known[i].format;
		error_set("%s%s%s", tare_last_error(), formats ? ", " : " or ", known[i].name);
	}
	return TARE_EINVAL;
}

enum format format_of_path(const char *path, unsigned formats)
{
	const char *dot = path ? strrchr(path, '.') : NULL;
	enum format format;

	look_up(&format, dot ? dot + 1 : NULL, formats);
	return format;
}

/* One line of a CPUID dump, in any of the formats. */
#ifndef MODEL_DUMP_LINE_H
#define MODEL_DUMP_LINE_H

#include "model_private.h"

enum model_line_shape {
	LINE_OTHER,  /* not a CPUID line */
	LINE_BEGUN,  /* might have become one, had it gone on */
	LINE_BROKEN, /* names a leaf, but four registers do not follow */
	LINE_LEAF,
};

struct model_dump_line {
	struct model_leaf leaf;
	bool has_subleaf;
	bool has_open_comment;
	bool ends_table; /* libcpuid's last entry, whatever the CPU announces */
};

/* `text` is in lower case, and has no leading blank. */
enum model_line_shape model_read_dump_line(const char *text, struct model_dump_line *line);

#endif

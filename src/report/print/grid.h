/* A table for a terminal. Add the cells row by row; each column is as wide as its widest. */
#ifndef REPORT_PRINT_GRID_H
#define REPORT_PRINT_GRID_H

#include "base/array.h"
#include "os/output.h"

enum cell_kind {
	CELL_RIGHT,
	CELL_LEFT,
	CELL_LOOSE /* takes the rest of its row, and widens no column */
};

struct cell {
	struct text text;
	size_t width;
	uint32_t column;
	enum cell_kind kind;
	enum colour colour;
};

/* All zeros is empty. */
struct grid {
	ARRAY(struct cell) cells;
	bool has_failed;
	uint32_t column;    /* of the next cell */
	enum colour colour; /* of the next cells, until the row ends */
};

/* The string is made safe for a terminal. */
PRINTF_LIKE(3) void grid_add(struct grid *grid, enum cell_kind kind, const char *format, ...);
void grid_end_row(struct grid *grid);
/* Also frees the grid. */
void grid_put(struct text *text, const struct output *output, struct grid *grid);

#endif

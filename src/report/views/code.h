/* A function's code with its costs, by line and by instruction. */
#pragma once

#include "report/profile/instruction.h"
#include "views.h"

struct source_file {
	struct text text;
	ARRAY(const char *) lines; /* without their ends, or a byte order mark */
	int64_t changed;	   /* in Unix time */
};

/* What a line calls, or has inlined. */
struct line_call {
	const char *name;
	bool is_inlined;
	uint64_t total[TARE_MAX_EVENTS];
};

/* What one function spent on one line. */
struct line_cost {
	uint64_t file_hash;
	uint32_t number, function;
	const char *file;	  /* NULL if it is unknown */
	const char *inlined;	  /* the function that the line is in, if that was inlined */
	uint64_t executed, taken; /* of its conditional branches */
	ARRAY(struct line_call) calls;
	uint64_t self[];
};

struct shown_line {
	const char *file; /* NULL, with a number of 0, for code that has no line */
	uint32_t number;
	char *text;		      /* NULL if it cannot be read */
	const struct line_cost *cost; /* NULL for one that is there as context */
};

struct lines {
	ARRAY(struct shown_line) shown;
	struct map costs;
};

struct shown_instruction {
	uint64_t address;
	char text[INSTRUCTION_TEXT_BYTES]; /* "" if its code is not at hand */
	const char *target;		   /* the function that it goes to, or NULL */
	const char *file;		   /* NULL, with a line of 0, if it is unknown */
	uint32_t line;
	bool follows_gap;
	const struct site *site; /* NULL if it cost nothing */
};

typedef ARRAY(struct shown_instruction) instruction_list;

/*
 * source_file.c. Tries each tail of the path under each folder, up to a NULL, and then the path
 * itself. False, with the file empty, if none is an ordinary file that can be read and is not too
 * large.
 */
bool source_file_find(struct source_file *file, const char *path, const char *const *folders);
void source_file_free(struct source_file *file);

/* lines.c. It may add notes. */
struct lines lines_of_function(struct subject *subject, uint32_t function);
void lines_write(const struct printer *printer, const struct lines *lines);
void lines_free(struct lines *lines);

/* instructions.c. The caller frees the items. */
instruction_list instructions_of_function(const struct profile *profile, uint32_t function);
void instructions_write(const struct printer *printer, const instruction_list *instructions);

/* branches.c. How often a branch ran, or TARE_NO_VALUE; and that as "executed", with "taken". */
int64_t branch_executions(const struct profile *profile, const struct site *site);
void branch_write_outcomes(const struct printer *printer, const struct site *site);

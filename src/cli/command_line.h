/* The words of a command whose report is text or JSON. It takes --help, --format and -o. */
#pragma once

#include "base/flags.h"
#include "output/output.h"

#define MAX_OWN_FLAGS 4

struct command_line {
	const char *name, *help;
	struct flag flags[MAX_OWN_FLAGS]; /* its own */
	/* Gives 0 or a TARE_E* code, with the error set. */
	int (*take_flag)(void *context, const struct flag_reader *reader, int flag);
	void *context;
	uint32_t most_words; /* that are no flags; one may be a negative number */
	/* The first such word begins a program, which gets standard output and the low statuses. */
	bool runs_program;

	/* What was read. */
	struct output output;
	const char *words[2];
	uint32_t word_count;
	char **program;
};

/* False means that the command is over, with `status`: it has shown its help, or an error. */
bool command_line_read(struct command_line *line, char **words, int *status);
/*
 * Writes the report unless there is an `error`, and frees it. Gives `status`; or after any error
 * prints that, and gives EXIT_USAGE.
 */
int command_finish(const struct output *output, struct text *report, int error, int status);

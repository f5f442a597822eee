/* Where a command's words go. What gives an int gives 0 or a TARE_E* code, with the error set. */
#pragma once

#include "base/format.h"
#include "base/json.h"

#include <unistd.h>

struct output {
	enum format format;
	const char *path; /* NULL to use `fd` */
	int fd;
	bool has_chosen_format;
};

/* These three are the platform's, in its streams.c. The first readies the standard streams. */
void output_start(void);
int output_string(int fd, const char *string);
/* Whether it is one that shows colours. */
bool output_is_terminal(int fd);

int output_set_format(struct output *output, const char *name, unsigned formats);
/*
 * Makes "-" standard output, and has a name's ending give the format if nothing did. Fails if the
 * file could not be written, so that no long run is wasted.
 */
int output_settle(struct output *output, unsigned formats);
int output_write(const struct output *output, const struct text *text);
/* Writes the report, and frees it. If its file cannot be written, it goes to `fd`. */
int output_deliver(const struct output *output, struct text *report);
/* Prints the latest error on standard error, and gives `status` back. */
int output_error(int status);

/* Whether it goes to a terminal whose user wants colours. */
bool output_has_colour(const struct output *output);
/* Adds the string, in colour if it is for a terminal. */
void output_paint(struct text *text, const struct output *output, enum colour colour,
		  const char *string);

/*
 * For a short report that one walk describes both as text and as JSON. The form that the output
 * asks for is added to the report, and the other is thrown away.
 */
struct draft {
	const struct output *output;
	struct text *text;
	struct json json; /* inside its outermost object */
	struct text *report, unwanted;
};

/* `format` names the JSON document. */
void draft_open(struct draft *draft, struct text *report, const struct output *output,
		const char *format);
void draft_close(struct draft *draft);

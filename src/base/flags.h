/* Reads flags: --name VALUE, --name=VALUE, -n VALUE and -nVALUE. A name must be given in full. */
#pragma once

#include <stdint.h>

enum flag_kind {
	FLAG_PLAIN,
	FLAG_WITH_VALUE,
	FLAG_MAY_HAVE_VALUE /* only after '=' */
};

struct flag {
	const char *name; /* with its dashes */
	char letter;	  /* 0 if it has none */
	enum flag_kind kind;
};

struct flag_reader {
	const char *command; /* of tare's, or NULL in another program */
	const struct flag *flags;
	int flag_count;
	char **words;	   /* those that are left */
	const char *value; /* of the latest flag, or NULL */
};

/* Gives the flag's position; `flag_count` at the end, at another word or past "--"; or an error. */
int flags_next(struct flag_reader *reader);
/* Gives the error for a word that is no flag. */
int flags_fail_unknown(const struct flag_reader *reader, const char *word);
/* The value of the flag with that name, as a whole number. */
int flags_number_in(const char *name, const char *value, uint64_t least, uint64_t most,
		    uint64_t *number);
/* The same for the latest flag, from 1 up. */
int flags_number(const struct flag_reader *reader, int flag, uint32_t most, uint32_t *number);

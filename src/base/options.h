/* Reads a list of options such as "backend=soft,pin". Names are in any case. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct known_option {
	const char *name;
	/* The value is "" if there is none. False means that it is refused. */
	bool (*set)(void *target, const char *value);
	const char *wants; /* what to give instead */
};

struct option_list {
	const struct known_option *known;
	size_t count;
	/* Takes a whole option whose name is like none of those. Gives 0 or a TARE_E* code. */
	int (*take_other)(void *target, const char *option);
	const char *quote; /* what goes around a name in an error */
};

/* Gives 0 or a TARE_E* code, with the error set. */
int options_read(const struct option_list *list, void *target, const char *text);

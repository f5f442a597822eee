/* The names in a folder. */
#pragma once

#include "base/array.h"
#include "base/error.h"

bool folder_exists(const char *path);
/*
 * Calls `visit` with the name of each entry, in no order, until that gives an error. Gives 0 or a
 * TARE_E* code, with the error set.
 */
int folder_visit(const char *path, int (*visit)(void *context, const char *name), void *context);

/* All zeros is none. */
struct folder_names {
	char **items;
	size_t count, capacity;
};

/* The same names in order, but for those that start with a dot. Free them even after an error. */
int folder_list(struct folder_names *names, const char *path);
void folder_names_free(struct folder_names *names);

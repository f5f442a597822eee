/* The names in a folder. */
#ifndef OS_FOLDER_H
#define OS_FOLDER_H

#include "base/error.h"

#include <stdbool.h>

bool folder_exists(const char *path);
/*
 * Calls `visit` with the name of each entry, in no order, until that gives an error. Gives 0 or a
 * TARE_E* code, with the error set.
 */
int folder_visit(const char *path, int (*visit)(void *context, const char *name), void *context);

#endif

/* Pages straight from the system. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Zeroed memory, or NULL. */
void *os_map(size_t bytes);
/*
 * The same in a new file, which outlives the process. If only the file could be made, `is_made` is
 * true, and it is left empty: that tells its reader of the loss.
 */
void *os_map_file(size_t bytes, const char *directory, const char *name, bool *is_made);
void os_unmap(void *memory, size_t bytes);

/* What the dynamic linker has to open each time that the command is executed as a launcher. */
#ifndef LAUNCH_RUNS_OWN_LIBRARIES_H
#define LAUNCH_RUNS_OWN_LIBRARIES_H

#include <stddef.h>

/* Writes their paths, itself among them, each with its NUL, and then an empty one. */
void own_libraries_list(char *paths, size_t bytes);

#endif

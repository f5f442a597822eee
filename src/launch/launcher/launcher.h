/* The executable that starts each translated program, as the command sees it. */
#pragma once

#include <stddef.h>

/*
 * The path by which this process, and a child that has not yet executed anything, can execute the
 * launcher. The first call makes the file, and is not for two threads at once.
 */
const char *launcher_path(void);

/*
 * Writes the paths of what its dynamic linker may have to open, each with its NUL, and then an
 * empty one.
 */
void launcher_list_libraries(char *paths, size_t bytes);

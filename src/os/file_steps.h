/* What each platform does for file.c. These give 0, or the system's number for the cause. */
#pragma once

#include "file.h"

/* Sets the `target`, and `has_former`. It leaves the first empty for a stream. */
int file_locate(struct os_file *file);
/* These two set the `handle`. The second fails if its name is taken. */
int file_open_stream(struct os_file *file);
int file_create_temporary(struct os_file *file);
int file_write(struct os_file *file, const char *data, size_t bytes);
int file_sync(const struct os_file *file);
int file_close(const struct os_file *file);
int file_move_over_target(const struct os_file *file);
void file_remove(const char *path);

/* Where a path's last part starts. */
const char *file_name_of(const char *path);

/*
 * Writes a file so that the former one is replaced only by the whole of it. Symbolic links and the
 * mode stay. A pipe, a device or a name such as /dev/fd/3 is written to directly.
 *
 * What gives an int gives 0 or a TARE_E* code, with the error set.
 */
#pragma once

#include "base/text.h"

#define OS_PARTIAL_ENDING ".partial"
#define OS_NO_HANDLE (-1)

struct os_file {
	intptr_t handle;  /* on Linux, a descriptor */
	bool is_borrowed; /* so it is not closed */
	bool is_gradual;
	bool has_former;       /* on Linux: publishing would replace a file that is not empty */
	char *path;	       /* as the user gave it */
	struct text target;    /* past any symbolic link; empty for a stream */
	struct text temporary; /* its name until it is published; then empty */
	uint64_t bytes;
	const char *remedy_if_full; /* the caller may set it */
};

/*
 * A gradual file takes long to write and is of use unfinished. Until it is published it has
 * OS_PARTIAL_ENDING after its name, if that name is free. Call os_file_free even if this fails.
 */
int os_file_open(struct os_file *file, const char *path, bool is_gradual);
int os_file_write(struct os_file *file, const void *data, size_t bytes);
/* Waits until the disk has it. */
int os_file_sync(struct os_file *file);
int os_file_close(struct os_file *file);
/* Puts it in the former file's place. On Linux it may still be open, to be written further. */
int os_file_publish(struct os_file *file);
/* Sets the error for a cause that the system gave, such as an errno. */
int os_file_fail(const struct os_file *file, int cause);
/* Removes it if it was never published. */
void os_file_free(struct os_file *file);

/* All of the above. */
int os_replace_file(const char *path, const void *data, size_t bytes);
/* Tells ahead of time whether that is likely to work. */
int os_check_replaceable(const char *path);
/* Whether it would replace a file there. */
bool os_has_file(const char *path);
/* Removes such a file, or else empties it. */
void os_discard_file(const char *path);

/* The rest is for Linux only. The descriptor that a name such as /dev/stdout stands for, or -1. */
int linux_descriptor_named(const char *path);
/* Writes it all, and adds to `total` as it goes. Gives 0 or an errno. */
int linux_write(int fd, const char *data, size_t bytes, uint64_t *total);

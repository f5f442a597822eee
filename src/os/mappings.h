/* Reads the text of /proc/PID/maps. It calls nothing, not even libc, so the translator may use it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* As PROCMAP_QUERY numbers them. */
#define VMA_READABLE 1u
#define VMA_WRITABLE 2u
#define VMA_EXECUTABLE 4u
#define VMA_SHARED 8u

struct vma {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t inode; /* 0 unless there is a file behind it */
	uint32_t flags;
};

struct vma_source {
	char (*next)(void *context); /* gives the text's next character, or 0 at its end */
	void *context;
};

/* Reads one line; false at the end. The name is cut to fit, and is not wanted if it has no bytes.
 */
bool vma_read(const struct vma_source *source, struct vma *vma, char *name, size_t name_bytes);

/* Maps an ELF file as the kernel would, and keeps the program break that follows it. */
#ifndef SOFT_LOADER_H
#define SOFT_LOADER_H

#include "image.h"

/* The kernel's own break belongs to the launcher. */
struct heap {
	uint64_t start;
	uint64_t end;
	uint64_t reserved_end; /* up to here, the addresses are held for it */
};

/* Gives what was added to its addresses, or a negative errno. `heap` may be NULL. */
int64_t loader_map(const struct image *image, int fd, struct heap *heap);
/* Fills the free addresses above `line`, so that what is mapped next goes just below it. */
void loader_fill_above(uint64_t line);
/* What is held for it and not in use. */
static inline uint64_t heap_spare_bytes(const struct heap *heap)
{
	uint64_t top = page_ceiling(heap->end);

	return heap->reserved_end > top ? heap->reserved_end - top : 0;
}

/* As the brk system call. */
uint64_t heap_move(struct heap *heap, uint64_t end);

#endif

/* Maps an ELF file as the kernel would, and keeps the program break that follows it. */
#pragma once

#include "image.h"
#include "vacancies.h"

/* The kernel's own break belongs to the launcher. */
struct heap {
	uint64_t start;
	uint64_t end;
	struct vacancies vacancies; /* room to grow in, among others */
};

/* Gives what was added to its addresses, or a negative errno. `heap` may be NULL. */
int64_t loader_map(const struct image *image, int fd, struct heap *heap);
/* Fills the free addresses above `line`, so that what is mapped next goes just below it. */
void loader_fill_above(uint64_t line, struct vacancies *vacancies);

/* As the brk system call. */
uint64_t heap_move(struct heap *heap, uint64_t end);

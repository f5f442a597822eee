/* Loads users' libraries into a worker, where they stay. */
#ifndef BENCH_LINUX_LOADER_H
#define BENCH_LINUX_LOADER_H

#include "elf_file.h"

struct loaded_library {
	void *handle;
	const struct link_map *map;
	struct elf_file file; /* the caller unmaps it */
};

/* Gives 0 or a TARE_E* code, with the error set. */
int loader_open(struct loaded_library *loaded, const char *library);

#endif

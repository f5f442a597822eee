/* Loads users' libraries into a worker, where they stay. */
#ifndef BENCH_LINUX_LOADER_H
#define BENCH_LINUX_LOADER_H

#include "symbols/elf_file/elf_file.h"

#include <link.h>

struct loaded_library {
	void *handle;
	const struct link_map *map;
};

/* These give 0 or a TARE_E* code, with the error set. */
int loader_open(struct loaded_library *loaded, const char *library);
/*
 * Opens its file, or leaves `file` closed if that cannot be read. This loads libelf and the
 * system's zlib, so load all of the user's libraries first: they may bring a zlib of their own.
 */
int loader_read(const struct loaded_library *loaded, struct elf_file *file);

#endif

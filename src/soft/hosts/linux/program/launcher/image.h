/* Reads the headers of an executable file. It trusts nothing in them, and makes no system call. */
#pragma once

#include "soft/hosts/linux/kernel.h"
#include "soft/hosts/linux/program/program.h"

#include <linux/elf.h>

/* As in the kernel: program headers fill at most 64 KB, and a #! line 256 bytes. */
#define MAX_SEGMENTS (65536u / sizeof(Elf64_Phdr))
#define SCRIPT_LINE_BYTES 256u

struct image {
	Elf64_Ehdr header;
	Elf64_Phdr segments[MAX_SEGMENTS];
	/* The pages that the loadable segments span, before any relocation. */
	uint64_t start;
	uint64_t end;
	uint64_t alignment;
	uint64_t segments_address;
	bool has_executable_stack;
	char interpreter[SOFT_PATH_BYTES]; /* "" if there is none */
};

/* Copies up to `bytes` from `offset` in the file, and gives how many it could. */
typedef size_t image_reader(void *context, void *to, size_t bytes, uint64_t offset);

enum soft_verdict image_parse(struct image *image, image_reader *read, void *context,
			      uint64_t file_bytes);

struct script_line {
	char text[SCRIPT_LINE_BYTES + 1];
	const char *interpreter;
	const char *argument; /* NULL if there is none */
};

/* `text` holds the file's first bytes, padded with NULs. False unless it is a good #! line. */
bool script_line_parse(struct script_line *line);

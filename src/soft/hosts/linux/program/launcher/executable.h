/* Finds out what execve would do with a file, without doing it. */
#pragma once

#include "image.h"

/* The kernel's limit on scripts whose interpreter is a script. */
#define MAX_SCRIPTS 5u

struct executable {
	int fd;	   /* the ELF file, if it is loadable; else -1 */
	int error; /* a negative errno, for SOFT_CANNOT_EXECUTE */
	uint32_t script_count;
	struct script_line scripts[MAX_SCRIPTS]; /* outermost first */
	char interpreter[SOFT_PATH_BYTES];	 /* the latest that was looked at, or "" */
	struct image image;
};

enum soft_verdict executable_examine(struct executable *executable, const char *path);
/* Parses an ELF file that is already open. */
enum soft_verdict executable_read(struct image *image, int fd);

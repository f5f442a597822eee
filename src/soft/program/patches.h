/*
 * Code that is changed without a change to its mapping: through its file, a shared view of that,
 * /proc/PID/mem or ptrace. The process that does it tells the others, who look after each of their
 * own system calls.
 */
#ifndef SOFT_PATCHES_H
#define SOFT_PATCHES_H

#include "code_files.h"

#define PATCH_NOTICES 64u

struct task;

struct patch {
	uint64_t inode; /* or 0, and then these are addresses in some process */
	uint64_t start;
	uint64_t end;
};

/* On the board. */
struct patch_news {
	uint32_t count;
	uint32_t serials[PATCH_NOTICES]; /* which notice each place holds, from 1 */
	struct patch notices[PATCH_NOTICES];
	struct code_files files;
};

/* A thread's memory of descriptors that are no files, which saves asking at each write. */
struct known_streams {
	uint64_t closings; /* the space's, when this was true */
	uint64_t fds;	   /* a bit for each */
};

/* In a new image, before any code is read. */
void patches_start(void);
/* After a system call of the program's, with its registers as they were before. */
void patches_follow(struct task *task, int64_t result);

#endif

/*
 * Code that is changed without a change to its mapping: through its file, a shared view of that,
 * /proc/PID/mem or ptrace. The process that does it tells the others, who look after each of their
 * own system calls.
 */
#pragma once

#include "soft/engine/code_files.h"

#define PATCH_NOTICES 64u
#define KNOWN_DESCRIPTORS 16u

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

/*
 * A thread's memory of where a descriptor leads. Asking at each write would more than double its
 * cost, since a file whose times have been read must be given new ones.
 */
struct known_descriptor {
	uint64_t closings; /* the space's, plus 1, when this was true */
	uint64_t inode;	   /* 0 unless it is a regular file */
	uint32_t fd;
	bool is_memory; /* of a process */
};

/* In a new image, before any code is read. */
void patches_start(void);
/* After a system call of the program's, with its registers as they were before. */
void patches_follow(struct task *task, int64_t result);

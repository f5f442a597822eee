/*
 * The limits on address space, data and open files, of which the engine needs a share too.
 *
 * The program is told the limits that it inherited or set. The kernel's soft limits are those plus
 * the engine's share, and its hard limits are never lowered, so the share can still grow.
 */
#pragma once

#include "soft/hosts/linux/kernel.h"

#define SHARED_RESOURCES 3u

/* As the kernel's struct rlimit64. */
struct limit {
	uint64_t soft;
	uint64_t hard;
};

/* What the program is told of a resource, if `is_kept` has its bit; else the kernel knows. */
struct limits {
	struct limit of[SHARED_RESOURCES];
	uint8_t is_kept;
};

struct task;

/* Raises the kernel's soft limits as far as they go, and keeps the program's. */
void limits_lift(struct limits *limits);
/* The same for memory alone. */
void limits_make_room(struct limits *limits);
/* Gives the kernel the program's soft limits as they are; and for good, its hard ones too. */
void limits_restore(const struct limits *limits, bool is_for_good);
/* Gives the kernel the program's soft limits plus the engine's share. It needs the space's lock. */
void limits_impose(struct limits *limits);
/* Whether the program may have this much more memory. */
bool limits_allow(const struct limits *limits, uint64_t bytes);
/* For memory that the kernel has refused the program: notes if the engine may be to blame. */
void limits_note_refusal(const struct limits *limits);
/* getrlimit, setrlimit and prlimit. */
int64_t syscall_limit(struct task *task);

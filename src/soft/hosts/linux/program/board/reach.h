/*
 * How a process gets a descriptor for the board when it needs one for an exec. It holds none in
 * between, and may by then be another user, in other namespaces, or behind a seccomp filter.
 *
 * There are three ways. It opens the command's own under /proc. It asks the command's keeper, on an
 * abstract socket. Or it rings a bell: a seccomp filter of tare's that passes one impossible call
 * to the keeper, which answers with a descriptor. A bell is hung just before the other two may be
 * lost.
 */
#pragma once

#include "board.h"

struct task;

/* A new descriptor for SOFT_ASK_BOARD or SOFT_ASK_LAUNCHER, or a negative errno. */
int reach_fetch(const struct soft_board *board, enum soft_ask ask, bool is_filtered);

/* Before a call that may lead into another network namespace. Gives a descriptor, or -1. */
int reach_open_line(const struct task *task);
/* After it, in whichever process has gone there. Closes the line. */
void reach_follow(int line);

/* unshare and setns. */
int64_t syscall_change_namespace(struct task *task);
/* seccomp, and prctl with PR_SET_SECCOMP. */
int64_t syscall_add_filter(struct task *task);

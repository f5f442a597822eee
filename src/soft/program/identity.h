/* Keeps the launcher out of sight: to the program, /proc/self/exe is the program. */
#ifndef SOFT_IDENTITY_H
#define SOFT_IDENTITY_H

#include "task.h"

/* The system calls that take a path, which is the argument in register `path`. */
int64_t identity_use_path(struct task *task, enum soft_register path, bool follows_link);
int64_t identity_read_link(struct task *task, enum soft_register path, enum soft_register buffer,
			   enum soft_register size);
/* A call that may leave the process unable to reopen the board, such as setuid. */
int64_t identity_change(struct task *task);
/* Holds on to a copy of the board's descriptor, out of the program's way, if it must. */
void identity_keep_board(struct process *process, int board_fd);

#endif

/* Keeps the launcher out of sight: by any path, a process's `exe` link leads to its program. */
#ifndef SOFT_IDENTITY_H
#define SOFT_IDENTITY_H

#include "soft/hosts/linux/program/task.h"

/* Makes the system call that the task's registers describe. */
typedef int64_t syscall_maker(struct task *task);

/* For any system call. One that is about no such link goes to `make` as it is. */
int64_t identity_run_syscall(struct task *task, syscall_maker *make);

#endif

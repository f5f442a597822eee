/* The end of a process by a signal, with every thread's own registers in the core dump. */
#ifndef SOFT_SIGNALS_CRASH_H
#define SOFT_SIGNALS_CRASH_H

#include "soft/hosts/linux/program/task.h"

/* `will_recur`: running on from `cpu` would raise the signal again at once. */
_Noreturn void crash_process(struct task *task, int number, bool will_recur);
/* For the other threads, once `is_crashing` is set. */
_Noreturn void crash_await(struct task *task);

#endif

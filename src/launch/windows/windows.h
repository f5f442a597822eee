/* Under launch_run, for a process that needs more. It gets tare's environment and streams. */
#pragma once

#include "base/exit_status.h"
#include "os/windows/windows_os.h"

/*
 * Searches for `words[0]` as Windows does, and passes the words so that a C program reads them back
 * unchanged. Gives 0, or the status that tare should exit with and the error set.
 */
int program_start(PROCESS_INFORMATION *process, char *const *words, DWORD creation_flags);
/* Waits for its end, and closes its handles. */
void program_wait(const PROCESS_INFORMATION *process, struct program_end *end);

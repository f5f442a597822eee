/* Starts programs. They get tare's environment and standard streams. */
#ifndef LAUNCH_WINDOWS_PROGRAM_H
#define LAUNCH_WINDOWS_PROGRAM_H

#include "os/windows/windows_os.h"

#define PROGRAM_END_BYTES 96u

/*
 * Searches for `words[0]` as Windows does, and passes the words so that a C program reads them back
 * unchanged. Gives 0, or the status that tare should exit with and the error set.
 */
int program_start(PROCESS_INFORMATION *process, char *const *words, DWORD creation_flags);
/* Waits for its end, closes its handles, and gives its exit code. */
DWORD program_wait(const PROCESS_INFORMATION *process);
/* Whether that exit code is an exception's; if so, `how` is as in "crashed with ...". */
bool program_crashed(DWORD code, char how[PROGRAM_END_BYTES]);

#endif

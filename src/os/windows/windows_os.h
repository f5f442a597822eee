/* What code for Windows shares. All of tare's own text is UTF-8. */
#pragma once

#include "base/windows/thread_block.h"

#include <stdbool.h>
#include <stdint.h>
#include <windows.h>

#define WINDOWS_REASON_BYTES 256u
#define LONGEST_PATH 32768u

/* Members of a CONTEXT, in either width. */
#ifdef _WIN64
#define IP Rip
#define SP Rsp
#define CX Rcx
#else
#define IP Eip
#define SP Esp
#define CX Ecx
#endif

/* These three give memory to free, or NULL with the last error set: for one, if it is not UTF-8. */
wchar_t *windows_widen(const char *text);
char *windows_narrow(const wchar_t *text);
/* An absolute path, in the form that may be longer than MAX_PATH if it has to be. */
wchar_t *windows_path(const char *path);

/* The system's words for an error, with no full stop. Gives `buffer`. */
const char *windows_reason(char buffer[WINDOWS_REASON_BYTES], DWORD error);
/* Fails, as CreateFileW does, if there is one already. */
HANDLE windows_create_file(const wchar_t *path);
/* These two write it all, and give 0 or a Windows error. */
DWORD windows_write_console(HANDLE console, const char *string);
DWORD windows_write(HANDLE file, const void *data, size_t bytes);
/* The number, counted across processor groups, of the CPU that this thread is on. */
uint32_t windows_current_cpu(void);

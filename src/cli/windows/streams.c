/* The standard streams. A console gets UTF-16, and a file or a pipe gets UTF-8. */
#include "output.h"
#include "windows_os.h"

#include <fcntl.h>
#include <io.h>
#include <stdlib.h>
#include <string.h>

/* Consoles before Windows 8 refuse much more at once. */
#define MOST_CHARACTERS 8192u

static HANDLE handle_of(int fd)
{
	return GetStdHandle(fd == STDOUT_FILENO ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
}

void output_start(void)
{
	/* A result that is piped in may be UTF-16. */
	_setmode(STDIN_FILENO, _O_BINARY);
}

static DWORD write_to_console(HANDLE console, const char *string)
{
	wchar_t *wide = windows_widen(string);
	DWORD cause = wide ? 0 : GetLastError(), written = 0;

	for (const wchar_t *next = wide; wide && !cause && *next; next += written) {
		DWORD count = (DWORD)wcsnlen(next, MOST_CHARACTERS);

		count -= count > 1 && IS_HIGH_SURROGATE(next[count - 1]);
		if (!WriteConsoleW(console, next, count, &written, NULL))
			cause = GetLastError();
	}
	free(wide);
	return cause;
}

int output_string(int fd, const char *string)
{
	char reason[WINDOWS_REASON_BYTES];
	DWORD mode;
	DWORD cause = GetConsoleMode(handle_of(fd), &mode)
			      ? write_to_console(handle_of(fd), string)
			      : windows_write(handle_of(fd), string, strlen(string));

	if (!cause)
		return 0;
	return fail(TARE_EIO, "cannot write to standard %s: %s; send it elsewhere",
		    fd == STDOUT_FILENO ? "output" : "error", windows_reason(reason, cause));
}

/* The console's mode is shared with other programs, so it is left as it is. */
bool output_is_terminal(int fd)
{
	DWORD mode;

	return GetConsoleMode(handle_of(fd), &mode) && mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING;
}

/* The standard streams. A console gets UTF-16, and a file or a pipe gets UTF-8. */
#include "output/output.h"

#include "os/windows/windows_os.h"

#include <fcntl.h>
#include <io.h>
#include <string.h>

static HANDLE handle_of(int fd)
{
	return GetStdHandle(fd == STDOUT_FILENO ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
}

void output_start(void)
{
	/* A result that is piped in may be UTF-16. */
	_setmode(STDIN_FILENO, _O_BINARY);
}

int output_string(int fd, const char *string)
{
	char reason[WINDOWS_REASON_BYTES];
	DWORD mode;
	DWORD cause = GetConsoleMode(handle_of(fd), &mode)
			      ? windows_write_console(handle_of(fd), string)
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

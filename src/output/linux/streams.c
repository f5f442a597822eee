/* The standard streams. */
#include "output/output.h"

#include "os/file.h"

#include <fcntl.h>
#include <string.h>

/* Keeps tare's own files from taking the place of a closed standard stream. */
void output_start(void)
{
	/* Writing to such a descriptor fails as on a closed one, and exec closes it again. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) < 0)
			return;
}

int output_string(int fd, const char *string)
{
	int cause = linux_write(fd, string, strlen(string), &(uint64_t){ 0 });

	if (!cause)
		return 0;
	return fail(TARE_EIO, "cannot write to standard %s: %s; send it elsewhere",
		    fd == STDOUT_FILENO ? "output" : "error", strerror(cause));
}

bool output_is_terminal(int fd)
{
	return isatty(fd);
}

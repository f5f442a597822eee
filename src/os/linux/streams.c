/* The standard streams. */
#include "os/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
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
	for (size_t left = strlen(string); left;) {
		ssize_t written = write(fd, string, left);

		if (written >= 0) {
			string += written;
			left -= (size_t)written;
		} else if (errno == EAGAIN) {
			/* The program shares the stream, and may have left it non-blocking. */
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			return fail(TARE_EIO, "cannot write to standard %s: %s; send it elsewhere",
				    fd == STDOUT_FILENO ? "output" : "error", strerror(errno));
		}
	}
	return 0;
}

bool output_is_terminal(int fd)
{
	return isatty(fd);
}

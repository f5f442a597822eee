/* The command carries the launcher within it, so the two are never apart or of two versions. */
#include "launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* The command has the launcher's code too, for where no file can be made or executed in memory. */
#define OWN_FILE "/proc/thread-self/exe"
#define MEMFD_EXEC 0x10u /* MFD_EXEC, from Linux 6.3 */

extern const char launcher_image[], launcher_image_end[];

static int create_file(void)
{
	int fd = memfd_create("tare", MFD_CLOEXEC | MFD_ALLOW_SEALING | MEMFD_EXEC);

	return fd < 0 && errno == EINVAL ? memfd_create("tare", MFD_CLOEXEC | MFD_ALLOW_SEALING)
					 : fd;
}

static bool fill_file(int fd)
{
	size_t bytes = (size_t)(launcher_image_end - launcher_image);
	struct rlimit limit;

	/* A write past the limit would raise SIGXFSZ. */
	return !getrlimit(RLIMIT_FSIZE, &limit) && bytes <= limit.rlim_cur &&
	       write(fd, launcher_image, bytes) == (ssize_t)bytes &&
	       !fcntl(fd, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE);
}

/* The kernel puts the path on the program's stack, so another length would move its counts. */
static void name_descriptor(char path[sizeof(OWN_FILE)], int fd)
{
	int width = (int)(strlen(OWN_FILE) - strlen("/proc/self/fd"));

	snprintf(path, sizeof(OWN_FILE), "/proc/self/fd%*d", width, fd);
	for (char *space; (space = strchr(path, ' '));)
		*space = '/';
}

const char *launcher_path(void)
{
	static char path[sizeof(OWN_FILE)];

	if (path[0])
		return path;

	int fd = create_file();
	name_descriptor(path, fd);
	if (fd >= 0 && fill_file(fd) && !access(path, X_OK))
		return path;
	if (fd >= 0)
		close(fd);
	return memcpy(path, OWN_FILE, sizeof(OWN_FILE));
}

#include "os/memory.h"

#include "os/write_signals.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* The space is taken now, or a full disk would be a SIGBUS later. Gives 0 or an errno. */
static int take_space(int fd, size_t bytes)
{
	struct write_signals held;
	int cause;

	write_signals_hold(&held);
	do
		cause = posix_fallocate(fd, 0, (off_t)bytes);
	while (cause == EINTR);
	write_signals_release(&held);
	return cause;
}

void *os_map_file(size_t bytes, const char *directory, const char *name, bool *is_made)
{
	void *memory = MAP_FAILED;
	char path[PATH_MAX];

	*is_made = false;
	if (snprintf(path, sizeof(path), "%s/%s", directory, name) >= PATH_MAX)
		return NULL;

	int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	/* mknod needs no descriptor. */
	*is_made = fd >= 0 || !mknod(path, S_IFREG | 0600, 0);
	if (fd < 0)
		return NULL;
	if (!take_space(fd, bytes))
		memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	while (memory == MAP_FAILED && ftruncate(fd, 0) && errno == EINTR)
		continue;
	close(fd);
	return memory == MAP_FAILED ? NULL : memory;
}

void *os_map(size_t bytes)
{
	void *memory =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

void os_unmap(void *memory, size_t bytes)
{
	munmap(memory, bytes);
}

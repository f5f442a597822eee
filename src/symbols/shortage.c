/* Tells a lack of memory or descriptors from a file's lack of names and lines. */
#include "parts.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define SPARE_BYTES (8u << 20)

static int shortage;

static bool is_limited(unsigned resource)
{
	struct rlimit limit;

	return !getrlimit(resource, &limit) && limit.rlim_cur != RLIM_INFINITY;
}

void symbols_notice_shortage(void)
{
	int cause = errno;

	/* With no limit, ENOMEM is from a malloc that could not use brk, and then used mmap. */
	if (cause == EMFILE || cause == ENFILE ||
	    (cause == ENOMEM && (is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA))))
		shortage = cause;
	errno = cause;
}

bool libdw_has_room(void)
{
	void *spare =
		mmap(NULL, SPARE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (spare == MAP_FAILED)
		shortage = ENOMEM;
	return spare != MAP_FAILED && !munmap(spare, SPARE_BYTES);
}

int symbols_shortage(void)
{
	return shortage;
}

void symbols_raise_file_limit(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

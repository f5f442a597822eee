/* Which file a path or a descriptor leads to. */
#ifndef SOFT_IDENTITY_FILE_ID_H
#define SOFT_IDENTITY_FILE_ID_H

#include "soft/hosts/linux/kernel.h"

#include <asm/stat.h>
#include <linux/fcntl.h>

struct soft_file_id {
	uint64_t device;
	uint64_t inode;
};

/* All zeros if there is none. An empty path means `folder` itself. */
static inline struct soft_file_id file_id_of(int folder, const char *path)
{
	struct stat status;

	status.st_dev = status.st_ino = 0;
	if (path[0])
		KERNEL(__NR_newfstatat, folder, path, &status, 0);
	else
		KERNEL(__NR_fstat, folder, &status);
	return (struct soft_file_id){ status.st_dev, status.st_ino };
}

static inline bool file_ids_match(struct soft_file_id found, const struct soft_file_id *wanted)
{
	return found.inode && found.inode == wanted->inode && found.device == wanted->device;
}

static inline bool file_is(int folder, const char *path, const struct soft_file_id *wanted)
{
	return file_ids_match(file_id_of(folder, path), wanted);
}

#endif

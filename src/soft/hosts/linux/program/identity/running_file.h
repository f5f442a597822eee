/*
 * The file that a process is running, where the kernel's `exe` link leads to the launcher.
 *
 * The launcher maps all of the file once more. That holds it with no descriptor, and /proc tells
 * the mapping's name through every rename. When no name leads to the file any more, only a
 * privileged process may open the mapping; any other gets a copy, whose own name says what it is a
 * copy of.
 */
#pragma once

#include "soft/hosts/linux/kernel.h"
#include "soft/soft.h"

#include <asm/stat.h>
#include <linux/fcntl.h>

#define DESCRIPTOR_PATH_BYTES 48u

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

/* What a copy cannot have of its original. */
struct file_origin {
	struct soft_file_id id;
	uint32_t user;
	uint32_t group;
};

struct running_file {
	uint64_t address;
	uint64_t mapped_bytes; /* a page or nothing, if addresses are short */
	uint64_t bytes;
	struct file_origin origin;
	uint64_t modified[2]; /* as a struct timespec */
	uint32_t mode;
};

struct exe_link {
	struct running_file file;
	int folder;
	char path[SOFT_PATH_BYTES + 64]; /* from `folder`; past `base`, for any use */
	char *base;			 /* after the slash that ends the process's folder */
	char name[SOFT_PATH_BYTES];	 /* what the link would read natively */
	int fd;
};

/* In the launcher. It leaves `name` alone if there is no /proc to tell it. */
void running_file_hold(struct running_file *file, int fd, char name[SOFT_PATH_BYTES]);

/* Whether the path leads to the launcher by a counted process's link. */
bool exe_link_find(struct exe_link *link, int folder, const char *path, bool follows_links);
/*
 * Points `link->path` at the file, from any folder, until `link->fd` is closed. Without
 * `needs_bytes`, a copy is hollow. Gives 0 or a negative errno.
 */
int exe_link_open(struct exe_link *link, bool needs_bytes);

/* Writes the path under /proc of one of this thread's descriptors, and gives its end. */
char *descriptor_path(char path[DESCRIPTOR_PATH_BYTES], int fd);
/* As readlinkat, with a NUL at the end. */
bool read_link(int folder, const char *path, char name[SOFT_PATH_BYTES]);
/* If this is the name of a copy, makes it the original's, and tells of that. */
bool copy_name_undo(char name[SOFT_PATH_BYTES], struct file_origin *origin);

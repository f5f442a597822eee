#include "privilege.h"

#include <asm/statfs.h>
#include <linux/fcntl.h>
#include <linux/prctl.h>

#define SET_USER_ID 04000u
#define SET_GROUP_ID 02010u /* only together with the group's right to execute */
#define MOUNTED_NOSUID 2

/* Each line of the map has a range's first id, its first id outside, and its length. */
static bool is_unmapped(const char *map_path, uint64_t id)
{
	char text[PAGE_BYTES];
	int64_t fd = KERNEL(__NR_open, map_path, O_RDONLY | O_CLOEXEC);
	uint64_t fields[3] = { 0, 0, 0 };
	uint32_t field = 0;

	if (fd < 0)
		return false;

	int64_t length = KERNEL(__NR_read, fd, text, sizeof(text));
	KERNEL(__NR_close, fd);
	for (int64_t i = 0; i < length; i++) {
		if (text[i] == '\n') {
			if (id - fields[0] < fields[2])
				return false;
			fields[0] = fields[1] = fields[2] = field = 0;
		} else if (text[i] != ' ') {
			fields[field] = 10 * fields[field] + (uint64_t)(text[i] - '0');
		} else if (i && text[i - 1] >= '0' && field < 2) {
			field++;
		}
	}
	/* The kernel gives whole lines, so a nearly full buffer may not be all. */
	return length >= 0 && length < (int64_t)sizeof(text) / 2;
}

static bool are_id_bits_ignored(int fd, const struct stat *status)
{
	struct statfs mount;

	mount.f_flags = 0;
	KERNEL(__NR_fstatfs, fd, &mount);
	return mount.f_flags & MOUNTED_NOSUID || KERNEL(__NR_prctl, PR_GET_NO_NEW_PRIVS) == 1 ||
	       is_unmapped("/proc/thread-self/uid_map", status->st_uid) ||
	       is_unmapped("/proc/thread-self/gid_map", status->st_gid);
}

bool privilege_is_gained(int fd, const struct stat *status)
{
	bool names_another =
		(status->st_mode & SET_USER_ID && status->st_uid != KERNEL(__NR_geteuid)) ||
		((status->st_mode & SET_GROUP_ID) == SET_GROUP_ID &&
		 status->st_gid != KERNEL(__NR_getegid));

	return (names_another && !are_id_bits_ignored(fd, status)) ||
	       (KERNEL(__NR_fgetxattr, fd, "security.capability", 0, 0) > 0 &&
		KERNEL(__NR_geteuid));
}

#include "os/folder.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

bool folder_exists(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISDIR(status.st_mode);
}

static int fail_to_list(const char *path)
{
	return fail(TARE_EIO, "cannot read the folder '%s': %s; check its name and permissions",
		    path, strerror(errno));
}

int folder_visit(const char *path, int (*visit)(void *context, const char *name), void *context)
{
	DIR *folder = opendir(path);
	const struct dirent *entry;
	int error = 0;

	if (!folder)
		return fail_to_list(path);
	for (errno = 0; !error && (entry = readdir(folder)); errno = 0)
		error = visit(context, entry->d_name);
	if (!error && errno)
		error = fail_to_list(path);
	closedir(folder);
	return error;
}

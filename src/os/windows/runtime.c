/* The linker sends the commands' calls of fopen and getenv here, so that they deal in UTF-8. */
#include "os/process.h"
#include "windows_os.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

FILE *__wrap_fopen(const char *path, const char *mode);
char *__wrap_getenv(const char *name);

FILE *__wrap_fopen(const char *path, const char *mode)
{
	wchar_t *wide_path = windows_path(path), *wide_mode = windows_widen(mode);
	FILE *file = wide_path && wide_mode ? _wfopen(wide_path, wide_mode) : NULL;
	DWORD attributes = wide_path && !file ? GetFileAttributesW(wide_path) : 0;
	int cause = errno;

	/* A folder is refused with EACCES, and a name that cannot exist with EINVAL. */
	if (!wide_path || (!file && cause == EINVAL))
		cause = ENOENT;
	else if (attributes != INVALID_FILE_ATTRIBUTES && attributes & FILE_ATTRIBUTE_DIRECTORY)
		cause = EISDIR;
	free(wide_path);
	free(wide_mode);
	errno = cause;
	return file;
}

char *__wrap_getenv(const char *name)
{
	return (char *)os_environment(name);
}

#include "os/folder.h"

#include "base/text.h"
#include "os/windows/windows_os.h"

#include <stdlib.h>

bool folder_exists(const char *path)
{
	wchar_t *wide = windows_path(path);
	DWORD attributes = wide ? GetFileAttributesW(wide) : INVALID_FILE_ATTRIBUTES;

	free(wide);
	return attributes != INVALID_FILE_ATTRIBUTES && attributes & FILE_ATTRIBUTE_DIRECTORY;
}

static HANDLE find_first(const char *path, WIN32_FIND_DATAW *entry)
{
	struct text pattern = { 0 };
	char reason[WINDOWS_REASON_BYTES];

	text_printf(&pattern, "%s\\*", path);

	wchar_t *wide = pattern.has_failed ? NULL : windows_path(pattern.data);
	HANDLE search = wide ? FindFirstFileW(wide, entry) : INVALID_HANDLE_VALUE;
	if (search == INVALID_HANDLE_VALUE)
		error_set("cannot read the folder '%s': %s; check its name and permissions", path,
			  windows_reason(reason, GetLastError()));
	free(wide);
	text_free(&pattern);
	return search;
}

int folder_visit(const char *path, int (*visit)(void *context, const char *name), void *context)
{
	WIN32_FIND_DATAW entry;
	HANDLE search = find_first(path, &entry);
	int error;

	if (search == INVALID_HANDLE_VALUE)
		return TARE_EIO;
	do {
		char *name = windows_narrow(entry.cFileName);

		error = name ? visit(context, name) : fail_out_of_memory();
		free(name);
	} while (!error && FindNextFileW(search, &entry));
	FindClose(search);
	return error;
}

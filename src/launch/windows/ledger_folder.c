#include "ledger_folder.h"

#include "os/windows/windows_os.h"
#include "stat/portable.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_PATH 32768u

struct names {
	char **all;
	size_t count;
};

/* Gives memory to free, or NULL. */
static wchar_t *path_in(const char *folder, const char *name)
{
	struct text joined = { 0 };

	text_printf(&joined, "%s\\%s", folder, name);

	wchar_t *path = joined.has_failed ? NULL : windows_path(joined.data);
	text_free(&joined);
	return path;
}

static int fail_in(const char *action, const char *folder)
{
	char reason[WINDOWS_REASON_BYTES];

	return fail(TARE_EIO, "cannot %s '%s': %s; set TMP to a folder that you can write to",
		    action, folder, windows_reason(reason, GetLastError()));
}

int ledger_folder_make(struct text *folder)
{
	static wchar_t temporary[LONGEST_PATH];
	char *parent = GetTempPathW(LONGEST_PATH, temporary) ? windows_narrow(temporary) : NULL;

	if (parent)
		text_printf(folder, "%stare-%x-%" PRIx64, parent, os_process_id(), os_time_ns());
	free(parent);
	if (!folder->length || folder->has_failed)
		return fail_out_of_memory();

	wchar_t *path = windows_path(folder->data);
	int error = path && CreateDirectoryW(path, NULL) ? 0 : fail_in("make", folder->data);
	free(path);
	return error;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static int add_name(struct names *names, const wchar_t *name)
{
	char **grown = realloc(names->all, (names->count + 1) * sizeof(char *));

	if (!grown)
		return fail_out_of_memory();
	names->all = grown;
	grown[names->count] = windows_narrow(name);
	if (!grown[names->count])
		return fail_out_of_memory();
	names->count++;
	return 0;
}

/* Of the files, in order. */
static int list_names(struct names *names, const char *folder)
{
	wchar_t *pattern = path_in(folder, "*");
	WIN32_FIND_DATAW entry;
	HANDLE search = pattern ? FindFirstFileW(pattern, &entry) : INVALID_HANDLE_VALUE;
	int error = search == INVALID_HANDLE_VALUE ? fail_in("read", folder) : 0;

	free(pattern);
	if (error)
		return error;
	do
		if (!(entry.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY))
			error = add_name(names, entry.cFileName);
	while (!error && FindNextFileW(search, &entry));
	FindClose(search);
	if (names->count)
		qsort(names->all, names->count, sizeof(char *), compare_names);
	return error;
}

static void free_names(struct names *names)
{
	while (names->count)
		free(names->all[--names->count]);
	free(names->all);
}

/* A child of the program may still have it open. */
static int add_file(struct ledger_sum *sum, const char *folder, const char *name)
{
	static _Alignas(struct chunk) char chunk[LEDGER_CHUNK_BYTES];
	wchar_t *path = path_in(folder, name);
	HANDLE file = path ? CreateFileW(path, GENERIC_READ,
					 FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
					 NULL, OPEN_EXISTING, 0, NULL)
			   : INVALID_HANDLE_VALUE;
	DWORD bytes;
	int error =
		file != INVALID_HANDLE_VALUE && ReadFile(file, chunk, sizeof(chunk), &bytes, NULL)
			? regions_add_chunk(sum, (const struct chunk *)chunk, bytes, folder, "TMP")
			: fail_in("read the regions' results in", folder);

	if (file != INVALID_HANDLE_VALUE)
		CloseHandle(file);
	free(path);
	return error;
}

int ledger_folder_read(struct result *result, const char *folder)
{
	struct ledger_sum sum = { 0 };
	struct names names = { 0 };
	int error = list_names(&names, folder);

	for (size_t i = 0; i < names.count && !error; i++)
		if (regions_is_chunk_name(names.all[i]))
			error = add_file(&sum, folder, names.all[i]);
	free_names(&names);
	if (error)
		ledger_sum_free(&sum);
	return error ? error : ledger_sum_finish(&sum, result);
}

void ledger_folder_remove(const char *folder)
{
	wchar_t *whole = windows_path(folder);
	struct names names = { 0 };

	if (whole && GetFileAttributesW(whole) != INVALID_FILE_ATTRIBUTES)
		list_names(&names, folder);
	for (size_t i = 0; i < names.count; i++) {
		wchar_t *path = path_in(folder, names.all[i]);

		if (path)
			DeleteFileW(path);
		free(path);
	}
	if (whole)
		RemoveDirectoryW(whole);
	free(whole);
	free_names(&names);
}

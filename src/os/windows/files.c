/* Memory and files on Windows. */
#include "base/text.h"
#include "windows_os.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)
#define DEVICE_PREFIX L"\\\\.\\"
#define TEMPORARY_NAME_LENGTH 48u
#define IS_A_FOLDER 336u /* ERROR_DIRECTORY_NOT_SUPPORTED, from Windows 8 */
#define LARGEST_WRITE (1u << 30)
/* A virus scanner or an indexer often has a new file open for a moment. */
#define MOVE_TRIES 10
#define MOVE_PAUSE_MS 20

static HANDLE create_new(const wchar_t *path)
{
	return CreateFileW(path, GENERIC_READ | GENERIC_WRITE, SHARE_ALL, NULL, CREATE_NEW,
			   FILE_ATTRIBUTE_NORMAL, NULL);
}

/* The space is taken now: where a file can be sparse, a full disk would be a fault later. */
static bool fill_with_zeros(HANDLE file, size_t bytes)
{
	static const char zeros[4096];

	for (size_t done = 0; done < bytes; done += sizeof(zeros))
		if (windows_write(file, zeros, min(bytes - done, sizeof(zeros))))
			return false;
	return true;
}

static void *map_file(HANDLE file, size_t bytes)
{
	HANDLE mapping = CreateFileMappingW(file, NULL, PAGE_READWRITE, 0, 0, NULL);
	void *memory = mapping ? MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, bytes) : NULL;

	if (mapping)
		CloseHandle(mapping);
	return memory;
}

void *os_map_file(size_t bytes, const char *directory, const char *name, bool *is_made)
{
	struct text joined = { 0 };

	text_printf(&joined, "%s\\%s", directory, name);

	wchar_t *path = joined.has_failed ? NULL : windows_path(joined.data);
	HANDLE file = path ? create_new(path) : INVALID_HANDLE_VALUE;
	text_free(&joined);
	free(path);
	*is_made = file != INVALID_HANDLE_VALUE;
	if (!*is_made)
		return NULL;

	void *memory = fill_with_zeros(file, bytes) ? map_file(file, bytes) : NULL;
	if (!memory && SetFilePointer(file, 0, NULL, FILE_BEGIN) == 0)
		SetEndOfFile(file);
	CloseHandle(file);
	return memory;
}

void *os_map(size_t bytes)
{
	return VirtualAlloc(NULL, bytes, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
}

void os_unmap(void *memory, size_t bytes)
{
	MEMORY_BASIC_INFORMATION region;

	(void)bytes;
	if (VirtualQuery(memory, &region, sizeof(region)) && region.Type == MEM_MAPPED)
		UnmapViewOfFile(memory);
	else
		VirtualFree(memory, 0, MEM_RELEASE);
}

DWORD windows_write(HANDLE file, const void *data, size_t bytes)
{
	for (const char *next = data; bytes;) {
		DWORD written;

		if (!WriteFile(file, next, (DWORD)(bytes < LARGEST_WRITE ? bytes : LARGEST_WRITE),
			       &written, NULL))
			return GetLastError();
		next += written;
		bytes -= written;
	}
	return 0;
}

/* Such as NUL, CON or a named pipe. */
static bool is_stream(const wchar_t *path)
{
	size_t length = wcslen(DEVICE_PREFIX);

	return !wcsncmp(path, DEVICE_PREFIX, length) && !(path[length] && path[length + 1] == L':');
}

/* From here on, a DWORD is 0 or a Windows error. */
static DWORD write_stream(const wchar_t *path, const void *data, size_t bytes)
{
	HANDLE file = CreateFileW(path, GENERIC_WRITE, SHARE_ALL, NULL, OPEN_EXISTING, 0, NULL);

	if (file == INVALID_HANDLE_VALUE)
		return GetLastError();

	DWORD cause = windows_write(file, data, bytes);
	CloseHandle(file);
	return cause;
}

/* So that the link stays, and the file that it leads to is replaced. */
static void follow_link(wchar_t **path)
{
	HANDLE file = CreateFileW(*path, 0, SHARE_ALL, NULL, OPEN_EXISTING, 0, NULL);

	if (file == INVALID_HANDLE_VALUE)
		return;

	DWORD count = GetFinalPathNameByHandleW(file, NULL, 0, 0) + 1;
	wchar_t *target = calloc(count, sizeof(*target));
	if (target && GetFinalPathNameByHandleW(file, target, count, 0) && *target) {
		free(*path);
		*path = target;
	} else {
		free(target);
	}
	CloseHandle(file);
}

static DWORD locate(wchar_t **target, const char *path)
{
	*target = *path ? windows_path(path) : NULL;
	if (!*target)
		return *path ? GetLastError() : ERROR_PATH_NOT_FOUND;
	if (is_stream(*target))
		return 0;

	const wchar_t *last = wcsrchr(*target, L'\\');
	if (!last || !last[1] || wcspbrk(last, L"<>:\"|?*"))
		return ERROR_INVALID_NAME;

	DWORD attributes = GetFileAttributesW(*target);
	if (attributes == INVALID_FILE_ATTRIBUTES)
		return 0;
	if (attributes & FILE_ATTRIBUTE_DIRECTORY)
		return IS_A_FOLDER;
	if (attributes & FILE_ATTRIBUTE_REPARSE_POINT)
		follow_link(target);
	return attributes & FILE_ATTRIBUTE_READONLY ? ERROR_ACCESS_DENIED : 0;
}

static DWORD move_over(const wchar_t *temporary, const wchar_t *target)
{
	for (int tries = 1;; tries++) {
		if (MoveFileExW(temporary, target,
				MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH))
			return 0;

		DWORD cause = GetLastError();
		if (tries == MOVE_TRIES ||
		    (cause != ERROR_ACCESS_DENIED && cause != ERROR_SHARING_VIOLATION))
			return cause;
		Sleep(MOVE_PAUSE_MS);
	}
}

/* A trial only makes the temporary file. */
static DWORD replace(const wchar_t *target, const void *data, size_t bytes, bool is_trial)
{
	size_t folder_length = (size_t)(wcsrchr(target, L'\\') - target) + 1;
	wchar_t *temporary = calloc(folder_length + TEMPORARY_NAME_LENGTH, sizeof(*temporary));

	if (!temporary)
		return ERROR_NOT_ENOUGH_MEMORY;
	wmemcpy(temporary, target, folder_length);
	swprintf(temporary + folder_length, TEMPORARY_NAME_LENGTH, L".tare-%lu-%llx",
		 GetCurrentThreadId(), (unsigned long long)os_time_ns());

	HANDLE file = create_new(temporary);
	DWORD cause =
		file == INVALID_HANDLE_VALUE ? GetLastError() : windows_write(file, data, bytes);
	if (file != INVALID_HANDLE_VALUE) {
		if (!cause && !is_trial && !FlushFileBuffers(file))
			cause = GetLastError();
		CloseHandle(file);
		if (!cause && !is_trial)
			cause = move_over(temporary, target);
		if (cause || is_trial)
			DeleteFileW(temporary);
	}
	free(temporary);
	return cause;
}

static int write_to(const char *path, const void *data, size_t bytes, bool is_trial)
{
	char reason[WINDOWS_REASON_BYTES];
	wchar_t *target;
	DWORD cause = locate(&target, path);

	if (!cause && target && !is_stream(target))
		cause = replace(target, data, bytes, is_trial);
	else if (!cause && target && !is_trial)
		cause = write_stream(target, data, bytes);
	free(target);
	if (!cause)
		return 0;
	return fail(TARE_EIO, "cannot write '%s': %s; choose another path, or fix that", path,
		    cause == IS_A_FOLDER ? "it is a folder" : windows_reason(reason, cause));
}

int os_replace_file(const char *path, const void *data, size_t bytes)
{
	return write_to(path, data, bytes, false);
}

/* The file that the path leads to, for the caller to free; or NULL if there is none. */
static wchar_t *find_file(const char *path)
{
	wchar_t *target;

	if (!locate(&target, path) && target && !is_stream(target) &&
	    GetFileAttributesW(target) != INVALID_FILE_ATTRIBUTES)
		return target;
	free(target);
	return NULL;
}

bool os_has_file(const char *path)
{
	wchar_t *target = find_file(path);
	bool has_file = target;

	free(target);
	return has_file;
}

void os_discard_file(const char *path)
{
	wchar_t *target = find_file(path);

	if (target)
		DeleteFileW(target);
	free(target);
}

int os_check_replaceable(const char *path)
{
	return write_to(path, NULL, 0, true);
}

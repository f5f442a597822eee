#include "os/file_steps.h"
#include "windows_os.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)
#define DEVICE_PREFIX L"\\\\.\\"
#define IS_A_FOLDER 336 /* ERROR_DIRECTORY_NOT_SUPPORTED, from Windows 8 */
#define LARGEST_WRITE (1u << 30)
/* A virus scanner or an indexer often has a new file open for a moment. */
#define MOVE_TRIES 10
#define MOVE_PAUSE_MS 20

HANDLE windows_create_file(const wchar_t *path)
{
	return CreateFileW(path, GENERIC_READ | GENERIC_WRITE, SHARE_ALL, NULL, CREATE_NEW,
			   FILE_ATTRIBUTE_NORMAL, NULL);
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

int os_file_fail(const struct os_file *file, int cause)
{
	char reason[WINDOWS_REASON_BYTES];

	if (cause == ERROR_NO_UNICODE_TRANSLATION)
		return fail(TARE_EIO,
			    "cannot write '%s': its name is not UTF-8; give it in UTF-8, or choose "
			    "one in ASCII",
			    file->path);
	return fail(TARE_EIO, "cannot write '%s': %s; choose another path, or fix that", file->path,
		    cause == IS_A_FOLDER ? "it is a folder" : windows_reason(reason, (DWORD)cause));
}

const char *file_name_of(const char *path)
{
	return strrchr(path, '\\') + 1;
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

/* From here on, a DWORD is 0 or a Windows error. */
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

int file_locate(struct os_file *file)
{
	wchar_t *target;
	DWORD cause = locate(&target, file->path);

	if (!cause && target && !is_stream(target)) {
		file->target.data = windows_narrow(target);
		file->target.has_failed = !file->target.data;
		file->target.length = strlen(text_string(&file->target));
	}
	free(target);
	return (int)cause;
}

static HANDLE open_for_writing(const wchar_t *path)
{
	return CreateFileW(path, GENERIC_WRITE, SHARE_ALL, NULL, OPEN_EXISTING, 0, NULL);
}

static int open_handle(struct os_file *file, const char *path, HANDLE (*open)(const wchar_t *))
{
	wchar_t *wide = windows_path(path);

	file->handle = wide ? (intptr_t)open(wide) : OS_NO_HANDLE;

	DWORD cause = file->handle == OS_NO_HANDLE ? GetLastError() : 0;
	free(wide);
	return (int)cause;
}

int file_open_stream(struct os_file *file)
{
	return open_handle(file, file->path, open_for_writing);
}

int file_create_temporary(struct os_file *file)
{
	return open_handle(file, file->temporary.data, windows_create_file);
}

int file_write(struct os_file *file, const char *data, size_t bytes)
{
	DWORD cause = windows_write((HANDLE)file->handle, data, bytes);

	file->bytes += cause ? 0 : bytes;
	return (int)cause;
}

int file_sync(const struct os_file *file)
{
	return FlushFileBuffers((HANDLE)file->handle) ? 0 : (int)GetLastError();
}

int file_close(const struct os_file *file)
{
	return CloseHandle((HANDLE)file->handle) ? 0 : (int)GetLastError();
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

int file_move_over_target(const struct os_file *file)
{
	wchar_t *from = windows_path(file->temporary.data), *to = windows_path(file->target.data);
	DWORD cause = from && to ? move_over(from, to) : ERROR_NOT_ENOUGH_MEMORY;

	free(from);
	free(to);
	return (int)cause;
}

void file_remove(const char *path)
{
	wchar_t *wide = windows_path(path);

	if (wide)
		DeleteFileW(wide);
	free(wide);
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

/* Only making a file tells. A stream is left unopened, since a pipe's reader would see that. */
int os_check_replaceable(const char *path)
{
	struct os_file file = { .path = (char *)path };
	bool is_a_stream = !file_locate(&file) && !file.target.length;

	text_free(&file.target);
	if (is_a_stream)
		return 0;

	int error = os_file_open(&file, path, false);
	os_file_free(&file);
	return error;
}

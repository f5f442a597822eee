/* Between tare's UTF-8 and Windows's UTF-16. */
#include "windows_os.h"

#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

/* Leaves room for the name of a temporary file. */
#define LONGEST_PLAIN_PATH (MAX_PATH - 64)
#define VERBATIM L"\\\\?\\"
#define VERBATIM_SHARE L"\\\\?\\UNC"
/* Consoles before Windows 8 refuse much more at once. */
#define MOST_CHARACTERS 8192u

static void *allocate(size_t count, size_t bytes)
{
	void *memory = count ? calloc(count, bytes) : NULL;

	if (count && !memory)
		SetLastError(ERROR_NOT_ENOUGH_MEMORY);
	return memory;
}

wchar_t *windows_widen(const char *text)
{
	int count = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, NULL, 0);
	wchar_t *wide = allocate((size_t)count, sizeof(*wide));

	if (wide)
		MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, count);
	return wide;
}

char *windows_narrow(const wchar_t *text)
{
	int count = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
	char *narrow = allocate((size_t)count, 1);

	if (narrow)
		WideCharToMultiByte(CP_UTF8, 0, text, -1, narrow, count, NULL, NULL);
	return narrow;
}

static void make_verbatim(wchar_t *path)
{
	bool is_share = path[0] == L'\\';
	const wchar_t *prefix = is_share ? VERBATIM_SHARE : VERBATIM;

	if (is_share && (path[2] == L'?' || path[2] == L'.'))
		return;
	wmemmove(path + wcslen(prefix), path + is_share, wcslen(path + is_share) + 1);
	wmemcpy(path, prefix, wcslen(prefix));
}

wchar_t *windows_path(const char *path)
{
	wchar_t *given = windows_widen(path);
	DWORD count = given ? GetFullPathNameW(given, 0, NULL, NULL) : 0;
	wchar_t *full = allocate(count ? count + wcslen(VERBATIM_SHARE) : 0, sizeof(*full));

	if (full && GetFullPathNameW(given, count, full, NULL) > LONGEST_PLAIN_PATH && *full)
		make_verbatim(full);
	free(given);
	return full;
}

const char *windows_reason(char buffer[WINDOWS_REASON_BYTES], DWORD error)
{
	wchar_t words[WINDOWS_REASON_BYTES];
	DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
					      FORMAT_MESSAGE_MAX_WIDTH_MASK,
				      NULL, error, 0, words, WINDOWS_REASON_BYTES, NULL);

	while (length && wcschr(L" .\r\n", words[length - 1]))
		words[--length] = L'\0';
	if (!length ||
	    !WideCharToMultiByte(CP_UTF8, 0, words, -1, buffer, WINDOWS_REASON_BYTES, NULL, NULL))
		snprintf(buffer, WINDOWS_REASON_BYTES, "Windows error %lu", error);
	return buffer;
}

DWORD windows_write_console(HANDLE console, const char *string)
{
	wchar_t *wide = windows_widen(string);
	DWORD cause = wide ? 0 : GetLastError(), written = 0;

	for (const wchar_t *next = wide; wide && !cause && *next; next += written) {
		DWORD count = (DWORD)wcsnlen(next, MOST_CHARACTERS);

		count -= count > 1 && IS_HIGH_SURROGATE(next[count - 1]);
		if (!WriteConsoleW(console, next, count, &written, NULL))
			cause = GetLastError();
	}
	free(wide);
	return cause;
}

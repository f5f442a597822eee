#include "os/memory.h"

#include "base/text.h"
#include "windows_os.h"

#include <stdlib.h>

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
	HANDLE file = path ? windows_create_file(path) : INVALID_HANDLE_VALUE;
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

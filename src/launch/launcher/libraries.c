/* The launcher's libraries are among the command's own. */
#include "launcher.h"

#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/auxv.h>

struct listing {
	char *next;
	size_t room;
	const char *strings; /* of the command's dynamic section */
};

static const char *find_strings(uintptr_t bias)
{
	const ElfW(Dyn) *entry = _DYNAMIC;

	while (entry->d_tag != DT_STRTAB)
		entry++;
	/* glibc relocates this address, and musl does not. */
	return (const char *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < bias ? bias : 0));
}

/* Any other was preloaded, or loaded on first use. */
static bool is_needed(const char *strings, const char *path)
{
	for (const ElfW(Dyn) *entry = _DYNAMIC; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_NEEDED &&
		    !strcmp(strings + entry->d_un.d_val, basename(path)))
			return true;
	return false;
}

/* The command itself comes first. */
static int add(struct dl_phdr_info *object, size_t size, void *context)
{
	struct listing *listing = context;
	const char *path = object->dlpi_name;
	size_t bytes = strlen(path) + 1;

	(void)size;
	if (!listing->strings) {
		listing->strings = find_strings(object->dlpi_addr);
	} else if (path[0] == '/' && bytes < listing->room &&
		   (object->dlpi_addr == getauxval(AT_BASE) || is_needed(listing->strings, path))) {
		memcpy(listing->next, path, bytes);
		listing->next += bytes;
		listing->room -= bytes;
	}
	return 0;
}

void launcher_list_libraries(char *paths, size_t bytes)
{
	struct listing listing = { paths, bytes, NULL };

	dl_iterate_phdr(add, &listing);
	paths[listing.next - paths] = '\0';
}

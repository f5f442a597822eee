/* Shared libraries that are loaded on first use, so that they slow no program's start. Linux only.
 */
#ifndef OS_LAZY_LIBRARY_H
#define OS_LAZY_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>

struct lazy_function {
	const char *name;
	void *pointer; /* to the function pointer that gets its address */
};

/*
 * Gives NULL, or the dynamic linker's reason, which lasts until this thread next uses it. The
 * library stays loaded.
 */
const char *lazy_library_load(const char *file, const struct lazy_function *functions,
			      size_t count);
/* Whether such a reason is a lack of memory or descriptors, and no fault of the library. */
bool lazy_library_lacked_room(const char *reason);

#endif

#include "os/lazy_library.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

const char *lazy_library_load(const char *file, const struct lazy_function *functions, size_t count)
{
	void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);

	for (size_t i = 0; i < count; i++) {
		void *address = library ? dlsym(library, functions[i].name) : NULL;

		if (!address) {
			const char *reason = dlerror();

			return reason ? reason : "a function is missing";
		}
		memcpy(functions[i].pointer, &address, sizeof(address));
	}
	return NULL;
}

bool lazy_library_lacked_room(const char *reason)
{
	return strstr(reason, strerror(EMFILE)) || strstr(reason, strerror(ENOMEM)) ||
	       strstr(reason, "failed to map") || strstr(reason, "cannot map") ||
	       strstr(reason, "out of memory");
}

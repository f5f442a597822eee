/* C++ names, by the installed C++ runtime. It is loaded for the first name that needs it. */
#include "parts.h"

#include "os/lazy_library.h"

#include <dlfcn.h>
#include <errno.h>

typedef char *demangler(const char *name, char *buffer, size_t *bytes, int *status);

static demangler *find_demangler(void)
{
	static const char *const runtimes[] = { "libstdc++.so.6", "libc++abi.so.1" };
	static demangler *found;
	static size_t tried;

	while (!found && tried < ARRAY_COUNT(runtimes)) {
		void *runtime = dlopen(runtimes[tried++], RTLD_NOW | RTLD_LOCAL);

		found = runtime ? (demangler *)dlsym(runtime, "__cxa_demangle") : NULL;
		errno = runtime ? 0 : lazy_library_shortage(dlerror());
		symbols_notice_shortage();
	}
	return found;
}

char *demangle(const char *raw_name)
{
	/* Any other name would be read as a type: "f" as "float". */
	demangler *cxa_demangle = strncmp(raw_name, "_Z", 2) ? NULL : find_demangler();
	int status;

	if (!cxa_demangle)
		return NULL;

	size_t length = strcspn(raw_name, "@");
	char *bare = strndup(raw_name, length);
	char *name = bare ? cxa_demangle(bare, NULL, NULL, &status) : NULL;
	struct text whole = { 0 };
	if (name)
		text_printf(&whole, "%s%s", name, raw_name + length);
	free(bare);
	free(name);
	return whole.data;
}

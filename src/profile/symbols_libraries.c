/* libdw and the C++ demangler, loaded on first use so that they slow no counted program's start. */
#include "symbols_parts.h"

#include <dlfcn.h>

struct libdw libdw;

#define LIBDW_ENTRY(name) { #name, &libdw.name },

int libdw_load(void)
{
	static const struct {
		const char *name;
		void *pointer;
	} entries[] = { LIBDW_FUNCTIONS(LIBDW_ENTRY) };
	static bool is_loaded;

	if (is_loaded)
		return 0;

	/* It brings libelf with it. */
	void *library = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
	for (size_t i = 0; i < ARRAY_COUNT(entries); i++) {
		void *function = library ? dlsym(library, entries[i].name) : NULL;

		if (!function)
			return fail(TARE_ENOTSUP,
				    "symbols need libdw 0.171 or later (%s); install libdw1",
				    dlerror());
		memcpy(entries[i].pointer, &function, sizeof(function));
	}
	libdw.elf_version(EV_CURRENT);
	is_loaded = true;
	return 0;
}

char *demangle(const char *raw_name)
{
	static const char *const runtimes[] = { "libstdc++.so.6", "libc++abi.so.1" };
	static char *(*cxa_demangle)(const char *, char *, size_t *, int *);
	static size_t tried;
	int status;

	/* Any other name would be read as a type: "f" as "float". */
	if (strncmp(raw_name, "_Z", 2) != 0)
		return NULL;
	while (!cxa_demangle && tried < ARRAY_COUNT(runtimes)) {
		void *library = dlopen(runtimes[tried++], RTLD_LAZY | RTLD_LOCAL);

		if (library)
			*(void **)&cxa_demangle = dlsym(library, "__cxa_demangle");
	}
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

/* libdw and the C++ demangler, loaded on first use so that they slow no counted program's start. */
#include "parts.h"

#include "os/lazy_library.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>

struct libdw libdw;

#define SPARE_BYTES (8u << 20)

static int shortage;

static bool is_limited(unsigned resource)
{
	struct rlimit limit;

	return !getrlimit(resource, &limit) && limit.rlim_cur != RLIM_INFINITY;
}

void symbols_notice_shortage(void)
{
	int cause = errno;

	/* With no limit, ENOMEM is from a malloc that could not use brk, and then used mmap. */
	if (cause == EMFILE || cause == ENFILE ||
	    (cause == ENOMEM && (is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA))))
		shortage = cause;
	errno = cause;
}

bool libdw_has_room(void)
{
	void *spare =
		mmap(NULL, SPARE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (spare == MAP_FAILED)
		shortage = ENOMEM;
	return spare != MAP_FAILED && !munmap(spare, SPARE_BYTES);
}

int symbols_shortage(void)
{
	return shortage;
}

void symbols_raise_file_limit(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

/* The dynamic linker leaves errno alone. */
static const char *load(const char *file, const struct lazy_function *functions, size_t count)
{
	const char *problem = lazy_library_load(file, functions, count);

	if (problem && strstr(problem, strerror(EMFILE)))
		shortage = EMFILE;
	else if (problem && (strstr(problem, "failed to map") || strstr(problem, strerror(ENOMEM))))
		shortage = ENOMEM;
	return problem;
}

#define LIBDW_ENTRY(name) { #name, &libdw.name },

int libdw_load(void)
{
	static const struct lazy_function entries[] = { LIBDW_FUNCTIONS(LIBDW_ENTRY) };
	static bool is_loaded;

	if (is_loaded)
		return 0;

	/* It brings libelf with it. */
	const char *problem = load("libdw.so.1", entries, ARRAY_COUNT(entries));
	if (problem)
		return fail(TARE_ENOTSUP,
			    "symbols need libdw 0.171 or later (%s); install libdw1t64 or libdw1",
			    problem);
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
	while (!cxa_demangle && tried < ARRAY_COUNT(runtimes))
		load(runtimes[tried++], &(struct lazy_function){ "__cxa_demangle", &cxa_demangle },
		     1);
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

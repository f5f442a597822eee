/*
 * Finds a function in a shared library, by its C or C++ name, exported or not.
 *
 * Two builds of a library in one process may run each other's code: the dynamic linker loads only
 * one library of each name, and keeps only one of each C++ inline variable. Where that would
 * happen, each build gets a namespace of its own.
 */
#include "bench/subjects/worker.h"

#include "base/words.h"
#include "os/lazy_library.h"
#include "symbols/elf_file/elf_file.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_FILES 1024u

struct loaded_library {
	void *handle;
	const struct link_map *map;
};

struct file_list {
	uint32_t count;
	struct file_id {
		dev_t device;
		ino_t inode;
	} files[MAX_FILES];
};

static struct {
	const char *library;
	void *handle;
} apart[2];

static void *open_in(Lmid_t space, const char *library)
{
	char path[JOB_PATH_BYTES + 2];

	/* Without a slash, the dynamic linker would look everywhere but here. */
	snprintf(path, sizeof(path), "%s%s",
		 !strchr(library, '/') && !access(library, F_OK) ? "./" : "", library);
	return space == LM_ID_BASE ? dlopen(path, RTLD_NOW | RTLD_LOCAL)
				   : dlmopen(space, path, RTLD_NOW | RTLD_LOCAL);
}

static int fail_to_load(const char *library)
{
	const char *reason = dlerror(), *remedy = "give a shared library, built with -shared -fPIC";

	if (strstr(reason, "undefined symbol"))
		remedy = "link it with the library that has that symbol";
	else if (strstr(reason, strerror(ENOENT)) && !access(library, F_OK))
		remedy = "add the folder of what it needs to LD_LIBRARY_PATH";
	else if (lazy_library_shortage(reason))
		remedy = "see the limits in 'ulimit -a'";
	return fail(TARE_EINVAL, "cannot load '%s': %s; %s", library, reason, remedy);
}

static int open_library(struct loaded_library *loaded, const char *library)
{
	*loaded = (struct loaded_library){ 0 };
	for (size_t i = 0; i < ARRAY_COUNT(apart); i++)
		if (apart[i].handle && !strcmp(apart[i].library, library))
			loaded->handle = apart[i].handle;
	if (!loaded->handle)
		loaded->handle = open_in(LM_ID_BASE, library);
	if (!loaded->handle || dlinfo(loaded->handle, RTLD_DI_LINKMAP, &loaded->map))
		return fail_to_load(library);
	return 0;
}

/*
 * Opens its file, or leaves `file` closed if that cannot be read. This loads libelf and the
 * system's zlib, so load all of the user's libraries first: they may bring a zlib of their own.
 */
static int read_library(const struct loaded_library *loaded, struct elf_file *file)
{
	int error = elf_load_library("benchmarks of functions");

	if (!error)
		elf_file_open(file, loaded->map->l_name, ELF_C_READ_MMAP);
	return error;
}

struct search {
	const char *name;
	struct text mangled, mangled_static;
	struct suggestion nearest;
	const char *found_name; /* NULL until there is one */
	GElf_Sym found;
	bool is_code;
};

/* The Itanium ABI's name for `void a::b::f()`. A static function has an L before its own part. */
static void mangle(struct text *mangled, const char *name, bool is_static)
{
	bool is_nested = strstr(name, "::");

	text_add(mangled, is_nested ? "_ZN" : "_Z");
	for (const char *part = name; *part && *part != '('; part += strspn(part, ":")) {
		int length = (int)strcspn(part, ":(");

		text_printf(mangled, "%s%d%.*s", is_static && part[length] != ':' ? "L" : "",
			    length, length, part);
		part += length;
	}
	text_add(mangled, is_nested ? "Ev" : "v");
}

/* "f()" and "f(void)" mean f. */
static bool is_plain_name(const char *name, const char *symbol)
{
	size_t length = strcspn(name, "(");

	return !strncmp(name, symbol, length) && !symbol[length];
}

/* False if there is no such table. */
static bool search_table(struct search *search, Elf *elf, const char *table_name)
{
	const struct elf_table table = elf_table_named(elf, table_name);
	const char *name;
	GElf_Sym symbol;
	GElf_Shdr home;

	for (size_t i = 0; (name = elf_table_read(&table, i, &symbol)); i++) {
		if (!*name || !elf_table_home(&table, &symbol, &home))
			continue;
		if (is_plain_name(search->name, name) || !strcmp(name, search->mangled.data) ||
		    !strcmp(name, search->mangled_static.data)) {
			/* An exported symbol comes before a static one of the same name. */
			if (search->found_name && GELF_ST_BIND(symbol.st_info) == STB_LOCAL)
				continue;
			search->found_name = name;
			search->found = symbol;
			search->is_code = home.sh_flags & SHF_EXECINSTR;
		} else if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC) {
			suggestion_offer(&search->nearest, name);
		}
	}
	return table.symbols;
}

static int fail_missing(const struct search *search, const char *library)
{
	if (search->nearest.best)
		return fail(TARE_EUNKNOWN, "'%s' has no symbol '%s'; did you mean '%s'?", library,
			    search->name, search->nearest.best);
	return fail(
		TARE_EUNKNOWN,
		"'%s' has no symbol '%s'; 'nm -D' lists what it exports. It must be a void f(void)",
		library, search->name);
}

/* dlsym alone would also find what the library merely imports, and would take data for code. */
static int find_address(struct search *search, const struct loaded_library *loaded, Elf *elf,
			const char *library, void **address)
{
	bool has_sections = search_table(search, elf, ".dynsym");
	void *handle = loaded->handle;

	search_table(search, elf, ".symtab");
	if (!has_sections && ((*address = dlsym(handle, search->name)) ||
			      (*address = dlsym(handle, search->mangled.data))))
		return 0;
	if (!search->found_name)
		return fail_missing(search, library);
	if (!search->is_code)
		return fail(TARE_EINVAL, "'%s' in '%s' is data; name a function", search->name,
			    library);
	/* Only the dynamic linker knows the default version, and an indirect function's pick. */
	if (GELF_ST_BIND(search->found.st_info) != STB_LOCAL &&
	    (*address = dlsym(handle, search->found_name)))
		return 0;
	*address = (void *)(loaded->map->l_addr + search->found.st_value);
	return 0;
}

int function_load(const char *library, const char *symbol, tare_bench_function *function)
{
	struct search search = { .name = symbol, .nearest.word = symbol };
	struct loaded_library loaded;
	struct elf_file file;
	void *address = NULL;

	int error = open_library(&loaded, library);
	if (error || (error = read_library(&loaded, &file)))
		return error;
	mangle(&search.mangled, symbol, false);
	mangle(&search.mangled_static, symbol, true);
	error = search.mangled.has_failed || search.mangled_static.has_failed
			? fail_out_of_memory()
			: find_address(&search, &loaded, file.elf, library, &address);
	*function = (tare_bench_function)address;
	text_free(&search.mangled);
	text_free(&search.mangled_static);
	elf_file_close(&file);
	return error;
}

static void list_loaded_files(struct file_list *list)
{
	struct stat status;

	for (const struct link_map *map = _r_debug.r_map; map && list->count < MAX_FILES;
	     map = map->l_next)
		if (!stat(map->l_name, &status))
			list->files[list->count++] =
				(struct file_id){ status.st_dev, status.st_ino };
}

/* What a process that loads only this library has. The list stays empty if loading fails. */
static int list_files_alone(struct file_list *shared, const char *library)
{
	pid_t child = fork();

	if (child < 0)
		return fail(TARE_ENOMEM,
			    "cannot start a process: %s; see the limits in 'ulimit -a'",
			    strerror(errno));
	if (!child) {
		if (open_in(LM_ID_BASE, library))
			list_loaded_files(shared);
		_exit(0);
	}
	waitpid(child, NULL, 0);
	return 0;
}

static bool are_all_loaded(const struct file_list *wanted)
{
	struct file_list loaded = { 0 };
	uint32_t found = 0;

	list_loaded_files(&loaded);
	for (uint32_t i = 0; i < wanted->count; i++)
		for (uint32_t j = 0; j < loaded.count; j++)
			found += wanted->files[i].device == loaded.files[j].device &&
				 wanted->files[i].inode == loaded.files[j].inode;
	return found >= wanted->count;
}

static bool uses_variables_of(const struct loaded_library *new, const struct loaded_library *old)
{
	struct elf_file file;
	bool is_shared = false;
	const char *name;
	GElf_Sym symbol;

	/* Without libelf, function_load is about to fail too. */
	if (read_library(new, &file))
		return false;

	const struct elf_table table = elf_table_named(file.elf, ".dynsym");
	for (size_t i = 0; !is_shared && (name = elf_table_read(&table, i, &symbol)); i++) {
		void *owner;
		Dl_info unused;

		is_shared = GELF_ST_BIND(symbol.st_info) == STB_GNU_UNIQUE &&
			    dladdr1(dlsym(new->handle, name), &unused, &owner, RTLD_DL_LINKMAP) &&
			    owner == old->map;
	}
	elf_file_close(&file);
	return is_shared;
}

static int find_clash(const char *const libraries[2], struct file_list *alone, bool *has_clash)
{
	struct loaded_library old = { 0 }, new = { 0 };
	int error = list_files_alone(alone, libraries[1]);

	if (!error && !(error = open_library(&old, libraries[0]))) {
		/* What it lacks may be what the other build has hidden from it. */
		error = open_library(&new, libraries[1]);
		*has_clash = error ? alone->count
				   : old.map != new.map && (!are_all_loaded(alone) ||
							    uses_variables_of(&new, &old));
	}
	return *has_clash ? 0 : error;
}

int function_load_rivals(const char *old, const char *new)
{
	const char *const libraries[] = { old, new };
	bool has_clash = false;

	if (!strcmp(old, new))
		return 0;

	struct file_list *alone = mmap(NULL, sizeof(*alone), PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (alone == MAP_FAILED)
		return fail_out_of_memory();

	int error = find_clash(libraries, alone, &has_clash);
	munmap(alone, sizeof(*alone));
	/* Both move, so that neither has the advantage of the first C library. */
	for (size_t i = 0; i < ARRAY_COUNT(apart) && has_clash && !error; i++) {
		apart[i].library = libraries[i];
		apart[i].handle = open_in(LM_ID_NEWLM, libraries[i]);
		error = apart[i].handle ? 0 : fail_to_load(libraries[i]);
	}
	return error;
}

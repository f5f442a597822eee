/*
 * Two builds of a library in one process may run each other's code: the dynamic linker loads only
 * one library of each name, and keeps only one of each C++ inline variable. Where that would
 * happen, each build gets a namespace of its own.
 */
#include "loader.h"

#include "bench/subjects/kinds.h"
#include "os/lazy_library.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_FILES 1024u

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

int loader_open(struct loaded_library *loaded, const char *library)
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

int loader_read(const struct loaded_library *loaded, struct elf_file *file)
{
	int error = elf_load_library("benchmarks of functions");

	if (!error)
		elf_file_open(file, loaded->map->l_name, ELF_C_READ_MMAP);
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
	if (loader_read(new, &file))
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

	if (!error && !(error = loader_open(&old, libraries[0]))) {
		/* What it lacks may be what the other build has hidden from it. */
		error = loader_open(&new, libraries[1]);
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

/* Finds a function in a shared library, by its C or C++ name, exported or not. */
#include "bench/subjects/kinds.h"

#include "base/text.h"
#include "base/words.h"
#include "loader.h"

#include <dlfcn.h>
#include <string.h>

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

	int error = loader_open(&loaded, library);
	if (error || (error = loader_read(&loaded, &file)))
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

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
	const elf_symbol *found;
	const char *found_name;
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

static void search_table(struct search *search, const struct elf_file *file, uint32_t section)
{
	size_t count;
	const elf_symbol *symbols = elf_file_items(file, section, sizeof(*symbols), &count);

	for (size_t i = 0; i < count; i++) {
		const char *name =
			elf_file_string(file, file->sections[section].sh_link, symbols[i].st_name);
		bool is_exact = is_plain_name(search->name, name);

		if (symbols[i].st_shndx == SHN_UNDEF ||
		    symbols[i].st_shndx >= file->section_count || !*name)
			continue;
		if (is_exact || !strcmp(name, search->mangled.data) ||
		    !strcmp(name, search->mangled_static.data)) {
			/* An exported symbol comes before a static one of the same name. */
			if (search->found && ELF64_ST_BIND(symbols[i].st_info) == STB_LOCAL)
				continue;
			search->found = &symbols[i];
			search->found_name = name;
		} else if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC) {
			suggestion_offer(&search->nearest, name);
		}
	}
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
static int find_address(struct search *search, const struct loaded_library *loaded,
			const char *library, void **address)
{
	const struct elf_file *file = &loaded->file;
	void *handle = loaded->handle;

	for (uint32_t i = 0; i < file->section_count; i++)
		if (file->sections[i].sh_type == SHT_DYNSYM ||
		    file->sections[i].sh_type == SHT_SYMTAB)
			search_table(search, file, i);
	if (!file->section_count && ((*address = dlsym(handle, search->name)) ||
				     (*address = dlsym(handle, search->mangled.data))))
		return 0;
	if (!search->found)
		return fail_missing(search, library);
	if (!(file->sections[search->found->st_shndx].sh_flags & SHF_EXECINSTR))
		return fail(TARE_EINVAL, "'%s' in '%s' is data; name a function", search->name,
			    library);
	/* Only the dynamic linker knows the default version, and an indirect function's pick. */
	if (ELF64_ST_BIND(search->found->st_info) != STB_LOCAL &&
	    (*address = dlsym(handle, search->found_name)))
		return 0;
	*address = (void *)(loaded->map->l_addr + search->found->st_value);
	return 0;
}

int function_load(const char *library, const char *symbol, tare_bench_function *function)
{
	struct search search = { .name = symbol, .nearest.word = symbol };
	const char *parameters = symbol + strcspn(symbol, "(");
	struct loaded_library loaded;
	void *address = NULL;

	if (*parameters && strcmp(parameters, "()") != 0 && strcmp(parameters, "(void)") != 0)
		return fail(TARE_EINVAL, "'%s' takes arguments; wrap it in a void f(void)", symbol);

	int error = loader_open(&loaded, library);
	if (error)
		return error;
	mangle(&search.mangled, symbol, false);
	mangle(&search.mangled_static, symbol, true);
	error = search.mangled.has_failed || search.mangled_static.has_failed
			? fail_out_of_memory()
			: find_address(&search, &loaded, library, &address);
	*function = (tare_bench_function)address;
	text_free(&search.mangled);
	text_free(&search.mangled_static);
	elf_file_unmap(&loaded.file);
	return error;
}

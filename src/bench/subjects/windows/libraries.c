/* Finds a function that a DLL exports, under any name that compilers give a void f(void). */
#include "bench/subjects/worker.h"

#include "base/words.h"
#include "os/windows/windows_os.h"

#define EXECUTABLE                                                                                 \
	(PAGE_EXECUTE | PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY)

static int fail_to_load(const char *library, DWORD cause, bool exists)
{
	char reason[WINDOWS_REASON_BYTES];

	if (cause == ERROR_BAD_EXE_FORMAT || cause == ERROR_EXE_MACHINE_TYPE_MISMATCH)
		return fail(
			TARE_EINVAL,
			"cannot load '%s': it is no %d-bit DLL; give one, or use the tare.exe of "
			"its width",
			library, (int)sizeof(void *) * 8);
	if (cause == ERROR_MOD_NOT_FOUND && exists)
		return fail(TARE_EINVAL,
			    "cannot load '%s': a DLL that it needs is missing; put that beside it",
			    library);
	return fail(TARE_EINVAL, "cannot load '%s': %s; give the path of a DLL", library,
		    windows_reason(reason, cause));
}

/* A file here comes first, and what it needs is looked for beside it. */
static int open_library(HMODULE *module, const char *library)
{
	wchar_t *path = windows_path(library), *name = windows_widen(library);
	bool exists = path && GetFileAttributesW(path) != INVALID_FILE_ATTRIBUTES;

	*module = exists ? LoadLibraryExW(path, NULL, LOAD_WITH_ALTERED_SEARCH_PATH)
			 : LoadLibraryW(name ? name : L"");

	int error = *module ? 0 : fail_to_load(library, GetLastError(), exists);
	free(path);
	free(name);
	return error;
}

/* Plain, cdecl and stdcall as x86 decorates them, and C++ by Microsoft and by gcc. */
static FARPROC find_export(HMODULE module, const char *symbol)
{
	static const char *const forms[][2] = { { "", "" },   { "_", "" },	  { "_", "@0" },
						{ "", "@0" }, { "?", "@@YAXXZ" }, { "_Z", "v" } };
	int length = (int)strcspn(symbol, "(");
	FARPROC address = NULL;

	for (size_t i = 0; i < ARRAY_COUNT(forms) && !address; i++) {
		struct text name = { 0 };

		text_add(&name, forms[i][0]);
		if (!strcmp(forms[i][0], "_Z"))
			text_printf(&name, "%d", length);
		text_printf(&name, "%.*s%s", length, symbol, forms[i][1]);
		address = name.has_failed ? NULL : GetProcAddress(module, name.data);
		text_free(&name);
	}
	return address;
}

/* Where that table is, from the module's start; or 0. */
static DWORD place_of(HMODULE module, int table)
{
	const char *base = (const char *)module;
	const IMAGE_NT_HEADERS *headers =
		(const void *)(base + ((const IMAGE_DOS_HEADER *)base)->e_lfanew);

	return headers->OptionalHeader.DataDirectory[table].VirtualAddress;
}

static int fail_missing(HMODULE module, const char *library, const char *symbol)
{
	const char *base = (const char *)module;
	DWORD place = place_of(module, IMAGE_DIRECTORY_ENTRY_EXPORT);
	const IMAGE_EXPORT_DIRECTORY *exports = (const void *)(base + place);
	struct suggestion nearest = { .word = symbol };

	for (DWORD i = 0; place && i < exports->NumberOfNames; i++)
		suggestion_offer(&nearest,
				 base + ((const DWORD *)(base + exports->AddressOfNames))[i]);
	if (nearest.best)
		return fail(TARE_EUNKNOWN, "'%s' has no symbol '%s'; did you mean '%s'?", library,
			    symbol, nearest.best);
	return fail(TARE_EUNKNOWN,
		    "'%s' has no symbol '%s'; export a void f(void) with __declspec(dllexport)",
		    library, symbol);
}

int function_load(const char *library, const char *symbol, tare_bench_function *function)
{
	MEMORY_BASIC_INFORMATION memory;
	HMODULE module;

	int error = open_library(&module, library);
	if (error)
		return error;

	void *address = (void *)find_export(module, symbol);
	if (!address)
		return fail_missing(module, library, symbol);
	if (!VirtualQuery(address, &memory, sizeof(memory)) || !(memory.Protect & EXECUTABLE))
		return fail(TARE_EINVAL, "'%s' in '%s' is data; name a function", symbol, library);
	*function = (tare_bench_function)address;
	return 0;
}

/* Each side may well carry its own copy of one runtime. */
static bool is_same_build(const wchar_t *path, HMODULE loaded)
{
	static wchar_t other[LONGEST_PATH];
	FILE *files[] = { _wfopen(path, L"rb"),
			  loaded && GetModuleFileNameW(loaded, other, LONGEST_PATH)
				  ? _wfopen(other, L"rb")
				  : NULL };
	bool is_same = files[0] && files[1];

	for (int byte = 0; is_same && byte != EOF;)
		is_same = (byte = getc(files[0])) == getc(files[1]);
	for (size_t i = 0; i < ARRAY_COUNT(files); i++)
		if (files[i])
			fclose(files[i]);
	return is_same;
}

/* Whether a DLL of that name lies beside the module, and yet one from elsewhere is loaded. */
static bool is_hidden_by_another(HMODULE module, const char *name)
{
	static wchar_t beside[LONGEST_PATH + MAX_PATH];
	wchar_t *wide = windows_widen(name);
	wchar_t *slash =
		GetModuleFileNameW(module, beside, LONGEST_PATH) ? wcsrchr(beside, L'\\') : NULL;
	bool is_hidden = false;

	if (slash && wide && wcslen(wide) < MAX_PATH) {
		wcscpy(slash + 1, wide);
		is_hidden = GetFileAttributesW(beside) != INVALID_FILE_ATTRIBUTES &&
			    !GetModuleHandleW(beside) &&
			    !is_same_build(beside, GetModuleHandleW(wide));
	}
	free(wide);
	return is_hidden;
}

/* Windows has no namespaces for DLLs. What it can do is to refuse a pair that would share one. */
static int check_imports(HMODULE module, const char *library)
{
	const char *base = (const char *)module;
	DWORD place = place_of(module, IMAGE_DIRECTORY_ENTRY_IMPORT);
	const IMAGE_IMPORT_DESCRIPTOR *import = (const void *)(base + place);

	for (; place && import->Name; import++)
		if (is_hidden_by_another(module, base + import->Name))
			return fail(TARE_ENOTSUP,
				    "'%s' would run the other side's '%s'; save each with 'tare "
				    "bench -o FILE.json', and compare the files",
				    library, base + import->Name);
	return 0;
}

int function_load_rivals(const char *old, const char *new)
{
	HMODULE module;
	int error;

	if ((error = open_library(&module, old)) || (error = open_library(&module, new)))
		return error;
	return check_imports(module, new);
}

/* Moving code needs a decoder, which the build for Windows lacks. */
void function_vary_placement(tare_bench_function function, struct placements *placements)
{
	(void)function;
	placements->has_copies = false;
}

int snippet_load(struct board *board, struct source *source)
{
	(void)board, (void)source;
	return fail(TARE_ENOTSUP, "--asm needs Linux; assemble the code into a DLL, and give "
				  "LIBRARY:FUNCTION");
}

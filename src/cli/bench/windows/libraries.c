/* Finds a function that a DLL exports, under any of the names that compilers give a void f(void).
 */
#include "platform.h"

#include "text.h"
#include "windows_os.h"
#include "words.h"

#include <stdlib.h>
#include <string.h>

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

static int fail_missing(HMODULE module, const char *library, const char *symbol)
{
	const char *base = (const char *)module;
	const IMAGE_NT_HEADERS *headers =
		(const void *)(base + ((const IMAGE_DOS_HEADER *)base)->e_lfanew);
	DWORD place =
		headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_EXPORT].VirtualAddress;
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

int platform_load_function(const char *library, const char *symbol, tare_bench_function *function)
{
	const char *parameters = symbol + strcspn(symbol, "(");
	MEMORY_BASIC_INFORMATION memory;
	HMODULE module;

	if (*parameters && strcmp(parameters, "()") != 0 && strcmp(parameters, "(void)") != 0)
		return fail(TARE_EINVAL, "'%s' takes arguments; wrap it in a void f(void)", symbol);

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

/* Moving code needs a decoder, which the build for Windows lacks. */
void platform_vary_placement(tare_bench_function function, struct placements *placements)
{
	(void)function;
	placements->has_copies = false;
}

int platform_build_snippet(struct board *board, struct source *source)
{
	(void)board, (void)source;
	return fail(TARE_ENOTSUP, "--asm needs Linux; assemble the code into a DLL, and give "
				  "LIBRARY:FUNCTION");
}

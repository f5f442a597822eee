/* Finds the ELF file that was recorded, and the debug file that belongs to it. */
#include "parts.h"

#include "base/units.h"
#include "os/process.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zlib.h>

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"
#define MAX_BUILD_ID_BYTES 64u

struct search {
	struct elf_file *found;
	bool (*accepts)(struct search *search, Elf *elf);
	const uint8_t *build_id;
	size_t build_id_bytes;
	char build_id_hex[2 * MAX_BUILD_ID_BYTES + 1]; /* "" if it can name no file */
	uint32_t debuglink_crc;
	uint64_t file_bytes;
	int64_t file_changed_ns;
};

static bool has_build_id(const struct search *search, Elf *elf)
{
	const void *id;
	ssize_t bytes = dwelf_elf_gnu_build_id(elf, &id);

	return bytes == (ssize_t)search->build_id_bytes &&
	       !memcmp(id, search->build_id, search->build_id_bytes);
}

static bool has_size_and_date(const struct search *search)
{
	struct stat status;

	if (!search->file_bytes || fstat(search->found->fd, &status))
		return true;

	int64_t changed_ns = status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec;
	return (uint64_t)status.st_size == search->file_bytes &&
	       (!search->file_changed_ns || changed_ns == search->file_changed_ns);
}

/* A debug file has the same build id and section headers as its program, but no code. */
static bool is_the_program(struct search *search, Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
		    header.sh_type == SHT_NOBITS)
			return false;
	return search->build_id_bytes ? has_build_id(search, elf) : has_size_and_date(search);
}

static bool has_section(Elf *elf, const char *name)
{
	return elf_section_named(elf, name, &(GElf_Shdr){ 0 });
}

static bool has_dwarf(Elf *elf)
{
	return has_section(elf, ".debug_info") || has_section(elf, ".zdebug_info");
}

static bool is_the_debug_file(struct search *search, Elf *elf)
{
	size_t size = 0;

	if (!has_dwarf(elf) && !has_section(elf, ".symtab"))
		return false;
	if (search->build_id_bytes)
		return has_build_id(search, elf);

	const void *bytes = elf_rawfile(elf, &size);
	return crc32_z(0, bytes, bytes ? size : 0) == search->debuglink_crc;
}

/* Does nothing once a file has been found. */
PRINTF_LIKE(2) static void try_path(struct search *search, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	int length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (search->found->elf || length >= PATH_MAX)
		return;
	errno = 0;
	if (!elf_file_open(search->found, path, ELF_C_READ_MMAP) &&
	    !search->accepts(search, search->found->elf))
		elf_file_close(search->found);
	symbols_notice_shortage();
}

static void set_build_id(struct search *search, const void *id, size_t bytes)
{
	search->build_id = id;
	search->build_id_bytes = bytes;
	for (size_t i = 0; bytes >= 2 && bytes <= MAX_BUILD_ID_BYTES && i < bytes; i++)
		snprintf(search->build_id_hex + 2 * i, 3, "%02x", search->build_id[i]);
}

static void try_build_id(struct search *search, const char *folder, const char *suffix)
{
	const char *hex = search->build_id_hex;

	if (hex[0])
		try_path(search, "%s/.build-id/%.2s/%s%s", folder, hex, hex + 2, suffix);
}

/* Where debuginfod-find and gdb keep what they have fetched. */
static void try_debuginfod_cache(struct search *search)
{
	static const struct {
		const char *variable, *folder;
	} caches[] = { { "DEBUGINFOD_CACHE_PATH", "" },
		       { "XDG_CACHE_HOME", "/debuginfod_client" },
		       { "HOME", "/.cache/debuginfod_client" },
		       { "HOME", "/.debuginfod_client_cache" } };

	for (size_t i = 0; search->build_id_hex[0] && i < ARRAY_COUNT(caches); i++) {
		const char *top = os_environment(caches[i].variable);

		if (top)
			try_path(search, "%s%s/%s/debuginfo", top, caches[i].folder,
				 search->build_id_hex);
	}
}

static int find_program(struct symbols *symbols, const struct symbols_request *request)
{
	struct search search = { .found = &symbols->file,
				 .accepts = is_the_program,
				 .file_bytes = request->file_bytes };
	const char *name = basename(request->path);

	set_build_id(&search, request->build_id, request->build_id_bytes);
	for (const char *const *place = request->places; place && *place; place++) {
		if (search.build_id_bytes || !strcmp(basename(*place), name))
			try_path(&search, "%s", *place);
		try_path(&search, "%s/%s", *place, request->path);
		try_path(&search, "%s/%s", *place, name);
		try_build_id(&search, *place, "");
	}
	/* A copy has a date of its own, so only the original is held to the recorded one. */
	search.file_changed_ns = request->file_changed_ns;
	try_path(&search, "%s", request->path);
	if (symbols->file.elf)
		return 0;

	int cause = elf_file_open(&symbols->file, request->path, ELF_C_READ_MMAP);
	elf_file_close(&symbols->file);
	if (cause)
		return fail(TARE_EIO, "cannot read '%s': %s", request->path,
			    cause == ENOEXEC ? "it is not an ELF file" : strerror(cause));
	if (!request->build_id_bytes && !request->file_bytes)
		return fail(TARE_EIO, "'%s' is a debug file, with no code", request->path);
	return fail(TARE_EINVALID, "'%s' has changed since the recording (its %s differs)",
		    request->path, request->build_id_bytes ? "build id" : "size or date");
}

static void find_debug_file(struct symbols *symbols, const char *const *places)
{
	struct search search = { .found = &symbols->debug_file, .accepts = is_the_debug_file };
	const void *id = NULL;
	ssize_t id_bytes = dwelf_elf_gnu_build_id(symbols->file.elf, &id);
	const char *link = dwelf_elf_gnu_debuglink(symbols->file.elf, &search.debuglink_crc);
	char folder[PATH_MAX];

	set_build_id(&search, id, id_bytes > 0 ? (size_t)id_bytes : 0);
	for (; (link || id_bytes > 0) && places && *places; places++) {
		try_path(&search, "%s", *places);
		try_build_id(&search, *places, ".debug");
		try_path(&search, "%s/%s", *places, link ? link : basename(symbols->file.path));
		try_path(&search, "%s/%s.debug", *places, basename(symbols->file.path));
	}
	try_build_id(&search, SYSTEM_DEBUG_FOLDER, ".debug");
	try_debuginfod_cache(&search);
	if (!link || !realpath(symbols->file.path, folder))
		return;
	*strrchr(folder, '/') = '\0';
	try_path(&search, "%s/%s", folder, link);
	try_path(&search, "%s/.debug/%s", folder, link);
	try_path(&search, SYSTEM_DEBUG_FOLDER "%s/%s", folder, link);
}

bool symbols_are_stripped(const struct symbols *symbols)
{
	/* The vDSO has no descriptor, and no package of symbols that a user would want. */
	return symbols && symbols->file.elf && symbols->file.fd >= 0 && !symbols->debug_file.elf &&
	       !has_section(symbols->file.elf, ".symtab");
}

int symbols_open_files(struct symbols *symbols, const struct symbols_request *request)
{
	int error = request->image_bytes ? 0 : find_program(symbols, request);

	if (request->image_bytes && elf_file_open_image(&symbols->file, request->path,
							request->image, request->image_bytes))
		return fail(TARE_EIO, "cannot read '%s': it is not an ELF file", request->path);
	if (!error && !request->is_for_unwinding && !has_dwarf(symbols->file.elf))
		find_debug_file(symbols, request->places);
	return error;
}

#include "os/lazy_library.h"

#include "base/error.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>

/* clang-format off */
/* libdwfl is left out on purpose: it asks debuginfod servers for what it cannot find. */
#define LIBDW(each)                                                                                \
	each(dwarf_attr_integrate) each(dwarf_begin_elf) each(dwarf_cfi_addrframe)                 \
	each(dwarf_cfi_end) each(dwarf_child) each(dwarf_cu_info) each(dwarf_end)                  \
	each(dwarf_filesrc) each(dwarf_formstring) each(dwarf_formudata) each(dwarf_frame_cfa)     \
	each(dwarf_frame_info) each(dwarf_frame_register) each(dwarf_get_units)                    \
	each(dwarf_getcfi_elf) each(dwarf_getsrc_die) each(dwarf_getsrcfiles) each(dwarf_lineno)   \
	each(dwarf_linesrc) each(dwarf_new_oom_handler) each(dwarf_next_cfi) each(dwarf_ranges)    \
	each(dwarf_siblingof) each(dwarf_tag) each(dwelf_elf_gnu_build_id)                         \
	each(dwelf_elf_gnu_debuglink)
#define LIBELF(each)                                                                               \
	each(elf_begin) each(elf_end) each(elf_getdata) each(elf_getdata_rawchunk)                 \
	each(elf_getident) each(elf_getscn) each(elf_getshdrstrndx) each(elf_kind)                 \
	each(elf_memory) each(elf_nextscn) each(elf_rawfile) each(elf_strptr) each(elf_version)    \
	each(gelf_getehdr) each(gelf_getnote) each(gelf_getphdr) each(gelf_getrela)                \
	each(gelf_getshdr) each(gelf_getsym)
#define LIBPFM(each)                                                                               \
	each(pfm_get_event_attr_info) each(pfm_get_event_info) each(pfm_get_event_next)            \
	each(pfm_get_os_event_encoding) each(pfm_get_pmu_info) each(pfm_initialize)                \
	each(pfm_strerror)
#define ZLIB(each) each(crc32_z)
#define ZSTD(each)                                                                                 \
	each(ZSTD_compressCCtx) each(ZSTD_createCCtx) each(ZSTD_createDCtx)                        \
	each(ZSTD_decompressDCtx) each(ZSTD_freeCCtx) each(ZSTD_freeDCtx)
#define ALL(each) LIBDW(each) LIBELF(each) LIBPFM(each) ZLIB(each) ZSTD(each)

#ifdef __i386__
#define JUMP_THROUGH(slot) "call 1f; 1: pop %eax; jmp *" slot "-1b(%eax)"
#else
#define JUMP_THROUGH(slot) "jmp *" slot "(%rip)"
#endif

/* A function of that name which jumps to the real one. It is hidden from the user's program. */
#define STUB(name)                                                                                 \
	static __attribute__((used)) void *name##_slot;                                            \
	__asm__(".pushsection .text; .globl " #name "; .hidden " #name "; .type " #name ", @function;" \
		#name ": " JUMP_THROUGH(#name "_slot") "; .popsection");
#define IMPORT(name) { #name, &name##_slot },
#define IMPORTS(list) (const struct import[]){ list(IMPORT) { NULL, NULL } }
/* clang-format on */

ALL(STUB)

struct import {
	const char *name;
	void **slot;
};

static struct library {
	const char *file;
	const char *package;
	const struct import *imports;
	bool is_loaded;
} libraries[] = {
	[LAZY_LIBDW] = { "libdw.so.1", "libdw1t64 or libdw1", IMPORTS(LIBDW), false },
	[LAZY_LIBELF] = { "libelf.so.1", "libelf1t64 or libelf1", IMPORTS(LIBELF), false },
	[LAZY_LIBPFM] = { "libpfm.so.4", "libpfm4", IMPORTS(LIBPFM), false },
	[LAZY_ZLIB] = { "libz.so.1", "zlib1g", IMPORTS(ZLIB), false },
	[LAZY_ZSTD] = { "libzstd.so.1", "libzstd1", IMPORTS(ZSTD), false },
};

/* Threads that race here store the same addresses, so there is no lock for a fork to inherit. */
const char *lazy_library_try(enum lazy_library library)
{
	struct library *wanted = &libraries[library];

	if (__atomic_load_n(&wanted->is_loaded, __ATOMIC_ACQUIRE))
		return NULL;

	void *handle = dlopen(wanted->file, RTLD_NOW | RTLD_LOCAL);
	for (const struct import *import = wanted->imports; import->name; import++) {
		void *address = handle ? dlsym(handle, import->name) : NULL;

		if (!address) {
			const char *reason = dlerror();

			return reason ? reason : "a function is missing";
		}
		__atomic_store_n(import->slot, address, __ATOMIC_RELAXED);
	}
	__atomic_store_n(&wanted->is_loaded, true, __ATOMIC_RELEASE);
	return NULL;
}

int lazy_library_load(enum lazy_library library, const char *users)
{
	const char *reason = lazy_library_try(library);

	if (!reason)
		return 0;
	error_set("%s need %s, which cannot be loaded (%s); install %s, or see the limits in "
		  "'ulimit -a'",
		  users, libraries[library].file, reason, libraries[library].package);
	errno = lazy_library_shortage(reason);
	return TARE_ENOTSUP;
}

/* The dynamic linker leaves errno alone. */
int lazy_library_shortage(const char *reason)
{
	if (strstr(reason, strerror(EMFILE)))
		return EMFILE;
	if (strstr(reason, strerror(ENOMEM)) || strstr(reason, "failed to map") ||
	    strstr(reason, "cannot map") || strstr(reason, "out of memory"))
		return ENOMEM;
	return 0;
}

/*
 * A lazily bound call of tare_end would run the dynamic linker inside the region, once. So the
 * program's slots for the marker functions are filled in ahead of time, as the linker would.
 */
#include "count/markers/thunks.h"

#include <link.h>
#include <string.h>

#ifdef __i386__
typedef Elf32_Rel slot_relocation;
#define SYMBOL_OF(relocation) ELF32_R_SYM((relocation)->r_info)
#define IS_JUMP_SLOT(relocation) (ELF32_R_TYPE((relocation)->r_info) == R_386_JMP_SLOT)
#else
typedef Elf64_Rela slot_relocation;
#define SYMBOL_OF(relocation) ELF64_R_SYM((relocation)->r_info)
#define IS_JUMP_SLOT(relocation) (ELF64_R_TYPE((relocation)->r_info) == R_X86_64_JUMP_SLOT)
#endif
typedef ElfW(Sym) elf_symbol;
typedef ElfW(Dyn) dynamic_entry;

struct module {
	const struct dl_phdr_info *info;
	const slot_relocation *relocations;
	size_t relocation_bytes;
	const elf_symbol *symbols;
	const char *names;
};

static bool is_in_segment(const struct dl_phdr_info *info, uint32_t type, uintptr_t address)
{
	for (uint32_t i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == type &&
		    address - info->dlpi_addr - info->dlpi_phdr[i].p_vaddr <
			    info->dlpi_phdr[i].p_memsz)
			return true;
	return false;
}

/* glibc relocates these entries in place, where it can write them; other linkers do not. */
static const void *address_of(const struct dl_phdr_info *info, const dynamic_entry *entry)
{
	uintptr_t address = entry->d_un.d_ptr;

	return (const void *)(address < info->dlpi_addr ? address + info->dlpi_addr : address);
}

static void read_dynamic(struct module *module, const dynamic_entry *entry)
{
	for (; entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_JMPREL)
			module->relocations = address_of(module->info, entry);
		else if (entry->d_tag == DT_PLTRELSZ)
			module->relocation_bytes = entry->d_un.d_val;
		else if (entry->d_tag == DT_SYMTAB)
			module->symbols = address_of(module->info, entry);
		else if (entry->d_tag == DT_STRTAB)
			module->names = address_of(module->info, entry);
	}
}

static void bind_slot(const struct module *module, const slot_relocation *relocation)
{
	static const struct {
		const char *name;
		const char *entry;
	} markers[] = { { "tare_begin", tare_begin_entry },
			{ "tare_begin_named", tare_begin_named_entry },
			{ "tare_end", tare_end_entry },
			{ "tare_frame", tare_frame_entry } };
	const elf_symbol *symbol = &module->symbols[SYMBOL_OF(relocation)];
	uintptr_t *slot = (uintptr_t *)(module->info->dlpi_addr + relocation->r_offset);

	if (!IS_JUMP_SLOT(relocation) || symbol->st_shndx != SHN_UNDEF)
		return;
	/* A slot that is still unbound leads back into its own module. */
	for (size_t i = 0; i < ARRAY_COUNT(markers); i++)
		if (!strcmp(module->names + symbol->st_name, markers[i].name) &&
		    is_in_segment(module->info, PT_LOAD, *slot) &&
		    !is_in_segment(module->info, PT_GNU_RELRO, (uintptr_t)slot))
			*slot = (uintptr_t)markers[i].entry;
}

static int bind_module(struct dl_phdr_info *info, size_t size, void *loads_seen)
{
	static unsigned long long loads_bound; /* under the dynamic linker's lock */
	struct module module = { .info = info };

	(void)size;
	if (!*(bool *)loads_seen && loads_bound == info->dlpi_adds)
		return 1;
	*(bool *)loads_seen = true;
	loads_bound = info->dlpi_adds;
	for (uint32_t i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
			read_dynamic(&module,
				     (const void *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr));
	if (!module.relocations || !module.symbols || !module.names)
		return 0;
	for (size_t i = 0; i < module.relocation_bytes / sizeof(slot_relocation); i++)
		bind_slot(&module, &module.relocations[i]);
	return 0;
}

void markers_bind(void)
{
	bool loads_seen = false;

	/* A fork waits for this lock. Its child would find the dynamic linker's held for ever. */
	markers_lock();
	dl_iterate_phdr(bind_module, &loads_seen);
	markers_unlock();
}

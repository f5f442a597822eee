/* Where an ELF file's functions are: by its symbol tables, its PLT, and its unwind tables. */
#include "parts.h"

#define PLT_ENTRY_BYTES 16u

struct candidate {
	uint64_t start, size, section_end;
	const char *name;
	bool is_label, is_local;
};

typedef ARRAY(struct candidate) candidate_list;

/* "memcpy@@GLIBC_2.14" is memcpy. */
static const char *without_version(struct symbols *symbols, const char *name)
{
	const char *at = strchr(name + 1, '@');

	return at ? symbols_keep(symbols, strndup(name, (size_t)(at - name))) : name;
}

static bool gather_table(struct symbols *symbols, candidate_list *list, Elf *elf, const char *name)
{
	const struct elf_table table = elf_table_named(elf, name);
	const char *raw;
	GElf_Shdr home;
	GElf_Sym entry;

	for (size_t i = 1; (raw = elf_table_read(&table, i, &entry)); i++) {
		int type = GELF_ST_TYPE(entry.st_info);

		if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) || !*raw ||
		    !elf_table_home(&table, &entry, &home) || !(home.sh_flags & SHF_EXECINSTR) ||
		    entry.st_value - home.sh_addr >= home.sh_size)
			continue;

		struct candidate found = { entry.st_value,
					   entry.st_size,
					   home.sh_addr + home.sh_size,
					   without_version(symbols, raw),
					   type == STT_NOTYPE && !entry.st_size,
					   GELF_ST_BIND(entry.st_info) == STB_LOCAL };
		if (!found.name || !ARRAY_ADD(*list, found))
			return false;
	}
	return true;
}

/* Of the names for one address, the first is the one that a programmer would have written. */
static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	int order = ORDER(a->start, b->start);

	order = order ? order : ORDER(!a->size, !b->size);
	order = order ? order : ORDER(a->is_label, b->is_label);
	order = order ? order : ORDER(a->is_local, b->is_local);
	order = order ? order : ORDER(strspn(a->name, "_"), strspn(b->name, "_"));
	order = order ? order : ORDER(strlen(a->name), strlen(b->name));
	return order ? order : strcmp(a->name, b->name);
}

/* Whether `next` only marks a place inside `function`. */
static bool is_inner_label(const struct candidate *function, const struct candidate *next)
{
	size_t length = strlen(function->name);

	if (next->start == function->start)
		return true;
	if (!next->is_label || next->start >= function->section_end)
		return false;
	if (function->size)
		return next->start - function->start < function->size;
	/* NASM writes a local label as "function.label". */
	return !strncmp(next->name, function->name, length) && next->name[length] == '.';
}

static bool add_candidates(struct symbols *symbols, const candidate_list *list)
{
	for (size_t i = 0, next; i < list->count; i = next) {
		const struct candidate *function = &list->items[i];
		uint64_t end = function->section_end;

		for (next = i + 1; next < list->count; next++) {
			const struct candidate *other = &list->items[next];

			if (!is_inner_label(function, other))
				break;
			if (other->start == function->start &&
			    !ARRAY_ADD(symbols->aliases,
				       (struct alias){ other->start, other->name }))
				return false;
		}
		/* Assembly often gives no size, and then a function runs up to the next. */
		if (function->size)
			end = function->start + function->size;
		else if (next < list->count && list->items[next].start < end)
			end = list->items[next].start;
		if (!symbols_add_function(symbols, function->start, end, function->name))
			return false;
	}
	return true;
}

bool symbols_read_tables(struct symbols *symbols)
{
	candidate_list list = { 0 };
	bool is_done = gather_table(symbols, &list, symbols->file.elf, ".symtab") &&
		       gather_table(symbols, &list, symbols->debug_file.elf, ".symtab") &&
		       gather_table(symbols, &list, symbols->file.elf, ".dynsym");

	ARRAY_SORT(list, compare_candidates);
	is_done = is_done && add_candidates(symbols, &list);
	free(list.items);
	spans_index(&symbols->function_spans);
	return is_done;
}

/* Slots of the GOT, each with the name of the function that the dynamic linker puts there. */
typedef ARRAY(struct alias) slot_list;

static int compare_slots(const void *a, const void *b)
{
	return ORDER(((const struct alias *)a)->start, ((const struct alias *)b)->start);
}

static const char *relocation_name(struct symbols *symbols, const GElf_Rela *relocation,
				   const struct elf_table *table)
{
	GElf_Sym entry;

	if (GELF_R_TYPE(relocation->r_info) == R_X86_64_IRELATIVE) {
		const struct span *resolver =
			spans_find(&symbols->function_spans, (uint64_t)relocation->r_addend);

		return resolver ? symbols->functions.items[resolver->item].raw_name : NULL;
	}

	const char *name = elf_table_read(table, GELF_R_SYM(relocation->r_info), &entry);
	return name && *name ? name : NULL;
}

static bool gather_slots(struct symbols *symbols, slot_list *slots, const char *section_name)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_section_named(symbols->file.elf, section_name, &header);
	GElf_Rela relocation;

	if (!section)
		return true;

	const struct elf_table table = elf_table_of(symbols->file.elf, &header);
	Elf_Data *data = elf_getdata(section, NULL);
	for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
		struct alias slot = { relocation.r_offset,
				      relocation_name(symbols, &relocation, &table) };

		if (slot.raw_name && !ARRAY_ADD(*slots, slot))
			return false;
	}
	return true;
}

/* A stub is [endbr64] [bnd] jmp *slot(%rip). */
static const struct alias *slot_of_stub(struct symbols *symbols, const slot_list *slots,
					uint64_t address)
{
	size_t bytes, at = 0;
	const uint8_t *code = symbols_code_at(symbols, address, &bytes);
	int32_t distance;

	if (!code || !slots->count || bytes < 6)
		return NULL;
	at += memcmp(code, "\xf3\x0f\x1e\xfa", 4) ? 0 : 4;
	at += code[at] == 0xf2;
	if (at + 6 > bytes || code[at] != 0xff || code[at + 1] != 0x25)
		return NULL;
	memcpy(&distance, code + at + 2, sizeof(distance));

	struct alias wanted = { address + at + 6 + (uint64_t)(int64_t)distance, NULL };
	return bsearch(&wanted, slots->items, slots->count, sizeof(wanted), compare_slots);
}

static bool add_stubs(struct symbols *symbols, const slot_list *slots, const char *section_name)
{
	const uint64_t step = PLT_ENTRY_BYTES / 2; /* the shortest stubs */
	GElf_Shdr header;
	size_t bytes;

	if (!elf_section_named(symbols->file.elf, section_name, &header) ||
	    !symbols_code_at(symbols, header.sh_addr, &bytes) || header.sh_size > bytes)
		return true;

	uint64_t end = header.sh_addr + header.sh_size;
	if (!symbols_add_function(symbols, header.sh_addr, end, section_name))
		return false;
	for (uint64_t at = header.sh_addr, size; at < end; at += size) {
		const struct alias *slot = slot_of_stub(symbols, slots, at);
		struct text name = { 0 };

		size = !slot || at + step >= end || slot_of_stub(symbols, slots, at + step)
			       ? step
			       : PLT_ENTRY_BYTES;
		if (!slot)
			continue;
		text_printf(&name, "%s@plt", slot->raw_name);
		if (!symbols_keep(symbols, name.data) ||
		    !symbols_add_function(symbols, at, at + size, name.data))
			return false;
	}
	return true;
}

bool symbols_read_stubs(struct symbols *symbols)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	slot_list slots = { 0 };
	bool is_done = gather_slots(symbols, &slots, ".rela.plt") &&
		       gather_slots(symbols, &slots, ".rela.dyn");

	ARRAY_SORT(slots, compare_slots);
	for (size_t i = 0; is_done && i < ARRAY_COUNT(sections); i++)
		is_done = add_stubs(symbols, &slots, sections[i]);
	free(slots.items);
	spans_index(&symbols->function_spans);
	return is_done;
}

/* libdw leaves an FDE's range undecoded. Compilers for x86 write `start` relative to its place. */
struct frame_range {
	int32_t start;
	uint32_t size;
};

/* A stripped file still has an entry in .eh_frame for each function. */
bool symbols_read_unwind_tables(struct symbols *symbols)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_section_named(symbols->file.elf, ".eh_frame", &header);
	Elf_Data *data = elf_getdata(section, NULL);
	const uint8_t *identity = (const uint8_t *)elf_getident(symbols->file.elf, NULL);
	span_list named = symbols->function_spans;
	struct frame_range range;
	Dwarf_CFI_Entry entry;
	size_t bytes;

	for (Dwarf_Off at = 0;
	     data && data->d_buf && !dwarf_next_cfi(identity, data, true, at, &at, &entry);) {
		if (dwarf_cfi_cie_p(&entry) || entry.fde.end < entry.fde.start + sizeof(range))
			continue;
		memcpy(&range, entry.fde.start, sizeof(range));

		uint64_t start =
			header.sh_addr +
			(uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf + range.start);
		/* Only the spans that were there before are in order. */
		named.items = symbols->function_spans.items;
		if (spans_find(&named, start) || !symbols_code_at(symbols, start, &bytes) ||
		    range.size > bytes || spans_find(&named, start + range.size - 1))
			continue;
		if (!symbols_add_function(symbols, start, start + range.size, NULL))
			return false;
	}
	spans_index(&symbols->function_spans);
	return true;
}

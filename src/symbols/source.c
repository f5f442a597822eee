/*
 * Source lines and inlined calls, from DWARF. libdw searches a whole unit for the scopes of each
 * address, and needs .debug_aranges, which clang leaves out; so both are indexed here, once.
 */
#include "parts.h"

#include "base/map.h"

#include <dwarf.h>
#include <errno.h>
#include <setjmp.h>

#define MAX_NESTING 512u

struct inlined_call {
	Dwarf_Die die;
	uint32_t caller;	  /* its position plus 1, or 0 for a real function */
	const char *function;	  /* NULL until it is first asked for */
	struct source_frame site; /* of the call, without a function */
};

struct unit {
	Dwarf_Die die;
	bool is_indexed;
	ARRAY(struct inlined_call) calls;
	span_list call_spans;
	struct map paths; /* full ones, by the address of libdw's relative one */
};

struct source_index {
	Dwarf *dwarf;
	ARRAY(struct unit) units;
	span_list unit_spans;
};

static void add_ranges(span_list *spans, Dwarf_Die *die, size_t item)
{
	Dwarf_Addr base, start, end;

	/* The linker leaves the code that it dropped at address 0 or 1. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start > 1 && start < end &&
		    !ARRAY_ADD(*spans, (struct span){ start, end, (uint32_t)item, 0 }))
			return;
}

/* libdw's own answer to a lack of memory is to end the process. */
static jmp_buf way_out;

static __attribute__((noreturn)) void give_up(void)
{
	longjmp(way_out, 1);
}

static void index_units(struct symbols *symbols)
{
	struct source_index *source = symbols->source = calloc(1, sizeof(*source));
	Elf *elf = symbols->debug_file.elf ? symbols->debug_file.elf : symbols->file.elf;
	struct unit unit = { 0 };
	Dwarf_CU *at = NULL;

	if (source && elf && libdw_has_room())
		source->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	symbols_notice_shortage();
	if (!source || !source->dwarf)
		return;
	dwarf_new_oom_handler(source->dwarf, give_up);
	while (libdw_has_room() &&
	       !dwarf_get_units(source->dwarf, at, &at, NULL, NULL, &unit.die, NULL) &&
	       ARRAY_ADD(source->units, unit))
		add_ranges(&source->unit_spans, &unit.die, source->units.count - 1);
	spans_index(&source->unit_spans);
}

static void index_calls(struct unit *unit, Dwarf_Die *parent, uint32_t caller, uint32_t depth)
{
	Dwarf_Die die;

	if (depth > MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);
		uint32_t inner = tag == DW_TAG_subprogram ? 0 : caller;

		if (tag == DW_TAG_inlined_subroutine &&
		    ARRAY_ADD(unit->calls, (struct inlined_call){ .die = die, .caller = caller })) {
			inner = (uint32_t)unit->calls.count;
			add_ranges(&unit->call_spans, &die, inner - 1);
		}
		index_calls(unit, &die, inner, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static void index_unit(struct unit *unit)
{
	Dwarf_Die split = { 0 };
	uint8_t type = 0;

	dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
	index_calls(unit, type == DW_UT_skeleton && split.addr ? &split : &unit->die, 0, 0);
	spans_index(&unit->call_spans);
	unit->is_indexed = true;
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool number_of(Dwarf_Die *die, unsigned name, Dwarf_Word *number)
{
	Dwarf_Attribute attribute;

	return !dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), number);
}

static const char *full_path(struct symbols *symbols, struct unit *unit, const char *path)
{
	struct text full = { 0 };

	if (!path || path[0] == '/')
		return path;

	struct map_entry *known = map_entry(&unit->paths, (uintptr_t)path, 0);
	const char *folder = known->pointer ? NULL : string_of(&unit->die, DW_AT_comp_dir);
	/* A relative folder, as reproducible builds have, is already in the path. */
	if (folder && folder[0] == '/') {
		text_printf(&full, "%s/%s", folder, strncmp(path, "./", 2) ? path : path + 2);
		known->pointer = (void *)symbols_keep(symbols, full.data);
	}
	return known->pointer ? known->pointer : path;
}

static void describe_call(struct symbols *symbols, struct unit *unit, struct inlined_call *call)
{
	const char *raw = string_of(&call->die, DW_AT_linkage_name);
	Dwarf_Word number;
	Dwarf_Files *files;

	raw = raw ? raw : string_of(&call->die, DW_AT_MIPS_linkage_name);
	call->function = raw ? symbols_keep(symbols, demangle(raw)) : NULL;
	call->function = call->function ? call->function : string_of(&call->die, DW_AT_name);
	call->function = call->function ? call->function : "(inlined)";
	if (number_of(&call->die, DW_AT_call_line, &number))
		call->site.line = (uint32_t)number;
	if (number_of(&call->die, DW_AT_call_file, &number) &&
	    !dwarf_getsrcfiles(&unit->die, &files, NULL))
		call->site.file =
			full_path(symbols, unit, dwarf_filesrc(files, number, NULL, NULL));
}

static size_t find_frames(struct symbols *symbols, uint64_t address,
			  struct source_frame frames[SYMBOLS_MAX_FRAMES])
{
	size_t count = 1;
	int number = 0;

	if (!symbols->source)
		index_units(symbols);

	const struct span *span =
		symbols->source ? spans_find(&symbols->source->unit_spans, address) : NULL;
	if (!span || !symbols->source->units.items)
		return count;

	struct unit *unit = &symbols->source->units.items[span->item];
	if (!unit->is_indexed && !libdw_has_room())
		return count;

	Dwarf_Line *line = dwarf_getsrc_die(&unit->die, address);
	if (line && !dwarf_lineno(line, &number)) {
		frames[0].file = full_path(symbols, unit, dwarf_linesrc(line, NULL, NULL));
		frames[0].line = (uint32_t)number;
	}
	if (!unit->is_indexed && libdw_has_room())
		index_unit(unit);
	span = spans_find(&unit->call_spans, address);
	for (uint32_t at = span ? span->item + 1 : 0; at;) {
		struct inlined_call *call = &unit->calls.items[at - 1];

		if (!call->function)
			describe_call(symbols, unit, call);
		/* Past the limit, the last frame is written over until it is the outermost. */
		if (count < SYMBOLS_MAX_FRAMES)
			frames[count++ - 1].function = call->function;
		frames[count - 1] = call->site;
		at = call->caller;
	}
	return count;
}

size_t source_index_frames(struct symbols *symbols, uint64_t address,
			   struct source_frame frames[SYMBOLS_MAX_FRAMES])
{
	frames[0] = (struct source_frame){ 0 };
	if (symbols->has_given_up)
		return 1;
	if (setjmp(way_out)) {
		symbols->has_given_up = true;
		symbols_notice_shortage();
		return 1;
	}
	errno = 0;

	size_t count = find_frames(symbols, address, frames);
	symbols_notice_shortage();
	return count;
}

void source_index_free(struct source_index *source)
{
	if (!source)
		return;
	foreach (unit, source->units) {
		free(unit->calls.items);
		free(unit->call_spans.items);
		map_clear(&unit->paths);
	}
	if (source->dwarf)
		dwarf_end(source->dwarf);
	free(source->units.items);
	free(source->unit_spans.items);
	free(source);
}

/* What the files behind symbols.h share. */
#pragma once

#include "base/array.h"
#include "elf_file/elf_file.h"
#include "symbols.h"

#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>

/* libdw does not check all its allocations, so it is called only with memory to spare. */
bool libdw_has_room(void);
/* A new string, or NULL if the name is not mangled. */
char *demangle(const char *raw_name);

/* Address ranges that may lie inside one another. */
struct span {
	uint64_t start, end;
	uint32_t item;	    /* of two equal spans, that with the greater item is inside */
	uint32_t enclosing; /* its position plus 1, or 0 */
};

typedef ARRAY(struct span) span_list;

void spans_index(span_list *spans);
/* The innermost, or NULL. */
const struct span *spans_find(const span_list *spans, uint64_t address);

/* One of the names of the function that starts there. */
struct alias {
	uint64_t start;
	const char *raw_name;
};

struct symbols {
	struct elf_file file, debug_file;
	Dwarf_CFI *unwind_tables; /* only if it was opened for them */
	ARRAY(GElf_Phdr) segments;
	ARRAY(struct symbol) functions;
	span_list function_spans;
	ARRAY(struct alias) aliases; /* in address order */
	ARRAY(char *) strings;	     /* to be freed */
	struct source_index *source; /* made at first use */
	bool has_given_up;	     /* libdw ran out of memory, and its state is unsound */
};

/* Takes a string that may be NULL, and frees it at the close. NULL if memory runs out. */
const char *symbols_keep(struct symbols *symbols, char *string);

int symbols_open_files(struct symbols *symbols, const struct symbols_request *request);

/* These give false if memory runs out. */
bool symbols_add_function(struct symbols *symbols, uint64_t start, uint64_t end,
			  const char *raw_name);
bool symbols_read_tables(struct symbols *symbols);
bool symbols_read_stubs(struct symbols *symbols);
bool symbols_read_unwind_tables(struct symbols *symbols);

/* As symbols_frames_at, but leaves the last frame's function to the caller. At least 1. */
size_t source_index_frames(struct symbols *symbols, uint64_t address,
			   struct source_frame frames[SYMBOLS_MAX_FRAMES]);
void source_index_free(struct source_index *source);

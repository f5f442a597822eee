/* The program's code, as far as the recording has described it: what is where, and its names. */
#pragma once

#include "items.h"
#include "symbols/symbols.h"

typedef ARRAY(const char *) name_list;

struct code_span {
	uint64_t start, end;
};

struct code_file {
	struct recording_mapping mapping; /* the first one, with its own copy of the path */
	bool is_opened;
	struct symbols *symbols;
	bool is_wanted_module;
	ARRAY(struct code_span) wanted_functions;
};

struct code_mapping {
	uint64_t stamp, start, end, file_offset;
	struct code_file *file; /* NULL for a JIT's code */
};

struct code_space {
	struct recording_space space;
	ARRAY(struct code_mapping) mappings;
	bool has_jit;
	bool is_jit_opened;
	struct symbols *jit_symbols;
};

/* All zeros is empty, and has no filter. */
struct code {
	int64_t start_unix_ns;		 /* a JIT's map that is older was left by another process */
	name_list modules, functions;	 /* the filters, which stay the caller's */
	ARRAY(struct code_space) spaces; /* by number, less 1 */
	ARRAY(struct code_file *) files;
	/* If set, it is shown the same items. */
	void (*relay)(void *context, const struct recording_item *item);
	void *context;
	bool is_for_unwinding; /* as in symbols.h */
	bool lacks_memory;
};

/* Writes the run, with the host, and from then on observes and filters. Gives the writer's error.
 */
int code_begin_recording(struct code *code, struct recording_writer *writer,
			 struct recording_run run);
/* Takes any item, and keeps spaces and mappings in the struct code. */
void code_observe(void *context, const struct recording_item *item);
/*
 * Whether there is code at the address. If that is in a file which can be read, it gives the file
 * and changes the address to the file's own; or else `*symbols` is NULL.
 */
bool code_locate(struct code *code, const struct recording_origin *origin, uint64_t *address,
		 struct symbols **symbols);
/* Notes the first filter by module or by function that matched nothing. */
void code_note_idle_filter(struct code *code, struct notes *notes);
/* Adds the function and line at the address; or else the file and offset; or else the number. */
void code_describe(struct code *code, const struct recording_origin *origin, uint64_t address,
		   struct text *text);
/* Copies the names that the program's JITs have left in /tmp into the recording. */
void code_write_jit_names(const struct code *code, struct recording_writer *writer);
void code_free(struct code *code);

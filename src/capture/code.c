#include "code.h"

#include <inttypes.h>

static bool is_same_file(const struct recording_mapping *a, const struct recording_mapping *b)
{
	return a->file_changed_ns == b->file_changed_ns && a->build_id_bytes == b->build_id_bytes &&
	       !memcmp(a->build_id, b->build_id, a->build_id_bytes) && !strcmp(a->path, b->path);
}

static struct code_file *file_of(struct code *code, struct recording_mapping mapping)
{
	if (mapping.kind == MAPPING_VDSO || !mapping.path)
		mapping.path = mapping.kind == MAPPING_VDSO ? "[vdso]" : "";
	foreach (known, code->files)
		if (is_same_file(&(*known)->mapping, &mapping))
			return *known;

	struct code_file *file = calloc(1, sizeof(*file));
	char *path = strdup(mapping.path);
	if (!file || !path || !ARRAY_ADD(code->files, file)) {
		free(file);
		free(path);
		code->lacks_memory = true;
		return NULL;
	}
	file->mapping = mapping;
	file->mapping.path = path;
	file->is_wanted_module = !code->modules.count;
	foreach (pattern, code->modules)
		file->is_wanted_module |= symbols_path_matches(*pattern, path);
	return file;
}

static void add_mapping(struct code *code, const struct recording_mapping *mapping)
{
	struct code_space *space = &code->spaces.items[mapping->space - 1];
	struct code_mapping copy = { mapping->stamp, mapping->start, mapping->end,
				     mapping->file_offset, NULL };

	if (mapping->kind == MAPPING_ANONYMOUS)
		space->has_jit = true;
	else
		copy.file = file_of(code, *mapping);
	code->lacks_memory |= !ARRAY_ADD(space->mappings, copy);
}

void code_observe(void *context, const struct recording_item *item)
{
	struct code *code = context;

	if (code->relay)
		code->relay(code->context, item);
	if (code->lacks_memory)
		return;
	if (item->kind == ITEM_SPACE)
		code->lacks_memory =
			!ARRAY_ADD(code->spaces, (struct code_space){ .space = item->space });
	else if (item->kind == ITEM_MAPPING)
		add_mapping(code, &item->mapping);
}

static const struct code_mapping *mapping_at(const struct code *code,
					     struct recording_origin origin, uint64_t address)
{
	const struct code_mapping *found = NULL;

	while (!found && origin.space && origin.space <= code->spaces.count) {
		const struct code_space *space = &code->spaces.items[origin.space - 1];

		foreach (mapping, space->mappings)
			if (address >= mapping->start && address < mapping->end &&
			    mapping->stamp <= origin.stamp &&
			    (!found || mapping->stamp >= found->stamp))
				found = mapping;
		origin = (struct recording_origin){ space->space.parent, 0,
						    space->space.fork_stamp };
	}
	return found;
}

static void want_function(void *context, const struct symbol *symbol)
{
	struct code_file *file = context;

	(void)ARRAY_ADD(file->wanted_functions, (struct code_span){ symbol->start, symbol->end });
}

/* NULL if the file has gone or changed. */
static struct symbols *symbols_of(const struct code *code, struct code_file *file)
{
	const struct symbols_request request = {
		.path = file->mapping.path,
		.build_id = file->mapping.build_id,
		.build_id_bytes = file->mapping.build_id_bytes,
		.file_bytes = file->mapping.file_bytes,
		.file_changed_ns = file->mapping.file_changed_ns,
		.is_for_unwinding = code->is_for_unwinding,
	};

	if (file->is_opened)
		return file->symbols;
	file->is_opened = true;
	if (symbols_open(&file->symbols, &request))
		file->symbols = NULL;
	foreach (pattern, code->functions)
		symbols_find(file->symbols, *pattern, want_function, file);
	return file->symbols;
}

bool code_locate(struct code *code, const struct recording_origin *origin, uint64_t *address,
		 struct symbols **symbols)
{
	const struct code_mapping *mapping = mapping_at(code, *origin, *address);

	*symbols = mapping && mapping->file ? symbols_of(code, mapping->file) : NULL;
	if (*symbols &&
	    !symbols_address_of_offset(*symbols, *address - mapping->start + mapping->file_offset,
				       address))
		*symbols = NULL;
	return mapping;
}

static bool is_wanted(void *context, const struct recording_origin *origin, uint64_t address)
{
	struct code *code = context;
	const struct code_mapping *mapping = mapping_at(code, *origin, address);

	if (!mapping || !mapping->file || !mapping->file->is_wanted_module)
		return false;
	if (!code->functions.count)
		return true;
	if (!symbols_address_of_offset(symbols_of(code, mapping->file),
				       address - mapping->start + mapping->file_offset, &address))
		return false;
	foreach (span, mapping->file->wanted_functions)
		if (address >= span->start && address < span->end)
			return true;
	return false;
}

int code_begin_recording(struct code *code, struct recording_writer *writer,
			 struct recording_run run)
{
	bool has_filter = code->modules.count || code->functions.count;

	recording_describe_host(&run);
	run.flags |= has_filter ? RUN_IS_FILTERED : 0;
	code->start_unix_ns = run.start_unix_ns;
	recording_set_filter(writer, &(struct recording_filter){ code, code_observe,
								 has_filter ? is_wanted : NULL });
	recording_write(writer, &(struct recording_item){ ITEM_RUN, .run = run });
	return recording_flush(writer);
}

/* The first of the patterns that no file matches, or NULL. */
static const char *find_idle(const struct code *code, const name_list *patterns)
{
	foreach (pattern, *patterns) {
		bool is_used = false;

		foreach (file, code->files)
			is_used = is_used ||
				  (patterns == &code->modules
					   ? symbols_path_matches(*pattern, (*file)->mapping.path)
					   : symbols_find((*file)->symbols, *pattern, NULL, NULL) >
						     0);
		if (!is_used)
			return *pattern;
	}
	return NULL;
}

void code_note_idle_filter(struct code *code, struct notes *notes)
{
	const char *pattern = find_idle(code, &code->modules);

	if (pattern)
		notes_add(notes, "--module '%s' matches no file that the program ran.", pattern);
	else if ((pattern = find_idle(code, &code->functions)))
		notes_add(notes,
			  "--function '%s' matches no symbol in the files that were traced. It "
			  "may be inlined or stripped.",
			  pattern);
}

static struct symbols *jit_symbols_of(const struct code *code, struct code_space *space)
{
	size_t bytes;
	char *text = space->is_jit_opened ? NULL
					  : symbols_read_live_map(space->space.process_id,
								  code->start_unix_ns, &bytes);

	space->is_jit_opened = true;
	if (text && symbols_open_map(&space->jit_symbols, text, bytes))
		space->jit_symbols = NULL;
	free(text);
	return space->jit_symbols;
}

void code_describe(struct code *code, const struct recording_origin *origin, uint64_t address,
		   struct text *text)
{
	const struct code_mapping *mapping = mapping_at(code, *origin, address);

	if (!mapping || !mapping->file) {
		if (!mapping ||
		    !symbols_describe(jit_symbols_of(code, &code->spaces.items[origin->space - 1]),
				      address, text))
			text_printf(text, "0x%" PRIx64, address);
		return;
	}

	struct symbols *symbols = symbols_of(code, mapping->file);
	address += mapping->file_offset - mapping->start;
	if (symbols_address_of_offset(symbols, address, &address) &&
	    symbols_describe(symbols, address, text))
		return;
	text_add_visible(text, basename(mapping->file->mapping.path));
	text_printf(text, "+0x%" PRIx64, address);
}

static void write_lines(struct recording_writer *writer, uint32_t space, char *text, size_t bytes)
{
	for (char *end = text + bytes; text < end;) {
		size_t left = (size_t)(end - text);
		size_t length =
			left < RECORDING_MAX_STRING_BYTES ? left : RECORDING_MAX_STRING_BYTES;
		char *newline = length < left ? memrchr(text, '\n', length) : NULL;
		char *next = newline ? newline + 1 : text + length;
		char first_of_next = *next;

		*next = '\0';
		recording_write(writer, &(struct recording_item){ ITEM_JIT_NAMES,
								  .jit_names = { space, text } });
		*next = first_of_next;
		text = next;
	}
}

void code_write_jit_names(const struct code *code, struct recording_writer *writer)
{
	foreach (space, code->spaces) {
		size_t bytes;
		char *text = space->has_jit ? symbols_read_live_map(space->space.process_id,
								    code->start_unix_ns, &bytes)
					    : NULL;

		if (text)
			write_lines(writer, space->space.number, text, bytes);
		free(text);
	}
}

void code_free(struct code *code)
{
	foreach (space, code->spaces) {
		symbols_close(space->jit_symbols);
		free(space->mappings.items);
	}
	foreach (file, code->files) {
		symbols_close((*file)->symbols);
		free((*file)->wanted_functions.items);
		free((char *)(*file)->mapping.path);
		free(*file);
	}
	free(code->spaces.items);
	free(code->files.items);
}

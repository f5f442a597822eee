#include "parts.h"

#include "os/lazy_library.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>

const char *symbols_keep(struct symbols *symbols, char *string)
{
	if (string && ARRAY_ADD(symbols->strings, string))
		return string;
	free(string);
	return NULL;
}

bool symbols_add_function(struct symbols *symbols, uint64_t start, uint64_t end,
			  const char *raw_name)
{
	struct span span = { start, end, (uint32_t)symbols->functions.count, 0 };

	return end <= start ||
	       (ARRAY_ADD(symbols->functions, (struct symbol){ start, end, raw_name, NULL }) &&
		ARRAY_ADD(symbols->function_spans, span));
}

static bool read_segments(struct symbols *symbols)
{
	size_t size = 0;
	GElf_Phdr segment;

	elf_rawfile(symbols->file.elf, &size);
	for (int i = 0; gelf_getphdr(symbols->file.elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || segment.p_offset > size)
			continue;
		if (segment.p_filesz > size - segment.p_offset)
			segment.p_filesz = size - segment.p_offset;
		if (!ARRAY_ADD(symbols->segments, segment))
			return false;
	}
	return true;
}

static bool read_contents(struct symbols *symbols, const struct symbols_request *request)
{
	if (!read_segments(symbols))
		return false;
	if (request->is_for_unwinding) {
		symbols->unwind_tables = dwarf_getcfi_elf(symbols->file.elf);
		return true;
	}
	return symbols_read_tables(symbols) && symbols_read_stubs(symbols) &&
	       symbols_read_unwind_tables(symbols);
}

int symbols_load_libraries(void)
{
	if (!lazy_library_load(LAZY_LIBDW, "symbols") && !lazy_library_load(LAZY_ZLIB, "symbols") &&
	    !elf_load_library("symbols"))
		return 0;
	symbols_notice_shortage();
	return TARE_ENOTSUP;
}

int symbols_open(struct symbols **out, const struct symbols_request *request)
{
	int error = symbols_load_libraries();

	if (error)
		return error;

	struct symbols *symbols = calloc(1, sizeof(*symbols));
	error = symbols ? symbols_open_files(symbols, request) : fail_out_of_memory();
	errno = 0;
	if (!error && !read_contents(symbols, request))
		error = fail_out_of_memory();
	symbols_notice_shortage();
	if (error)
		symbols_close(symbols);
	else
		*out = symbols;
	return error;
}

void symbols_close(struct symbols *symbols)
{
	if (!symbols)
		return;
	source_index_free(symbols->source);
	if (symbols->unwind_tables)
		dwarf_cfi_end(symbols->unwind_tables);
	elf_file_close(&symbols->debug_file);
	elf_file_close(&symbols->file);
	foreach (string, symbols->strings)
		free(*string);
	free(symbols->strings.items);
	free(symbols->aliases.items);
	free(symbols->function_spans.items);
	free(symbols->functions.items);
	free(symbols->segments.items);
	free(symbols);
}

struct symbols_layout symbols_layout(const struct symbols *symbols)
{
	struct symbols_layout layout = { 0 };
	GElf_Ehdr header;

	if (!symbols || !symbols->file.elf || !gelf_getehdr(symbols->file.elf, &header))
		return layout;
	layout.is_relocatable = header.e_type != ET_EXEC;
	layout.is_32_bit = header.e_machine == EM_386;
	layout.path = symbols->file.path;
	foreach (segment, symbols->segments) {
		if (!(segment->p_flags & PF_X))
			continue;
		layout.code_start = layout.code_end ? layout.code_start : segment->p_vaddr;
		layout.code_end = segment->p_vaddr + segment->p_filesz;
	}
	return layout;
}

bool symbols_address_of_offset(const struct symbols *symbols, uint64_t offset, uint64_t *address)
{
	for (size_t i = 0; symbols && i < symbols->segments.count; i++) {
		const GElf_Phdr *segment = &symbols->segments.items[i];

		if (offset - segment->p_offset < segment->p_filesz) {
			*address = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

static const GElf_Phdr *segment_at(const struct symbols *symbols, uint64_t address)
{
	for (size_t i = 0; symbols && i < symbols->segments.count; i++)
		if (address - symbols->segments.items[i].p_vaddr <
		    symbols->segments.items[i].p_filesz)
			return &symbols->segments.items[i];
	return NULL;
}

bool symbols_offset_of_address(const struct symbols *symbols, uint64_t address, uint64_t *offset)
{
	const GElf_Phdr *segment = segment_at(symbols, address);

	if (segment)
		*offset = address - segment->p_vaddr + segment->p_offset;
	return segment;
}

const uint8_t *symbols_code_at(const struct symbols *symbols, uint64_t address, size_t *bytes)
{
	const GElf_Phdr *segment = segment_at(symbols, address);
	const char *image = segment ? elf_rawfile(symbols->file.elf, NULL) : NULL;

	if (!image)
		return NULL;
	*bytes = segment->p_filesz - (address - segment->p_vaddr);
	return (const uint8_t *)image + segment->p_offset + (address - segment->p_vaddr);
}

/* Most functions are never shown, so each is demangled only when it is. */
static const struct symbol *named(struct symbols *symbols, const struct span *span)
{
	struct symbol *symbol = &symbols->functions.items[span->item];
	struct text name = { 0 };

	if (symbol->name)
		return symbol;
	if (!symbol->raw_name)
		text_printf(&name, "%s+0x%" PRIx64, basename(symbols->file.path), symbol->start);
	symbol->name =
		symbols_keep(symbols, symbol->raw_name ? demangle(symbol->raw_name) : name.data);
	if (!symbol->name)
		symbol->name = symbol->raw_name ? symbol->raw_name : "[unknown]";
	return symbol;
}

const struct symbol *symbols_function_at(struct symbols *symbols, uint64_t address)
{
	const struct span *span = symbols ? spans_find(&symbols->function_spans, address) : NULL;

	return span ? named(symbols, span) : NULL;
}

size_t symbols_frames_at(struct symbols *symbols, uint64_t address,
			 struct source_frame frames[SYMBOLS_MAX_FRAMES])
{
	if (!symbols)
		return 0;

	const struct symbol *symbol = symbols_function_at(symbols, address);
	size_t count = source_index_frames(symbols, address, frames);
	frames[count - 1].function = symbol ? symbol->name : "[unknown]";
	return symbol || frames[0].file ? count : 0;
}

/* Whether this rest of a name is only parameters, template arguments or a clone's suffix. */
static bool is_decoration(const char *rest)
{
	int depth = 0;

	/* Neither "libz.so.1+0x3a40" nor "vector<int>::size()" is a kind of its head. */
	if (!strchr("(<[.", *rest) || (*rest == '.' && strstr(rest, "+0x")))
		return false;
	for (; *rest; rest++) {
		depth += (*rest == '(' || *rest == '<') - (*rest == ')' || *rest == '>');
		if (!depth && *rest == ':')
			return false;
	}
	return true;
}

static bool matches_a_head(const char *pattern, char *name)
{
	bool has_wildcard = strpbrk(pattern, "*?");
	bool is_match = false;

	for (size_t length = strlen(name); length && !is_match; length--) {
		char saved = name[length];

		if (!is_decoration(name + length))
			continue;
		name[length] = '\0';
		is_match = !strcmp(pattern, name) || (has_wildcard && !fnmatch(pattern, name, 0));
		name[length] = saved;
	}
	return is_match;
}

bool symbols_name_matches(const char *pattern, const char *name)
{
	char *copy = strdup(name);
	bool is_match = copy && matches_a_head(pattern, copy);

	/* A template function's name starts with its return type. */
	for (char *at = copy; at && !is_match && (at = strpbrk(at, " (")) && *at == ' '; at++)
		is_match = strchr(at, '<') && matches_a_head(pattern, at + 1);
	free(copy);
	return is_match;
}

bool symbols_path_matches(const char *pattern, const char *path)
{
	const char *name = basename(path);
	size_t length = strlen(pattern);
	char *resolved = realpath(pattern, NULL);
	bool is_same_file = resolved && !strcmp(resolved, path);

	free(resolved);
	return is_same_file || !strcmp(pattern, path) ||
	       !fnmatch(pattern, strchr(pattern, '/') ? path : name, 0) ||
	       (!strncmp(name, pattern, length) && strchr(".-", name[length]));
}

size_t symbols_find(struct symbols *symbols, const char *pattern, symbol_visitor *visit,
		    void *context)
{
	size_t count = 0, next = 0;

	for (size_t i = 0; symbols && i < symbols->function_spans.count; i++) {
		const struct symbol *symbol = named(symbols, &symbols->function_spans.items[i]);
		bool is_match = symbols_name_matches(pattern, symbol->name) ||
				(symbol->raw_name && !strcmp(pattern, symbol->raw_name));

		for (; next < symbols->aliases.count; next++) {
			const struct alias *alias = &symbols->aliases.items[next];

			if (alias->start > symbol->start)
				break;
			is_match |= alias->start == symbol->start &&
				    symbols_name_matches(pattern, alias->raw_name);
		}
		if (is_match && visit)
			visit(context, symbol);
		count += is_match;
	}
	return count;
}

bool symbols_describe(struct symbols *symbols, uint64_t address, struct text *text)
{
	const struct symbol *symbol = symbols_function_at(symbols, address);
	struct source_frame frames[SYMBOLS_MAX_FRAMES];

	if (!symbol)
		return false;
	text_add_visible(text, symbol->name);
	if (address != symbol->start)
		text_printf(text, "+0x%" PRIx64, address - symbol->start);

	size_t count = symbols_frames_at(symbols, address, frames);
	if (!count || !frames[0].file || !frames[0].line)
		return true;
	text_add(text, " (");
	text_add_visible(text, basename(frames[0].file));
	text_printf(text, ":%u%s", frames[0].line, count > 1 ? ", in " : "");
	text_add_visible(text, count > 1 ? frames[0].function : "");
	text_add(text, ")");
	return true;
}

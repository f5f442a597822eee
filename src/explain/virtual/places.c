/* The source line of a fault, and of the calls that probably led to it. */
#include "report.h"

#include "os/mappings.h"
#include "symbols/symbols.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_CALLERS 3u
#define OPCODE_CALL 0xe8u
#define OPCODE_GROUP_5 0xffu
#define DIRECT_CALL_BYTES 5u
#define MAX_INDIRECT_CALL_BYTES 7u

static char next_character(void *context)
{
	const char **text = context;

	return (char)(**text ? *(*text)++ : 0);
}

static bool find_code(const char *maps, uint64_t address, char path[PATH_MAX], uint64_t *offset)
{
	const struct vma_source source = { next_character, &maps };

	for (struct vma vma; vma_read(&source, &vma, path, PATH_MAX);) {
		*offset = address - vma.start + vma.offset;
		if (address >= vma.start && address < vma.end)
			return vma.flags & VMA_EXECUTABLE && *path == '/';
	}
	return false;
}

/* The function that the latest place is in. */
struct callee {
	char module[PATH_MAX];
	uint64_t start;
};

/* A direct call must lead to the callee, or else the word is left over from an earlier one. */
static bool follows_a_call(const struct symbols *symbols, const char *module, uint64_t address,
			   const struct callee *callee)
{
	size_t bytes;
	const uint8_t *code = symbols_code_at(symbols, address - MAX_INDIRECT_CALL_BYTES, &bytes);
	int32_t distance;

	if (!code || bytes < MAX_INDIRECT_CALL_BYTES)
		return false;
	memcpy(&distance, code + MAX_INDIRECT_CALL_BYTES - sizeof(distance), sizeof(distance));
	if (code[MAX_INDIRECT_CALL_BYTES - DIRECT_CALL_BYTES] == OPCODE_CALL)
		return address + (uint64_t)(int64_t)distance == callee->start ||
		       strcmp(module, callee->module) != 0;
	for (uint32_t i = 0; i + 1 < MAX_INDIRECT_CALL_BYTES; i++)
		if (code[i] == OPCODE_GROUP_5 && (code[i + 1] >> 3 & 7) == 2)
			return true;
	return false;
}

static char *keep(struct virtual_finding *finding, const char *string)
{
	char *copy = string ? strdup(string) : NULL;

	finding->message.has_failed |= string && !copy;
	return copy;
}

static void add_place(struct virtual_finding *finding, const struct source_frame *frame,
		      const char *module, uint64_t address, bool is_guess)
{
	if (!ARRAY_ADD(finding->places,
		       (struct place){ keep(finding, frame->function), keep(finding, frame->file),
				       keep(finding, module), frame->line, address, is_guess }))
		finding->message.has_failed = true;
}

/* A word on the stack is taken for a return address if a call comes just before it. */
static bool add_frames(struct virtual_finding *finding, const char *maps, uint64_t address,
		       struct callee *callee)
{
	bool is_guess = finding->places.count;
	struct source_frame frames[SYMBOLS_MAX_FRAMES] = { 0 };
	struct symbols *symbols = NULL;
	char path[PATH_MAX];
	uint64_t offset;
	size_t count = 0;
	bool has_file = find_code(maps, address, path, &offset);

	if (has_file && !symbols_open(&symbols, &(struct symbols_request){ .path = path }) &&
	    symbols_address_of_offset(symbols, offset, &address) &&
	    (!is_guess || follows_a_call(symbols, path, address, callee)))
		count = symbols_frames_at(symbols, address - is_guess, frames);
	for (size_t i = 0; i < count || (!i && !is_guess); i++)
		add_place(finding, &frames[i], has_file ? path : NULL, address, is_guess);
	if (count) {
		const struct symbol *function = symbols_function_at(symbols, address - is_guess);

		memcpy(callee->module, path, sizeof(path));
		callee->start = function ? function->start : 0;
	}
	symbols_close(symbols);
	return count > 0;
}

static bool has_reached_main(const struct virtual_finding *finding)
{
	size_t count = finding->places.count;
	const char *function = count ? finding->places.items[count - 1].function : NULL;

	return function && !strcmp(function, "main");
}

void places_find(struct virtual_finding *finding, const struct virtual_fault *fault)
{
	struct callee callee = { 0 };
	uint32_t callers = 0;

	if (fault->maps[VIRTUAL_MAPS_BYTES - 1])
		return;
	add_frames(finding, fault->maps, fault->address, &callee);
	for (uint32_t i = 0;
	     i < VIRTUAL_STACK_WORDS && callers < MAX_CALLERS && !has_reached_main(finding); i++)
		callers += add_frames(finding, fault->maps, fault->stack[i], &callee);
}

/* The source line of a fault, and of the calls that probably led to it. */
#include "report.h"

#include "base/array.h"
#include "os/mappings.h"

#include <inttypes.h>
#include <string.h>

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

/* A direct call must lead to the callee, or else the word is left over from an earlier one. */
static bool follows_a_call(const struct place *place, const struct place *callee)
{
	size_t bytes;
	const uint8_t *code =
		symbols_code_at(place->symbols, place->address - MAX_INDIRECT_CALL_BYTES, &bytes);
	int32_t distance;

	if (!code || bytes < MAX_INDIRECT_CALL_BYTES)
		return false;
	memcpy(&distance, code + MAX_INDIRECT_CALL_BYTES - sizeof(distance), sizeof(distance));
	if (code[MAX_INDIRECT_CALL_BYTES - DIRECT_CALL_BYTES] == OPCODE_CALL)
		return place->address + (uint64_t)(int64_t)distance == callee->function_start ||
		       !callee->frame_count || strcmp(place->module, callee->module) != 0;
	for (uint32_t i = 0; i + 1 < MAX_INDIRECT_CALL_BYTES; i++)
		if (code[i] == OPCODE_GROUP_5 && (code[i + 1] >> 3 & 7) == 2)
			return true;
	return false;
}

/* A word on the stack is taken for a return address if a call comes just before it. */
static void add_place(struct places *places, const char *maps, uint64_t address)
{
	struct place *place = &places->items[places->count];
	bool is_guess = places->count;
	uint64_t offset;

	*place = (struct place){ .address = address };
	if (!find_code(maps, address, place->module, &offset))
		place->module[0] = '\0';
	else if (!symbols_open(&place->symbols,
			       &(struct symbols_request){ .path = place->module }) &&
		 symbols_address_of_offset(place->symbols, offset, &place->address) &&
		 (!is_guess || follows_a_call(place, place - 1)))
		place->frame_count =
			symbols_frames_at(place->symbols, place->address - is_guess, place->frames);

	const struct symbol *function =
		place->frame_count ? symbols_function_at(place->symbols, place->address - is_guess)
				   : NULL;
	place->function_start = function ? function->start : 0;
	if (place->frame_count || !is_guess)
		places->count++;
	else
		symbols_close(place->symbols);
}

static bool is_in_main(const struct place *place)
{
	const char *function =
		place->frame_count ? place->frames[place->frame_count - 1].function : NULL;

	return function && !strcmp(function, "main");
}

void places_find(struct places *places, const struct virtual_fault *fault)
{
	if (fault->maps[VIRTUAL_MAPS_BYTES - 1])
		return;
	add_place(places, fault->maps, fault->address);
	for (uint32_t i = 0; i < VIRTUAL_STACK_WORDS && places->count <= MAX_CALLERS &&
			     !is_in_main(&places->items[places->count - 1]);
	     i++)
		add_place(places, fault->maps, fault->stack[i]);
}

static void write_frame(struct draft *draft, const struct place *place,
			const struct source_frame *frame, bool is_guess)
{
	struct text *text = draft->text;
	struct json *json = &draft->json;

	text_add(text, is_guess			? "    probably from "
		       : frame == place->frames ? "    at "
						: "    from ");
	text_add_visible(text, !frame->line ? place->module : frame->file ? frame->file : "");
	if (frame->line)
		text_printf(text, ":%u", frame->line);
	else
		text_printf(text, " (0x%" PRIx64 ")", place->address);
	if (frame->function && *frame->function) {
		text_add(text, ", in ");
		text_add_visible(text, frame->function);
	}
	text_add(text, "\n");

	json_open_object(json, NULL);
	json_put_string(json, "function", frame->function);
	json_put_string(json, "file", frame->file);
	json_put_count(json, "line", frame->line ? frame->line : TARE_NO_VALUE);
	json_put_string(json, "module", *place->module ? place->module : NULL);
	json_put_hex(json, "address", true, place->address);
	json_put_truth(json, "is_guess", is_guess);
	json_close(json);
}

void places_finish(struct places *places, struct draft *draft)
{
	json_open_array(&draft->json, "places");
	foreach (place, *places) {
		for (size_t i = 0; !i || i < place->frame_count; i++)
			write_frame(draft, place, &place->frames[i], place != places->items);
		symbols_close(place->symbols);
	}
	json_close(&draft->json);
}

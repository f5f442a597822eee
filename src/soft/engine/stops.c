#include "stops.h"

#include "path.h"

#define ENDBR64 0xfa1e0ff3u
#define BND_PREFIX 0xf2u
#define LONGEST_STUB_BYTES 16u
#define LONGEST_LEAD 4u

/* A stub is [endbr64] [mov r11d, index] [bnd] jmp [rip + slot]. Gives the slot's address, or 0. */
static uint64_t slot_of_stub(uint64_t pc)
{
	const uint8_t *code = pointer_to(pc);

	if ((uint32_t)load32(code) == ENDBR64)
		code += 4;
	/* The mold linker passes the slot's index in R11. */
	if (code[0] == 0x41 && code[1] == 0xbb)
		code += 6;
	else if (code[0] == BND_PREFIX)
		code++;
	if (code[0] != 0xff || code[1] != 0x25)
		return 0;
	return (uint64_t)code + 6 + (uint64_t)(int64_t)load32(code + 2);
}

void stops_set(struct engine *engine, const struct soft_stop *stops)
{
	engine->stops = stops;
	engine->lowest_stop = engine->highest_stop = stops->address;
	for (; stops->address; stops++) {
		engine->lowest_stop = lesser(engine->lowest_stop, stops->address);
		engine->highest_stop = greater(engine->highest_stop, stops->address);
	}
}

bool soft_can_read(uint64_t address)
{
	return host_can_read(address);
}

uint32_t soft_stub_instructions(uint64_t address)
{
	if (!host_can_read(address) || !host_can_read(address + LONGEST_STUB_BYTES - 8) ||
	    !slot_of_stub(address))
		return 0;

	const uint8_t *code = pointer_to(address);
	bool has_endbr = (uint32_t)load32(code) == ENDBR64;
	return 1u + has_endbr + (code[has_endbr ? 4 : 0] == 0x41);
}

const struct soft_stop *stop_find(const struct engine *engine, uint64_t pc)
{
	const struct soft_stop *stop = stop_at(engine, pc);

	if (stop || !engine->stops)
		return stop;

	struct code_range range = code_map_find(engine->mode.code_map, pc);
	if (range.class == CODE_NONE || range.end - pc < LONGEST_STUB_BYTES)
		return NULL;

	uint64_t slot = slot_of_stub(pc);
	return host_can_read(slot) ? stop_at(engine, load64(pointer_to(slot))) : NULL;
}

/* A marker with a lead is called through the GOT, unless the linker has made that a direct call. */
static const struct soft_stop *stop_called_by(const struct engine *engine, const struct step *step)
{
	if (step->shape->kind == SHAPE_CALL)
		return stop_at(engine, step_target(step));
	if (step->shape->kind != SHAPE_CALL_INDIRECT || !step->shape->rip_relative ||
	    !host_can_read(step_data_address(step)))
		return NULL;
	return stop_at(engine, load64(pointer_to(step_data_address(step))));
}

bool stop_is_led_by(struct engine *engine, uint64_t pc)
{
	struct path path;

	for (uint32_t lead = 0; engine->stops && lead <= LONGEST_LEAD; lead++, pc = path.next_pc) {
		if (!path_plan(engine, &path, pc, true) || !path.count)
			return false;
		if (path.steps->shape->kind == SHAPE_PLAIN)
			continue;

		const struct soft_stop *stop = lead ? stop_called_by(engine, path.steps) : NULL;
		return stop && lead <= stop->lead_instructions;
	}
	return false;
}

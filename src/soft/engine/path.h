/* Chooses the instructions of a trace. It reads the program's code and emits nothing. */
#pragma once

#include "engine.h"

struct step {
	uint8_t bytes[16]; /* a copy, so that what is checked is what was translated */
	uint64_t pc;
	const struct shape *shape;
	uint16_t kept_shape; /* in the engine's cache: that shape, or its outline */
	bool taken;	     /* the path goes on at this branch's target */
};

enum path_end {
	PATH_GOES_ON, /* at `next_pc` */
	PATH_INDIRECT,
	PATH_BEFORE, /* steps[count] is for the host */
};

struct path {
	uint64_t pc;
	uint64_t next_pc;
	uint32_t count;
	enum path_end end;
	enum stack_move stack_move; /* of its last step, if an observer wants to know */
	enum code_class class;
	bool checks_itself; /* then the steps are contiguous */
	bool is_single;
	uint8_t live_flags;
	struct step steps[MAX_STEPS + 1];
	struct shape everyday_shapes[MAX_STEPS + 1];
};

static inline uint64_t step_end(const struct step *step)
{
	return step->pc + step->shape->length;
}

static inline int64_t step_immediate(const struct step *step)
{
	return instruction_field(step->bytes + step->shape->immediate_offset,
				 step->shape->immediate_bytes);
}

static inline int64_t step_displacement(const struct step *step)
{
	return instruction_field(step->bytes + step->shape->displacement_offset,
				 step->shape->displacement_bytes);
}

static inline uint64_t step_target(const struct step *step)
{
	return step_end(step) + (uint64_t)step_immediate(step);
}

/* The address of a RIP-relative operand. */
static inline uint64_t step_data_address(const struct step *step)
{
	uint64_t address = step_end(step) + (uint64_t)step_displacement(step);

	return step->shape->address32 ? (uint32_t)address : address;
}

/* False if the memory at `pc` cannot be run or read. A single path has one step at most. */
bool path_plan(struct engine *engine, struct path *path, uint64_t pc, bool is_single);

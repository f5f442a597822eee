/*
 * The instructions that a region's engine must not copy: the hooked one, and those that enter a
 * restartable sequence. The kernel aborts such a sequence by its address, so a translated copy
 * would lose the protection and corrupt the data that it guards.
 */
#include "region.h"
#include "soft/engine/path.h"

/* The kernel's struct rseq_cs. */
struct descriptor {
	uint32_t version;
	uint32_t flags;
	uint64_t start_ip;
	uint64_t post_commit_offset;
	uint64_t abort_ip;
};

#define MOV_IMMEDIATE_TO_MEMORY 0xc7u
#define MOV_IMMEDIATE_TO_REGISTER 0xb8u
#define LOWEST_MAPPED_ADDRESS 0x10000u
#define NEARBY_BYTES UINT64_C(0x10000)

static uint64_t address_taken_by(const struct step *step)
{
	const struct shape *shape = step->shape;

	if (shape->loads_address && shape->rip_relative)
		return step_data_address(step);
	if (shape->opcode == MOV_IMMEDIATE_TO_MEMORY ||
	    (shape->opcode & ~7u) == MOV_IMMEDIATE_TO_REGISTER)
		return (uint64_t)step_immediate(step);
	return 0;
}

/* Whether a descriptor for a critical section close by is there. Few steps get this far. */
static __attribute__((noinline)) bool is_descriptor(const struct step *step, uint64_t address)
{
	if (!fits_int32((int64_t)(address - step->pc)) || !host_can_read(address))
		return false;

	const struct descriptor *descriptor = pointer_to(address);
	return descriptor->version == 0 && descriptor->flags < 8 &&
	       descriptor->start_ip - step->pc + NEARBY_BYTES < 2 * NEARBY_BYTES &&
	       descriptor->post_commit_offset - 1 < PAGE_BYTES &&
	       descriptor->abort_ip - descriptor->start_ip >= descriptor->post_commit_offset &&
	       fits_int32((int64_t)(descriptor->abort_ip - step->pc)) &&
	       host_can_read(descriptor->abort_ip - 4);
}

bool region_claims(const struct step *step)
{
	uint64_t address = address_taken_by(step);

	return step->pc == region_hook_site ||
	       (address >= LOWEST_MAPPED_ADDRESS && address % sizeof(struct descriptor) == 0 &&
		is_descriptor(step, address));
}

#include "rseq.h"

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

bool rseq_is_entered_by(const struct step *step)
{
	uint64_t address = address_taken_by(step);

	if (address < LOWEST_MAPPED_ADDRESS || address % sizeof(struct descriptor) ||
	    !fits_int32((int64_t)(address - step->pc)) || !host_can_read(address))
		return false;

	const struct descriptor *descriptor = pointer_to(address);
	return descriptor->version == 0 && descriptor->flags < 8 &&
	       descriptor->start_ip - step->pc + NEARBY_BYTES < 2 * NEARBY_BYTES &&
	       descriptor->post_commit_offset - 1 < PAGE_BYTES &&
	       descriptor->abort_ip - descriptor->start_ip >= descriptor->post_commit_offset &&
	       fits_int32((int64_t)(descriptor->abort_ip - step->pc)) &&
	       host_can_read(descriptor->abort_ip - 4);
}

/* The mistakes that are looked for. Each check reads the replay, and reports what it finds. */
#pragma once

#include "explain/replay/replay.h"

#define SWAPPED "EAX and EDX look swapped: EAX is the low half"

/* faults.c */
struct fault_context {
	uint64_t programmed; /* the counters that the paste has set up */
	uint8_t marks;	     /* of the value */
	bool has_correction;
	uint64_t correction;
};
void describe_fault(struct text *text, const struct model *model, struct fault_context *context);
/* Other readings of a mask of counters: the reason, or NULL if none has all of `wanted`. */
const char *reread_mask(uint64_t value, uint64_t valid, uint64_t wanted, uint64_t *meant);
/* The number that `value`'s decimal digits make as hex ones; 0 if there are too many. */
uint64_t decimal_as_hex(uint64_t value);

static inline uint64_t swap_halves(uint64_t value)
{
	return value << 32 | value >> 32;
}

/* A negative number in EDX, and in EAX the zeros or ones that should have been above it. */
static inline bool is_swapped_preload(uint64_t value)
{
	uint32_t edx = (uint32_t)(value >> 32), eax = (uint32_t)value;

	return edx >> 31 && edx != UINT32_MAX && (eax & (eax + 1)) == 0;
}

static inline uint32_t global_ctrl_msr(const struct model_cpu *cpu)
{
	return is_amd_like(cpu) ? 0xc0000301 : 0x38f;
}

/* addresses.c: an access that the model does not take. Returns whether it is a fault to report. */
bool check_address(struct replay *replay, uint32_t line, const struct model_register *reg,
		   enum model_cause cause, struct value msr, struct value value);

/* writes.c: what one write shows by itself, after the model took it. */
void check_write(struct replay *replay, uint32_t line, const struct model_register *reg,
		 struct value value);
void check_rax(struct replay *replay, uint32_t line, struct value msr, struct value rax,
	       struct value rdx);

/* events.c */
void check_event(struct replay *replay, const struct written *select, uint32_t number);
void check_response_filter(struct replay *replay, const struct watch *watch);

/* idle.c: why a counter never ran. */
/* Linux leaves the fixed counters' global bits set, so one may be done with before they are
 * written. */
bool may_have_run_early(const struct watch *watch);
void report_idle(struct replay *replay, uint32_t number);
void report_stray_read(struct replay *replay);

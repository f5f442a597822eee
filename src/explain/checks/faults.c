/* Why an access faulted, and what was probably meant. */
#include "checks.h"

#include <stdio.h>
#include <stdlib.h>

uint64_t decimal_as_hex(uint64_t value)
{
	char digits[NUMBER_BYTES];

	return snprintf(digits, sizeof(digits), "%" PRIu64, value) > 16
		       ? 0
		       : strtoull(digits, NULL, 16);
}

/* The number that a half's hex digits make as binary ones, or the half itself if they make none. */
static uint64_t hex_as_binary(uint32_t half)
{
	uint64_t bits = 0;

	for (uint32_t digit = 0; digit < 8; digit++)
		bits |= (uint64_t)(half >> 4 * digit & 1) << digit;
	return half & 0xeeeeeeee ? half : bits;
}

const char *reread_mask(uint64_t value, uint64_t valid, uint64_t wanted, uint64_t *meant)
{
	bool has_bit_31 = value >> 31 == 1 || value >> 31 == mask_of(33);
	const struct {
		uint64_t value;
		const char *reason;
	} readings[] = {
		{ has_bit_31 ? (value & INT32_MAX) | BIT(32) : value,
		  "the fixed counters begin at bit 32, which is bit 0 of EDX" },
		{ hex_as_binary((uint32_t)(value >> 32)) << 32 | hex_as_binary((uint32_t)value),
		  "it looks like binary written as hex" },
		{ swap_halves(value), SWAPPED },
	};

	for (size_t i = 0; i < ARRAY_COUNT(readings); i++) {
		*meant = readings[i].value;
		if (*meant != value && !(*meant & ~valid) && !(wanted & ~*meant))
			return readings[i].reason;
	}
	return NULL;
}

static void add_counters(struct text *text, const struct model_cpu *cpu)
{
	text_printf(text, "%d general and %d fixed counters", __builtin_popcount(cpu->general_mask),
		    __builtin_popcount(cpu->fixed_mask));
}

static const char *reread_value(const struct model *model, const struct model_register *reg,
				const struct fault_context *context, uint64_t *meant)
{
	uint64_t value = model->fault.value, valid = reg->valid_bits;
	bool is_count = reg->kind == MODEL_REG_COUNTER || reg->kind == MODEL_REG_FIXED_COUNTER;
	bool is_pentium4 = model->cpu.pmu == MODEL_PMU_PENTIUM4;

	*meant = is_count ? (uint64_t)((int64_t)value >> 32) & valid : swap_halves(value);
	if (is_count ? is_swapped_preload(value) : !(*meant & ~valid) && !(uint32_t)value)
		return SWAPPED;
	*meant = value & valid;
	if (is_count)
		return "this address does not sign-extend, and a negative preload must be cut to "
		       "the counter's width";
	*meant = decimal_as_hex(value);
	if ((context->marks & MARK_DECIMAL) && *meant && !(*meant & ~valid))
		return "the number is decimal, and looks as if it lacks its 0x";
	*meant = is_pentium4 ? (value & 3) | (value & ~UINT64_C(0x3f)) >> 4
			     : (value & 3) | (value & ~UINT64_C(3)) << 4;
	if (reg->kind == MODEL_REG_DEBUGCTL && model->cpu.has_bts && !(*meant & ~valid) &&
	    (value & (is_pentium4 ? 0xc0 : 0xc)) == (is_pentium4 ? 0xc0 : 0xc))
		return "the Pentium 4 has TR and BTS at bits 2 and 3, and other CPUs at 6 and 7";
	*meant = value & valid;
	if (!((uint32_t)value & ~valid) && !(valid >> 32))
		return "EDX, the high half, must be 0; it may be left from earlier, or "
		       "sign-extended";
	if ((reg->kind == MODEL_REG_SELECT && model->fault.bits == BIT(21)) ||
	    (reg->kind == MODEL_REG_FIXED_CTRL &&
	     !(model->fault.bits & ~(valid << 2 & 0x44444444))))
		return "this CPU has no AnyThread bit";
	return NULL;
}

static void describe_reserved(struct text *text, const struct model *model,
			      const struct model_register *reg, struct fault_context *context)
{
	const struct model_fault *fault = &model->fault;
	bool is_mask = reg->kind >= MODEL_REG_GLOBAL_CTRL && reg->kind <= MODEL_REG_STATUS_SET;
	uint64_t wanted = reg->kind == MODEL_REG_GLOBAL_CTRL ? context->programmed : 0;
	const char *reason =
		is_mask ? reread_mask(fault->value, reg->valid_bits, wanted, &context->correction)
			: reread_value(model, reg, context, &context->correction);

	if (is_mask && !reason && fault->bits & BIT(31))
		reason = reread_mask(fault->value, reg->valid_bits, 0, &context->correction);
	if (!reason)
		context->correction = (fault->value & reg->valid_bits) | wanted;
	context->has_correction = true;
	text_printf(text, HEX " sets reserved ", fault->value);
	add_bit_list(text, fault->bits);
	text_printf(text, " of %s (0x%x)", reg->name, reg->msr);
	if (is_mask || reg->kind == MODEL_REG_FIXED_CTRL) {
		text_add(text, ", on a CPU with ");
		add_counters(text, &model->cpu);
	}
	if (reason)
		text_printf(text, ": %s", reason);
	text_printf(text, "; write " HEX, context->correction);
	if (context->correction >> 32)
		text_printf(text, " (EDX = 0x%x, EAX = 0x%x)",
			    (uint32_t)(context->correction >> 32), (uint32_t)context->correction);
}

/* Lists where this CPU has registers of the same use. */
static void add_counterparts(struct text *text, const struct model *model,
			     enum model_register_kind kind)
{
	bool is_control = kind == MODEL_REG_SELECT || kind == MODEL_REG_CCCR ||
			  kind == MODEL_REG_CESR || kind == MODEL_REG_ESCR;
	uint32_t from = kind == MODEL_REG_FIXED_COUNTER ? MODEL_FIXED : 0, listed = 0;
	struct model_counter counter;

	for (uint32_t number = from; number < from + MODEL_FIXED; number++) {
		if (!model_find_counter(model, number, &counter))
			continue;
		if (!listed++)
			text_add(text,
				 is_control ? "; its controls are at " : "; its counters are at ");
		else
			text_add(text, ", ");
		text_printf(text, "0x%x", is_control ? counter.control_msr : counter.count_msr);
	}
}

static void add_remedy_for_absent(struct text *text, const struct model *model,
				  const struct model_register *reg)
{
	const struct model_cpu *cpu = &model->cpu;
	struct model_register own;

	if (cpu->pmu == MODEL_PMU_NONE) {
		text_add(text, ", which has no PMU; name another with --cpu");
	} else if ((reg->kind >= MODEL_REG_SELECT && reg->kind <= MODEL_REG_FIXED_COUNTER) ||
		   (reg->kind >= MODEL_REG_CESR && reg->kind <= MODEL_REG_CCCR)) {
		text_add(text, ", which has ");
		add_counters(text, cpu);
		add_counterparts(text, model, reg->kind);
	} else if (reg->kind >= MODEL_REG_LBR_SELECT && reg->kind <= MODEL_REG_LAST_BRANCH &&
		   cpu->lbr != MODEL_LBR_NONE) {
		text_printf(text, ", whose %u last branch records begin at 0x%x and are %s",
			    cpu->lbr_depth, cpu->lbr_from_msr,
			    cpu->lbr == MODEL_LBR_ARCHITECTURAL ? "controlled by 0x14ce"
			    : cpu->lbr == MODEL_LBR_AMD_V2	? "enabled by 0xc000010f bit 6"
								: "enabled by 0x1d9 bit 0");
	} else {
		for (uint32_t cursor = 0; model_next_register(model, &cursor, &own);) {
			if (own.kind == reg->kind && reg->kind != MODEL_REG_EVENT_FILTER) {
				text_printf(text, "; use %s (0x%x)", own.name, own.msr);
				return;
			}
		}
		text_add(text, ", which has nothing in its place; leave the access out");
	}
}

/* The other vendor's event codes are wrong here too. */
static void add_translation(struct text *text, const struct model *model)
{
	struct model_cpu other;
	uint64_t value = model->fault.value, code;

	model_cpu_from_profile(&other, is_amd_like(&model->cpu) ? "skylake" : "zen3");

	enum model_event event = model_code_event(&other, value & 0xffff);
	if (model_event_code(&model->cpu, event, &code) && model->cpu.select_bits)
		text_printf(text, "; for %s, write " HEX " there", model_event_name(event),
			    (value & model->cpu.select_bits & 0xffff0000) | code);
}

static void describe_missing(struct text *text, const struct model *model,
			     const struct model_register *reg)
{
	if (model->fault.cause == MODEL_CAUSE_ABSENT)
		text_printf(text, "%s (0x%x) does not exist on this CPU", reg->name, reg->msr);
	else
		text_printf(text, "%s (0x%x) is %s register, and does not exist on this %s CPU",
			    reg->name, reg->msr, is_amd_like(&model->cpu) ? "an Intel" : "an AMD",
			    model->cpu.vendor_id);
	add_remedy_for_absent(text, model, reg);
	if (model->fault.cause == MODEL_CAUSE_OTHER_VENDOR && reg->kind == MODEL_REG_SELECT &&
	    model->fault.access == MODEL_ACCESS_WRMSR)
		add_translation(text, model);
	if (model->fault.cause == MODEL_CAUSE_OTHER_VENDOR && !model->cpu.profile[0] &&
	    model->cpu.pmu != MODEL_PMU_NONE)
		text_add(text, "; if the code is for another CPU, name that with --cpu");
}

static void describe_index(struct text *text, const struct model *model,
			   struct fault_context *context)
{
	uint32_t index = model->fault.address, listed = 0;
	struct model_counter counter;

	text_printf(text, "rdpmc with ECX = 0x%x names no counter on this CPU, which has ", index);
	add_counters(text, &model->cpu);
	for (uint32_t number = 0; number < MODEL_COUNTERS; number++) {
		if (!model_find_counter(model, number, &counter))
			continue;
		text_printf(text, number < MODEL_FIXED ? "%s%u" : "%s0x%x",
			    listed++ ? ", " : "; the indices are ", counter.rdpmc_index);
		/* Its address, its bit in the global control, or its index without 0x. */
		if (index == counter.count_msr || index == number ||
		    (number < MODEL_FIXED && index == counter.control_msr) ||
		    decimal_as_hex(index) == counter.rdpmc_index) {
			context->has_correction = true;
			context->correction = counter.rdpmc_index;
		}
	}
	if (context->has_correction)
		text_printf(text, "; use " HEX, context->correction);
}

static void describe_bad_value(struct text *text, const struct model *model,
			       const struct model_register *reg, struct fault_context *context)
{
	uint64_t value = model->fault.value;

	context->has_correction = true;
	if (model->fault.cause == MODEL_CAUSE_NOT_CANONICAL) {
		context->correction = value ^ model->fault.bits;
		text_printf(text,
			    "%s needs a canonical linear address, and " HEX " is not one: check "
			    "EDX, the high half",
			    reg->name, value);
	} else if (reg->kind == MODEL_REG_LBR_DEPTH) {
		context->correction = model->cpu.lbr_depth;
		text_printf(text, "%" PRIu64 " is not a depth that CPUID leaf 0x1c allows", value);
	} else {
		context->correction = value | 0xc00;
		text_add(text, "x2APIC mode (bit 10) needs the APIC enabled (bit 11), and is left "
			       "only by clearing both");
	}
	text_printf(text, "; write " HEX, context->correction);
}

void describe_fault(struct text *text, const struct model *model, struct fault_context *context)
{
	const struct model_fault *fault = &model->fault;
	struct model_register reg;

	if (fault->access == MODEL_ACCESS_APIC) {
		text_printf(text,
			    "offset 0x%x of the APIC's page cannot be used on this CPU in this "
			    "mode; in x2APIC mode use MSRs 0x834 and 0x80b",
			    fault->address);
		return;
	}
	model_find_register(model, fault->address, &reg);
	switch (fault->cause) {
	case MODEL_CAUSE_ABSENT:
	case MODEL_CAUSE_OTHER_VENDOR:
		describe_missing(text, model, &reg);
		break;
	case MODEL_CAUSE_READ_ONLY:
		text_printf(text, "%s (0x%x) is read-only; %s", reg.name, reg.msr,
			    reg.kind == MODEL_REG_GLOBAL_STATUS
				    ? "to clear its bits, write them to IA32_PERF_GLOBAL_OVF_CTRL "
				      "(0x390)"
				    : "leave the write out");
		break;
	case MODEL_CAUSE_WRITE_ONLY:
		text_printf(text, "%s (0x%x) is write-only; leave the read out", reg.name, reg.msr);
		break;
	case MODEL_CAUSE_RESERVED_BITS:
		describe_reserved(text, model, &reg, context);
		break;
	case MODEL_CAUSE_NOT_CANONICAL:
	case MODEL_CAUSE_BAD_VALUE:
		describe_bad_value(text, model, &reg, context);
		break;
	case MODEL_CAUSE_APIC_MODE:
		text_printf(text,
			    "%s (0x%x) exists only in x2APIC mode; set bit 10 of MSR 0x1b, or "
			    "use the APIC's page",
			    reg.name, reg.msr);
		break;
	case MODEL_CAUSE_PRIVILEGE:
		text_add(text,
			 fault->access == MODEL_ACCESS_RDPMC
				 ? "rdpmc faults outside ring 0 while CR4.PCE is clear; set bit 8 "
				   "(0x100) of CR4 on every CPU"
				 : "rdmsr and wrmsr fault outside ring 0; use them from a driver");
		break;
	case MODEL_CAUSE_BAD_INDEX:
		describe_index(text, model, context);
		break;
	case MODEL_CAUSE_NO_RDPMC:
		text_add(text, "this CPU has no rdpmc instruction; read the counter with rdmsr");
		break;
	default:
		text_printf(text, "MSR 0x%x is not a register of this CPU's PMU; check the address",
			    fault->address);
	}
}

void explain_fault(struct text *text, const struct model *model)
{
	struct fault_context context = { 0 };
	struct model_counter counter;

	for (uint32_t number = 0; number < MODEL_COUNTERS; number++)
		if (model_find_counter(model, number, &counter) && counter.rings)
			context.programmed |= BIT(number);
	describe_fault(text, model, &context);
}

/* Reset, RDMSR, WRMSR and RDPMC. */
#include "model_private.h"

#define APIC_BASE_AFTER_RESET UINT64_C(0xfee00900)
#define RDPMC_METRICS 0x20000000u
#define RDPMC_FIXED 0x40000000u
#define RDPMC_FAST 0x80000000u

void model_init(struct model *model, const struct model_cpu *cpu)
{
	/* In this order so that a host can reset a model from its own `cpu`. */
	model_copy(&model->cpu, cpu, sizeof(*cpu));
	model_clear(&model->ring, sizeof(*model) - offsetof(struct model, ring));
	model->long_mode = cpu->has_long_mode;
	if (has_globals(cpu))
		model->stored[SLOT_GLOBAL_CTRL] = cpu->general_mask;
	model->stored[SLOT_CAPABILITIES] = cpu->perf_capabilities;
	model->stored[SLOT_MISC_ENABLE] = cpu->misc_enable;
	model->stored[SLOT_LBR_DEPTH] = cpu->lbr_depth;
	model->stored[SLOT_APIC_BASE] = cpu->has_apic ? APIC_BASE_AFTER_RESET : 0;
	model->stored[SLOT_LVT] = LVT_MASKED;
	model_refresh(model);
}

int model_raise_fault(struct model *model, enum model_cause cause, enum model_access access,
		      uint32_t address, uint64_t value, uint64_t bits)
{
	model->fault.cause = cause;
	model->fault.access = access;
	model->fault.address = address;
	model->fault.value = value;
	model->fault.bits = bits;
	model->totals.faults++;
	return MODEL_FAULT;
}

/* An emulator that has no PMU still has an APIC. */
static bool is_dropped(const struct model *model, const struct model_register *reg)
{
	return model->cpu.drops_writes && reg->kind != MODEL_REG_APIC_BASE &&
	       reg->kind != MODEL_REG_LVT && reg->kind != MODEL_REG_EOI;
}

int model_rdmsr(struct model *model, uint32_t msr, uint64_t *value)
{
	struct model_register reg;
	uint32_t slot;
	enum model_cause cause = model_locate(model, msr, &reg, &slot);

	*value = 0;
	model->totals.msr_reads++;
	if (model->ring)
		cause = MODEL_CAUSE_PRIVILEGE;
	else if (is_dropped(model, &reg))
		return MODEL_OK;
	else if (!cause && reg.kind == MODEL_REG_EOI)
		cause = MODEL_CAUSE_WRITE_ONLY;
	if (cause)
		return model_raise_fault(model, cause, MODEL_ACCESS_RDMSR, msr, 0, 0);
	*value = reg.value;
	return MODEL_OK;
}

/* The bits of an address that differ from the copies of its top bit that they should be. */
static uint64_t uncanonical_bits(const struct model_cpu *cpu, uint64_t address)
{
	uint32_t width = cpu->linear_address_bits;

	if (!cpu->has_long_mode)
		return 0;
	return (has_bit(address, width - 1) ? ~address : address) & ~low_bits(width);
}

static bool is_lbr_depth(const struct model_cpu *cpu, uint32_t depth)
{
	return depth && depth % 8 == 0 && depth <= cpu->lbr_depth &&
	       has_bit(model_leaf_or_zeros(cpu, 0x1c, 0)->eax, depth / 8 - 1);
}

static enum model_cause check_value(const struct model *model, const struct model_register *reg,
				    uint64_t value, uint64_t *bits)
{
	if (reg->read_only)
		return MODEL_CAUSE_READ_ONLY;
	*bits = value & ~reg->valid_bits;
	if (*bits)
		return MODEL_CAUSE_RESERVED_BITS;
	if (reg->kind == MODEL_REG_DS_AREA) {
		*bits = uncanonical_bits(&model->cpu, value);
		return *bits ? MODEL_CAUSE_NOT_CANONICAL : MODEL_CAUSE_NONE;
	}
	if (reg->kind == MODEL_REG_LBR_DEPTH && !is_lbr_depth(&model->cpu, (uint32_t)value))
		return MODEL_CAUSE_BAD_VALUE;
	if (reg->kind == MODEL_REG_APIC_BASE && !model_apic_base_may_change(reg->value, value))
		return MODEL_CAUSE_BAD_VALUE;
	return MODEL_CAUSE_NONE;
}

static void store(struct model *model, const struct model_register *reg, uint32_t slot,
		  uint64_t value)
{
	uint64_t *stored = model->stored, kept = value & reg->kept_bits;

	switch (reg->kind) {
	case MODEL_REG_COUNTER_SIGNED:
		if (has_bit(kept, 31))
			kept |= low_bits(model->cpu.general_width_bits) & ~low_bits(32);
		stored[slot] = kept;
		break;
	case MODEL_REG_STATUS_CLEAR:
		stored[SLOT_STATUS] &= ~kept;
		break;
	case MODEL_REG_STATUS_SET:
		stored[SLOT_STATUS] |= kept;
		break;
	case MODEL_REG_LBR_DEPTH:
		model_clear(&stored[SLOT_LBR_FROM], sizeof(*stored) * 3 * MODEL_MAX_LBR);
		stored[slot] = kept;
		break;
	case MODEL_REG_APIC_BASE:
		if (!(kept & APIC_BASE_ENABLE))
			model_write_lvt(model, LVT_MASKED);
		stored[slot] = kept;
		break;
	case MODEL_REG_EOI:
		model->vector_in_service = 0;
		break;
	default:
		stored[slot] = (stored[slot] & ~reg->kept_bits) | kept;
	}
}

static bool is_global(enum model_register_kind kind)
{
	return kind >= MODEL_REG_GLOBAL_CTRL && kind <= MODEL_REG_STATUS_SET;
}

int model_wrmsr(struct model *model, uint32_t msr, uint64_t value)
{
	struct model_register reg;
	uint32_t slot;
	uint64_t bits = 0;
	enum model_cause cause = model_locate(model, msr, &reg, &slot);

	model->totals.msr_writes++;
	if (model->ring)
		cause = MODEL_CAUSE_PRIVILEGE;
	else if (is_dropped(model, &reg))
		return MODEL_OK;
	else if (!cause)
		cause = check_value(model, &reg, value, &bits);
	if (cause)
		return model_raise_fault(model, cause, MODEL_ACCESS_WRMSR, msr, value, bits);
	if (is_global(reg.kind) && (value & ~reg.kept_bits))
		model->totals.reserved_writes++;
	store(model, &reg, slot, value);
	model_refresh(model);
	return MODEL_OK;
}

static bool read_counter(const struct model *model, uint32_t index, uint64_t *value)
{
	const struct model_cpu *cpu = &model->cpu;

	if (has_bit(cpu->general_mask, index))
		*value = model->stored[SLOT_COUNT + index];
	else if (has_bit(cpu->fixed_mask, index - RDPMC_FIXED))
		*value = model->stored[SLOT_FIXED_COUNT + (index - RDPMC_FIXED)];
	else if (cpu->pmu == MODEL_PMU_PENTIUM4 && has_bit(cpu->general_mask, index - RDPMC_FAST))
		*value = model->stored[SLOT_COUNT + (index - RDPMC_FAST)] & UINT32_MAX;
	else if (index == RDPMC_METRICS && (cpu->perf_capabilities & CAPABILITY_METRICS))
		*value = model->stored[SLOT_METRICS];
	else
		return false;
	return true;
}

/* AMD's northbridge and last-level cache counters, which have no events here. */
static bool is_amd_uncore_index(const struct model_cpu *cpu, uint32_t index)
{
	uint32_t features = model_leaf_or_zeros(cpu, LEAF_EXTENDED + 1, 0)->ecx;

	return is_amd(cpu) && ((index >= 6 && index < 10 && has_bit(features, 24)) ||
			       (index >= 10 && index < 16 && has_bit(features, 28)));
}

int model_rdpmc(struct model *model, uint32_t index, uint64_t *value)
{
	enum model_cause cause = MODEL_CAUSE_NONE;

	*value = 0;
	model->totals.rdpmcs++;
	if (!model->cpu.has_rdpmc)
		cause = MODEL_CAUSE_NO_RDPMC;
	else if (model->ring && !(model->cr4 & MODEL_CR4_PCE))
		cause = MODEL_CAUSE_PRIVILEGE;
	else if (!model->cpu.drops_writes && !read_counter(model, index, value) &&
		 !is_amd_uncore_index(&model->cpu, index))
		cause = MODEL_CAUSE_BAD_INDEX;
	return cause ? model_raise_fault(model, cause, MODEL_ACCESS_RDPMC, index, 0, 0) : MODEL_OK;
}

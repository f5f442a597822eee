/* Which bits of each register may be written, and which of those are kept. */
#include "model_private.h"

#define CESR_BITS UINT64_C(0x03ff03ff)
#define ESCR_BITS UINT64_C(0x7fffffff)
#define CCCR_BITS UINT64_C(0xcffff000)
#define CCCR_EXTENDED_CASCADE BIT(11)
#define LVT_DELIVERY_STATUS BIT(12)
#define APIC_BASE_BSP BIT(8)

static uint64_t fixed_ctrl_bits(const struct model_cpu *cpu)
{
	uint64_t field = cpu->select_bits & SELECT_ANY_THREAD ? 0xf : 0xb, bits = 0;

	if (cpu->select_bits & SELECT_ADAPTIVE)
		field |= BIT(32);
	for (uint32_t i = 0; i < MODEL_MAX_FIXED; i++)
		if (has_bit(cpu->fixed_mask, i))
			bits |= field << 4 * i;
	return bits;
}

static uint64_t global_ctrl_bits(const struct model_cpu *cpu)
{
	return counter_bits(cpu) |
	       (cpu->perf_capabilities & CAPABILITY_METRICS ? GLOBAL_METRICS : 0);
}

static uint64_t status_bits(const struct model_cpu *cpu)
{
	uint64_t bits = global_ctrl_bits(cpu);

	if (is_amd(cpu))
		return bits | STATUS_LBR_FROZEN | STATUS_COUNTERS_FROZEN;
	if (cpu->version >= 3)
		bits |= STATUS_UNCORE;
	if (cpu->version >= 4)
		bits |= STATUS_TRACE | STATUS_LBR_FROZEN | STATUS_COUNTERS_FROZEN | STATUS_SGX;
	if (has_bit(model_leaf_or_zeros(cpu, 7, 0)->ebx, 25))
		bits |= STATUS_TRACE;
	return bits | STATUS_DS_BUFFER | STATUS_CHANGED;
}

static uint64_t lbr_ctl_bits(const struct model_cpu *cpu)
{
	uint32_t features = model_leaf_or_zeros(cpu, 0x1c, 0)->ebx;

	/* Enable; the ring filter; the type filter; call stacks. */
	return 0x1u | (has_bit(features, 0) ? 0x6u : 0) | (has_bit(features, 1) ? 0x7f0000u : 0) |
	       (has_bit(features, 2) ? 0x8u : 0);
}

static uint64_t pebs_enable_bits(const struct model_cpu *cpu)
{
	if (cpu->pmu == MODEL_PMU_PENTIUM4)
		return 0x7ffffff;
	if (cpu->core == MODEL_CORE_CORE2 || cpu->core == MODEL_CORE_BONNELL)
		return 0x1;
	/* The upper half has load latency, fixed counters and output options, model by model. */
	return cpu->general_mask | (uint64_t)UINT32_MAX << 32;
}

/* The bits that mean something. */
static uint64_t defined_bits(const struct model_cpu *cpu, const struct model_register *reg)
{
	switch (reg->kind) {
	case MODEL_REG_SELECT:
		return cpu->select_bits | (cpu->has_tsx && reg->index == 2 ? SELECT_IN_TXCP : 0);
	case MODEL_REG_COUNTER:
		return low_bits(cpu->general_width_bits);
	case MODEL_REG_COUNTER_SIGNED:
		return UINT32_MAX;
	case MODEL_REG_FIXED_COUNTER:
		return low_bits(cpu->fixed_width_bits);
	case MODEL_REG_FIXED_CTRL:
		return fixed_ctrl_bits(cpu);
	case MODEL_REG_GLOBAL_CTRL:
		return global_ctrl_bits(cpu);
	case MODEL_REG_STATUS_CLEAR:
		return status_bits(cpu);
	case MODEL_REG_STATUS_SET:
		return status_bits(cpu) & ~STATUS_CHANGED;
	case MODEL_REG_MISC_ENABLE:
		return ~(MISC_PERFMON | MISC_NO_BTS | MISC_NO_PEBS);
	case MODEL_REG_DEBUGCTL:
		return cpu->debugctl_bits;
	case MODEL_REG_DS_AREA:
		return cpu->has_long_mode || cpu->has_dtes64 ? UINT64_MAX : UINT32_MAX;
	case MODEL_REG_PEBS_ENABLE:
		return pebs_enable_bits(cpu);
	case MODEL_REG_TSX_FORCE_ABORT:
		return 0x7;
	case MODEL_REG_CESR:
		return CESR_BITS;
	case MODEL_REG_ESCR:
		return ESCR_BITS;
	case MODEL_REG_CCCR:
		return CCCR_BITS |
		       (reg->index >= 12 && cpu->model >= 2 ? CCCR_EXTENDED_CASCADE : 0);
	case MODEL_REG_LBR_SELECT:
		return cpu->lbr_select_bits;
	case MODEL_REG_LBR_TOS:
		return cpu->lbr_depth - 1;
	case MODEL_REG_LBR_CTL:
		return lbr_ctl_bits(cpu);
	case MODEL_REG_LBR_DEPTH:
		return 0xff;
	case MODEL_REG_IRPERF:
		return low_bits(48);
	case MODEL_REG_APIC_BASE:
		return (low_bits(cpu->physical_address_bits) & ~low_bits(12)) | APIC_BASE_BSP |
		       APIC_BASE_ENABLE | (cpu->has_x2apic ? APIC_BASE_X2APIC : 0);
	case MODEL_REG_LVT:
		return LVT_BITS;
	case MODEL_REG_GLOBAL_STATUS:
	case MODEL_REG_GLOBAL_INUSE:
	case MODEL_REG_PERF_CAPABILITIES:
	case MODEL_REG_LAST_BRANCH:
	case MODEL_REG_EOI:
		return 0;
	default:
		return UINT64_MAX;
	}
}

/* Whether a write drops the other bits, where most registers fault. */
static bool ignores_other_bits(const struct model_cpu *cpu, enum model_register_kind kind)
{
	switch (kind) {
	case MODEL_REG_COUNTER_SIGNED:
	case MODEL_REG_MISC_ENABLE:
	case MODEL_REG_LBR_TOS:
	case MODEL_REG_IRPERF:
		return true;
	case MODEL_REG_COUNTER:
		return cpu->pmu != MODEL_PMU_ARCHITECTURAL;
	case MODEL_REG_GLOBAL_CTRL:
	case MODEL_REG_GLOBAL_STATUS:
	case MODEL_REG_STATUS_CLEAR:
	case MODEL_REG_STATUS_SET:
		return is_amd(cpu);
	default:
		return false;
	}
}

void model_find_bits(const struct model_cpu *cpu, struct model_register *reg)
{
	reg->kept_bits = defined_bits(cpu, reg);
	reg->valid_bits = ignores_other_bits(cpu, reg->kind) ? UINT64_MAX : reg->kept_bits;
	if (reg->kind == MODEL_REG_LVT)
		reg->valid_bits |= LVT_DELIVERY_STATUS;
	/* Architectural LBRs leave this bit with no meaning. */
	if (reg->kind == MODEL_REG_DEBUGCTL && cpu->lbr == MODEL_LBR_ARCHITECTURAL)
		reg->kept_bits &= ~DEBUGCTL_LBR;
	reg->read_only = !reg->valid_bits && reg->kind != MODEL_REG_EOI &&
			 reg->kind != MODEL_REG_FIXED_CTRL && reg->kind != MODEL_REG_GLOBAL_CTRL;
}

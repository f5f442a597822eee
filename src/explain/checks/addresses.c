/* Addresses that are not this PMU's: slips of the pen, other units' registers, and no register. */
#include "checks.h"

#define UNCORE_ENABLE BIT(29)
#define MSR_TSX_FORCE_ABORT 0x10fu

/* Where some x86 CPU or hypervisor has registers. */
static const struct {
	uint32_t first, last;
	bool is_amd_only;
} ranges[] = {
	{ 0, 0x3fff, false },
	{ 0x40000000, 0x400010ff, false },
	{ 0x4b564d00, 0x4b564dff, false },
	{ 0xc0000000, 0xc00001ff, false },
	{ 0xc0000200, 0xc0002fff, true },
	{ 0xc0010000, 0xc0011fff, true },
};

static bool may_exist(const struct model_cpu *cpu, uint32_t msr)
{
	for (size_t i = 0; i < ARRAY_COUNT(ranges); i++)
		if (msr >= ranges[i].first && msr <= ranges[i].last)
			return !ranges[i].is_amd_only || is_amd_like(cpu);
	return false;
}

/* From Nehalem on, client parts have uncore counters where other CPUs have the core's. */
static bool is_uncore(const struct model_cpu *cpu, uint32_t msr, struct value value)
{
	if (cpu->core < MODEL_CORE_NEHALEM || cpu->core > MODEL_CORE_SKYLAKE)
		return false;
	return (msr >= 0x3b0 && msr <= 0x3c7) || (msr == 0x391 && (value.bits & UNCORE_ENABLE));
}

static bool is_of_uncore_counters(const struct model_cpu *cpu, uint32_t msr)
{
	if (is_amd_like(cpu))
		return msr >= 0xc0010230 && msr <= 0xc001027f;
	return (msr >= 0x391 && msr <= 0x396) || (msr >= 0x700 && msr <= 0x74f) ||
	       (msr >= 0xe00 && msr <= 0xfff) || (msr >= 0x2000 && msr <= 0x3fff);
}

/* A profile stands for every part of its kind, whichever microcode that has. */
static bool check_microcode(struct replay *replay, uint32_t line, uint32_t msr, struct value value)
{
	const struct model_cpu *cpu = &replay->model.cpu;

	if (msr != MSR_TSX_FORCE_ABORT || cpu->core != MODEL_CORE_SKYLAKE || !cpu->profile[0])
		return false;
	replay->written[MODEL_REG_TSX_FORCE_ABORT][0].value |= value.bits;
	report(replay, EXPLAIN_NOTE, line, msr,
	       "MSR_TSX_FORCE_ABORT (0x10f) comes with a microcode update; test bit 13 of EDX in "
	       "CPUID leaf 7 before using it");
	return true;
}

static bool check_slip(struct replay *replay, uint32_t line, struct value msr)
{
	uint32_t address = (uint32_t)msr.bits;
	struct model_register meant;

	if ((msr.marks & MARK_DECIMAL) &&
	    !model_find_register(&replay->model, (uint32_t)decimal_as_hex(address), &meant) &&
	    address > 0x20) {
		report(replay, EXPLAIN_FAULT, line, address,
		       "%u is decimal, so this is MSR 0x%x, which is no register of the PMU; %s is "
		       "0x%x",
		       address, address, meant.name, meant.msr);
	} else if (address == 0x31) {
		report(replay, EXPLAIN_FAULT, line, address,
		       "there is no counter at MSR 0x31; the first general counter, IA32_PMC0, is "
		       "0xc1");
	} else if (address == 0x431) {
		report(replay, EXPLAIN_FAULT, line, address,
		       "MSR 0x431 is not a counter but the status of machine-check bank 12, which "
		       "faults if it is absent or is written anything but 0; the full-width alias "
		       "of IA32_PMC0 is 0x4c1");
	} else {
		return false;
	}
	replay_miss_writes(replay);
	return true;
}

bool check_address(struct replay *replay, uint32_t line, const struct model_register *reg,
		   enum model_cause cause, struct value msr, struct value value)
{
	const struct model_cpu *cpu = &replay->model.cpu;
	bool is_outside = cause == MODEL_CAUSE_UNKNOWN
				  ? may_exist(cpu, reg->msr)
				  : cause == MODEL_CAUSE_ABSENT && is_uncore(cpu, reg->msr, value);

	if (cause == MODEL_CAUSE_UNKNOWN && check_slip(replay, line, msr))
		return false;
	if (cause == MODEL_CAUSE_ABSENT && check_microcode(replay, line, reg->msr, value))
		return false;
	if (!is_outside)
		return true;
	replay->explanation->outside++;
	if (cause == MODEL_CAUSE_ABSENT || is_of_uncore_counters(cpu, reg->msr))
		report_gap(
			replay, line, reg->msr,
			"MSR 0x%x is not a register of the core's PMU, so it was not checked. It "
			"lies among the uncore's, which differ between client and server parts, "
			"and fault where they are absent",
			reg->msr);
	else
		report(replay, EXPLAIN_NOTE, line, reg->msr,
		       "MSR 0x%x is not a register of the core's PMU, so it was not checked",
		       reg->msr);
	return false;
}

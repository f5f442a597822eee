/* What only the registers can tell: whether the PMU is real, and its optional parts. */
#include "internal.h"

/* It stays clear of bit 31, which some counters extend. */
#define TEST_PATTERN 0x5a5a5aull

static int report_absent(struct pmu_caps *caps, enum pmu_absence absence)
{
	caps->kind = PMU_KIND_NONE;
	caps->absence = (uint8_t)absence;
	caps->counters = 0;
	caps->lbr.kind = PMU_LBR_NONE;
	caps->lbr.depth = 0;
	caps->features &= ~PMU_HAS_BTS;
	return PMU_ENOPMU;
}

/* A VM may fault on a register that CPUID promises; the feature is then taken as absent. */
static uint64_t read_or(const struct pmu_port *port, uint32_t msr, uint64_t fallback)
{
	uint64_t value;

	return pmu_read_msr(port, msr, &value) ? fallback : value;
}

static void probe_intel(struct pmu_caps *caps, const struct pmu_port *port)
{
	if (pmu_has(caps, PMU_HAS_PDCM)) {
		uint64_t capabilities = read_or(port, R_IA32_PERF_CAPABILITIES, 0);

		caps->lbr.format = (uint8_t)(capabilities & R_CAPABILITIES_LBR_FORMAT);
		if (capabilities & R_CAPABILITIES_FW_WRITE)
			caps->features |= PMU_HAS_FULL_WIDTH_WRITES;
	}
	if (pmu_has(caps, PMU_HAS_DS)) {
		uint64_t misc = read_or(port, R_IA32_MISC_ENABLE, PMU_WHOLE_REGISTER);

		caps->features |= misc & R_MISC_BTS_UNAVAILABLE ? 0 : PMU_HAS_BTS;
		/* The Pentium M and the Core Duo have no PEBS, whatever they say. */
		if (!(misc & R_MISC_PEBS_UNAVAILABLE) &&
		    !pmu_is_design(caps, PMU_DESIGN(P6) | PMU_DESIGN(CORE_DUO)))
			caps->features |= PMU_HAS_PEBS;
	}
	if (pmu_has(caps, PMU_HAS_TSX_FORCE_ABORT) &&
	    read_or(port, R_MSR_TSX_FORCE_ABORT, 0) & R_TSX_RTM_FORCE_ABORT)
		caps->unreliable_counters = 0;
}

static void probe_apic(struct pmu_caps *caps, const struct pmu_port *port)
{
	/* The Pentium's APIC has no base register, and no entry for the counters. */
	uint64_t base = pmu_has(caps, PMU_HAS_APIC) && caps->kind != PMU_KIND_PENTIUM
				? read_or(port, R_IA32_APIC_BASE, 0)
				: 0;

	if (!(base & R_APIC_BASE_EN))
		caps->features &= ~PMU_HAS_APIC;
	else if (base & R_APIC_BASE_EXTD)
		caps->features |= PMU_IN_X2APIC_MODE;
}

/* Emulators, and VMs with the PMU turned off, take writes and then read 0. */
static int try_idle_counter(struct pmu_caps *caps, const struct pmu_port *port)
{
	uint64_t idle = caps->counters & PMU_ALL_GENERAL & ~caps->busy.counters &
			~caps->unreliable_counters;
	uint64_t former, read_back = 0;
	uint32_t counter = 0;
	struct pmu_write write;
	struct pmu_slot slot;

	if (!idle)
		return 0; /* The selects of the busy ones did not read 0. */
	while (!(idle >> counter & 1))
		counter++;
	pmu_locate(caps, counter, &slot);
	pmu_zero(&write, sizeof(write));
	write.address = slot.load_msr;
	write.mask = PMU_WHOLE_REGISTER;
	if (pmu_read_msr(port, slot.count_msr, &former))
		return report_absent(caps, PMU_REGISTERS_FAULT);

	uint64_t pattern = former == TEST_PATTERN ? TEST_PATTERN + 1 : TEST_PATTERN;
	if (pmu_apply(port, &write, pattern))
		return report_absent(caps, PMU_REGISTERS_FAULT);

	int error = pmu_read_msr(port, slot.count_msr, &read_back);
	if (pmu_restore(port, &write, former & R_LOW_BITS(slot.width_bits)) || error)
		return report_absent(caps, PMU_REGISTERS_FAULT);
	if ((read_back & R_LOW_BITS(slot.width_bits)) != pattern)
		return report_absent(caps, PMU_WRITES_DROPPED);
	return 0;
}

int pmu_probe(struct pmu_caps *caps, const struct pmu_port *port)
{
	int error = pmu_identify(caps, port);

	if (error)
		return error;
	if (caps->kind == PMU_KIND_PENTIUM4 &&
	    !(read_or(port, R_IA32_MISC_ENABLE, 0) & R_MISC_PERFMON_AVAILABLE))
		return report_absent(caps, PMU_TURNED_OFF);
	if (caps->vendor == PMU_VENDOR_INTEL)
		probe_intel(caps, port);
	/* Version 6's addresses always take the whole width. */
	if (caps->kind == PMU_KIND_ARCHITECTURAL && caps->version >= 6)
		caps->features |= PMU_HAS_FULL_WIDTH_WRITES;
	if (caps->fence == PMU_FENCE_MFENCE &&
	    read_or(port, R_AMD_DE_CFG, 0) & R_DE_CFG_LFENCE_SERIALIZES)
		caps->fence = PMU_FENCE_LFENCE;
	probe_apic(caps, port);
	pmu_lbr_probe(caps, port);
	if (pmu_find_usage(caps, port, &caps->busy))
		return report_absent(caps, PMU_REGISTERS_FAULT);
	return try_idle_counter(caps, port);
}

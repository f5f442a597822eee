/* From an Intel CPU's leaves to what it has, with what only its model number tells. */
#include "model_private.h"

/* The family 6 models before architectural LBRs. Each list ends at the first 0. */
static const struct generation {
	uint8_t models[10];
	enum model_core core;
	uint16_t capabilities;
	uint8_t lbr_depth;
	uint16_t lbr_from, lbr_to, lbr_select_bits;
} generations[] = {
	{ { 0x09, 0x0d }, MODEL_CORE_P6, 0, 8, 0x40, 0, 0 },
	{ { 0x0e }, MODEL_CORE_YONAH, 0, 8, 0x40, 0, 0 },
	{ { 0x0f, 0x16, 0x17, 0x1d }, MODEL_CORE_CORE2, 0x00c2, 4, 0x40, 0x60, 0 },
	{ { 0x1c, 0x26, 0x27, 0x35, 0x36 }, MODEL_CORE_BONNELL, 0x00c2, 8, 0x40, 0x60, 0 },
	{ { 0x37, 0x4a, 0x4c, 0x4d, 0x5a }, MODEL_CORE_SILVERMONT, 0x32c3, 8, 0x40, 0x60, 0x1ff },
	{ { 0x57, 0x85 }, MODEL_CORE_SILVERMONT, 0x32c3, 8, 0x680, 0x6c0, 0x1ff },
	{ { 0x1a, 0x1e, 0x1f, 0x2e, 0x25, 0x2c, 0x2f },
	  MODEL_CORE_NEHALEM,
	  0x11c3,
	  16,
	  0x680,
	  0x6c0,
	  0x1ff },
	{ { 0x2a, 0x2d, 0x3a, 0x3e }, MODEL_CORE_SANDY_BRIDGE, 0x31c3, 16, 0x680, 0x6c0, 0x1ff },
	{ { 0x3c, 0x3f, 0x45, 0x46, 0x3d, 0x47, 0x4f, 0x56 },
	  MODEL_CORE_HASWELL,
	  0x32c4,
	  16,
	  0x680,
	  0x6c0,
	  0x3ff },
	{ { 0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6, 0x66 },
	  MODEL_CORE_SKYLAKE,
	  0x33c5,
	  32,
	  0x680,
	  0x6c0,
	  0x3ff },
	{ { 0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7 },
	  MODEL_CORE_ICE_LAKE,
	  0xf4c5,
	  32,
	  0x680,
	  0x6c0,
	  0x3ff },
	{ { 0x5c, 0x5f }, MODEL_CORE_GOLDMONT, 0x33c6, 32, 0x680, 0x6c0, 0x3ff },
	{ { 0x7a }, MODEL_CORE_GOLDMONT, 0x33c7, 32, 0x680, 0x6c0, 0x3ff },
	{ { 0x86, 0x96, 0x9c }, MODEL_CORE_GOLDMONT, 0x74c7, 32, 0x680, 0x6c0, 0x3ff },
};

/* Later parts that have only E-cores, for when a hypervisor hides leaf 0x1a. */
static const uint8_t atom_models[] = { 0xbe, 0xaf, 0xb6, 0xdd, 0 };

#define RECENT_CAPABILITIES 0x74ffu /* with the format that stands for architectural LBRs */

static bool is_listed(const struct model_cpu *cpu, const uint8_t *models)
{
	for (; cpu->family == 6 && *models; models++)
		if (*models == cpu->model)
			return true;
	return false;
}

static const struct generation *generation_of(const struct model_cpu *cpu)
{
	for (size_t i = 0; i < COUNT_OF(generations); i++)
		if (is_listed(cpu, generations[i].models))
			return &generations[i];
	return NULL;
}

/* Returns whether leaf 0x23 gave this core's own counters. */
static bool read_leaf_23(struct model_cpu *cpu)
{
	const struct model_leaf *first = model_leaf_or_zeros(cpu, 0x23, 0);
	const struct model_leaf *counters = model_leaf_or_zeros(cpu, 0x23, 1);

	if (!has_bit(model_leaf_or_zeros(cpu, 7, 1)->eax, 8))
		return false;
	if (has_bit(first->ebx, 0))
		cpu->select_bits |= SELECT_UMASK2;
	if (has_bit(first->ebx, 1))
		cpu->select_bits |= SELECT_EQ;
	if (has_bit(first->eax, 3))
		cpu->architectural_events = model_leaf_or_zeros(cpu, 0x23, 3)->eax;
	if (!has_bit(first->eax, 1) || !counters->eax)
		return false;
	cpu->general_mask = counters->eax;
	cpu->fixed_mask = counters->ebx;
	return true;
}

/* Adds the counters that leaf 0xa leaves out. */
static void add_unreported_counters(struct model_cpu *cpu)
{
	/* The first Core 2s and Atoms report no fixed counter, or one, and have three. */
	if (cpu->version >= 2 && cpu->version <= 4 && !cpu->hypervisor)
		cpu->fixed_mask |= 0x7;
	/* Alder Lake and Raptor Lake report only what the E-cores have too. */
	if (cpu->hybrid && cpu->core_type == CORE_TYPE_CORE && cpu->general_mask == 0x3f) {
		cpu->general_mask = 0xff;
		cpu->fixed_mask |= 0xf;
	}
}

static uint32_t at_most(uint32_t value, uint32_t limit)
{
	return value < limit ? value : limit;
}

static uint32_t sound_width(uint32_t width, uint32_t otherwise)
{
	return width >= 32 && width < 64 ? width : otherwise;
}

void model_describe_architectural(struct model_cpu *cpu)
{
	const struct model_leaf *leaf = model_leaf_or_zeros(cpu, 0xa, 0);
	uint32_t version = leaf->eax & 0xff;

	if (!version)
		return;
	cpu->pmu = MODEL_PMU_ARCHITECTURAL;
	cpu->version = version;
	cpu->general_mask = (uint32_t)low_bits(at_most(leaf->eax >> 8 & 0xff, MODEL_MAX_GENERAL));
	cpu->architectural_events = ~leaf->ebx & (uint32_t)low_bits(at_most(leaf->eax >> 24, 32));
	if (version >= 2)
		cpu->fixed_mask = (uint32_t)low_bits(leaf->edx & 0x1f);
	if (version >= 5)
		cpu->fixed_mask |= leaf->ecx;
	cpu->select_bits = UINT32_MAX;
	if (version < 3 || has_bit(leaf->edx, 15))
		cpu->select_bits &= ~SELECT_ANY_THREAD;
	if (cpu->has_tsx)
		cpu->select_bits |= SELECT_IN_TX;
	if (version >= 2 && !read_leaf_23(cpu) && cpu->vendor == MODEL_VENDOR_INTEL)
		add_unreported_counters(cpu);

	cpu->general_mask &= (uint32_t)low_bits(MODEL_MAX_GENERAL);
	cpu->fixed_mask &= (uint32_t)low_bits(MODEL_MAX_FIXED);
	cpu->general_width_bits = sound_width(leaf->eax >> 16 & 0xff, 40);
	if (cpu->fixed_mask)
		cpu->fixed_width_bits = sound_width(leaf->edx >> 5 & 0xff, cpu->general_width_bits);
}

static void set_counters(struct model_cpu *cpu, enum model_pmu pmu, enum model_core core,
			 uint32_t counters)
{
	cpu->pmu = pmu;
	cpu->core = core;
	cpu->general_mask = (uint32_t)low_bits(counters);
	cpu->general_width_bits = 40;
}

static void describe_before_leaf_a(struct model_cpu *cpu)
{
	/* Hypervisors borrow these CPUs' numbers, and none offers their counters. */
	if (cpu->hypervisor)
		return;
	/* Model 9 is the Quark, which has no counters. */
	if (cpu->family == 5 && cpu->model < 9) {
		set_counters(cpu, MODEL_PMU_PENTIUM, MODEL_CORE_PENTIUM, 2);
	} else if (cpu->family == 6 && cpu->model <= 0xd) {
		set_counters(cpu, MODEL_PMU_P6, MODEL_CORE_P6, 2);
		cpu->select_bits = UINT32_MAX & ~SELECT_ANY_THREAD;
	} else if (cpu->family == 0xf) {
		set_counters(cpu, MODEL_PMU_PENTIUM4, MODEL_CORE_PENTIUM4, 18);
	}
}

static void set_lbr_ring(struct model_cpu *cpu, uint32_t depth, uint32_t from, uint32_t to,
			 uint32_t tos)
{
	cpu->lbr = to ? MODEL_LBR_SPLIT : MODEL_LBR_PACKED;
	cpu->lbr_depth = depth;
	cpu->lbr_from_msr = from;
	cpu->lbr_to_msr = to;
	cpu->lbr_tos_msr = tos;
}

static void describe_architectural_lbr(struct model_cpu *cpu)
{
	const struct model_leaf *leaf = model_leaf_or_zeros(cpu, 0x1c, 0);

	for (uint32_t depth = 8; depth <= MODEL_MAX_LBR; depth += 8)
		if (has_bit(leaf->eax, depth / 8 - 1))
			cpu->lbr_depth = depth;
	if (!cpu->lbr_depth)
		return;
	cpu->lbr = MODEL_LBR_ARCHITECTURAL;
	cpu->lbr_format = CAPABILITY_LBR_FORMAT;
	cpu->lbr_from_msr = 0x1500;
	cpu->lbr_to_msr = 0x1600;
	cpu->lbr_info_msr = 0x1200;
	if (leaf->ecx >> 16 & 0xf)
		cpu->select_bits |= SELECT_LBR_LOG;
}

static void describe_lbr(struct model_cpu *cpu, const struct generation *generation)
{
	if (has_bit(model_leaf_or_zeros(cpu, 7, 0)->edx, 19)) {
		describe_architectural_lbr(cpu);
	} else if (generation) {
		set_lbr_ring(cpu, generation->lbr_depth, generation->lbr_from, generation->lbr_to,
			     0x1c9);
		cpu->lbr_select_bits = generation->lbr_select_bits;
		cpu->lbr_format = generation->capabilities & CAPABILITY_LBR_FORMAT;
		if (cpu->lbr_format == 5 || cpu->lbr_format == 7)
			cpu->lbr_info_msr = 0xdc0;
	} else if (cpu->pmu == MODEL_PMU_PENTIUM4 && cpu->model < 3) {
		set_lbr_ring(cpu, 4, 0x1db, 0, 0x1da);
	} else if (cpu->pmu == MODEL_PMU_PENTIUM4) {
		set_lbr_ring(cpu, 16, 0x680, 0x6c0, 0x1da);
		cpu->lbr_format = 1;
	} else if (cpu->pmu == MODEL_PMU_P6) {
		cpu->lbr = MODEL_LBR_PAIR;
		cpu->lbr_depth = 1;
		cpu->lbr_from_msr = 0x1db;
		cpu->lbr_to_msr = 0x1dc;
	}
}

static uint64_t debugctl_bits(const struct model_cpu *cpu)
{
	uint64_t bits = DEBUGCTL_LBR | DEBUGCTL_BTF, trace = DEBUGCTL_TR;

	if (cpu->has_bts)
		trace |= DEBUGCTL_BTS | DEBUGCTL_BTINT;
	if (cpu->has_bts && cpu->has_ds_cpl)
		trace |= DEBUGCTL_BTS_OFF_OS | DEBUGCTL_BTS_OFF_USR;
	if (cpu->pmu == MODEL_PMU_PENTIUM4)
		return bits | trace >> DEBUGCTL_PENTIUM4_SHIFT;
	if (cpu->pmu == MODEL_PMU_P6)
		return bits | trace | DEBUGCTL_PINS;
	if (cpu->version >= 2)
		bits |= DEBUGCTL_FREEZE_LBRS | DEBUGCTL_FREEZE_COUNTERS;
	if (cpu->version >= 3 && cpu->core != MODEL_CORE_BONNELL)
		bits |= DEBUGCTL_UNCORE_PMI;
	if (cpu->perf_capabilities & CAPABILITY_SMM_FREEZE)
		bits |= DEBUGCTL_FREEZE_SMM;
	if (cpu->has_tsx)
		bits |= DEBUGCTL_RTM;
	if (has_bit(model_leaf_or_zeros(cpu, 7, 0)->ecx, 24))
		bits |= DEBUGCTL_BUS_LOCK;
	return bits | trace;
}

static void describe_generation(struct model_cpu *cpu, const struct generation *generation)
{
	uint64_t capabilities = 0;

	if (generation) {
		cpu->core = generation->core;
		capabilities = generation->capabilities;
	} else if (cpu->version >= 5 || (cpu->family == 6 && cpu->model >= 0x8f)) {
		bool is_atom = cpu->core_type == CORE_TYPE_ATOM || is_listed(cpu, atom_models);

		cpu->core = is_atom ? MODEL_CORE_GRACEMONT : MODEL_CORE_GOLDEN_COVE;
		capabilities = RECENT_CAPABILITIES | CAPABILITY_METRICS;
	}
	/* The metrics are fractions of the slots, which fixed counter 3 counts. */
	if (!has_bit(cpu->fixed_mask, 3))
		capabilities &= ~CAPABILITY_METRICS;
	if (!cpu->has_ds)
		capabilities &= ~CAPABILITY_PEBS_BASELINE;
	if (cpu->has_perf_capabilities)
		cpu->perf_capabilities = capabilities;
	if (cpu->perf_capabilities & CAPABILITY_PEBS_BASELINE)
		cpu->select_bits |= SELECT_ADAPTIVE;
}

void model_describe_intel(struct model_cpu *cpu)
{
	const struct generation *generation = generation_of(cpu);
	bool has_mmx = has_bit(model_leaf_or_zeros(cpu, 1, 0)->edx, 23);

	model_describe_architectural(cpu);
	if (cpu->pmu == MODEL_PMU_NONE)
		describe_before_leaf_a(cpu);
	if (cpu->pmu != MODEL_PMU_NONE) {
		describe_generation(cpu, generation);
		describe_lbr(cpu, generation);
	}
	cpu->has_rdpmc = cpu->family >= 6 || has_mmx;
	cpu->has_bts = cpu->has_ds && cpu->pmu != MODEL_PMU_NONE;
	cpu->has_misc_enable =
		cpu->family > 6 || (cpu->family == 6 && (cpu->model == 9 || cpu->model >= 0xd));
	if (cpu->pmu != MODEL_PMU_NONE)
		cpu->misc_enable |= MISC_PERFMON;
	if (!cpu->has_bts)
		cpu->misc_enable |= MISC_NO_BTS;
	if (!cpu->has_bts || cpu->core == MODEL_CORE_P6 || cpu->core == MODEL_CORE_YONAH)
		cpu->misc_enable |= MISC_NO_PEBS;
	if (cpu->family >= 6)
		cpu->debugctl_bits = debugctl_bits(cpu);
}

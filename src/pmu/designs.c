/* From a CPU's family and model to its microarchitecture. */
#include "internal.h"

#define LAST_P6_MODEL 0x0du
#define MAX_MODELS 7

/* Intel's family 6. Later models are told apart by what CPUID says of the core. */
static const struct {
	uint8_t design;
	uint8_t models[MAX_MODELS];
} intel_models[] = {
	{ PMU_DESIGN_CORE_DUO, { 0x0e } },
	{ PMU_DESIGN_CORE2, { 0x0f, 0x16, 0x17, 0x1d } },
	{ PMU_DESIGN_NEHALEM, { 0x1a, 0x1e, 0x1f, 0x2e } },
	{ PMU_DESIGN_WESTMERE, { 0x25, 0x2c, 0x2f } },
	{ PMU_DESIGN_SANDY_BRIDGE, { 0x2a, 0x2d } },
	{ PMU_DESIGN_IVY_BRIDGE, { 0x3a, 0x3e } },
	{ PMU_DESIGN_HASWELL, { 0x3c, 0x3f, 0x45, 0x46 } },
	{ PMU_DESIGN_BROADWELL, { 0x3d, 0x47, 0x4f, 0x56 } },
	{ PMU_DESIGN_SKYLAKE, { 0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6 } },
	{ PMU_DESIGN_SKYLAKE, { 0x66 } }, /* Cannon Lake */
	{ PMU_DESIGN_ICE_LAKE, { 0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7 } },
	{ PMU_DESIGN_GOLDEN_COVE, { 0x8f, 0xcf, 0xad, 0xae } }, /* servers */
	{ PMU_DESIGN_LION_COVE, { 0xbd, 0xc5, 0xc6, 0xcc } },	/* or their E-cores */
	{ PMU_DESIGN_BONNELL, { 0x1c, 0x26, 0x27, 0x35, 0x36 } },
	{ PMU_DESIGN_SILVERMONT, { 0x37, 0x4a, 0x4c, 0x4d, 0x5a } },
	{ PMU_DESIGN_XEON_PHI, { 0x57, 0x85 } },
	{ PMU_DESIGN_GOLDMONT, { 0x5c, 0x5f, 0x7a } },
	{ PMU_DESIGN_TREMONT, { 0x86, 0x96, 0x9c } },
	{ PMU_DESIGN_GRACEMONT, { 0xbe, 0xaf, 0xb6, 0xdd } },
	{ PMU_DESIGN_GOLDEN_COVE, { 0x97, 0x9a, 0xb7, 0xba, 0xbf, 0xaa, 0xac } }, /* hybrids */
};

static uint8_t design_of_intel_model(uint32_t model)
{
	for (uint32_t row = 0; row < PMU_LENGTH(intel_models); row++)
		for (uint32_t i = 0; i < MAX_MODELS; i++)
			if (intel_models[row].models[i] == model)
				return intel_models[row].design;
	return PMU_DESIGN_GENERIC;
}

static uint8_t intel_design(const struct pmu_caps *caps)
{
	if (caps->family == 5)
		/* Quark, from model 9, has no counters. */
		return caps->model < 9 ? PMU_DESIGN_PENTIUM : PMU_DESIGN_GENERIC;
	if (caps->family == 0xf)
		return PMU_DESIGN_PENTIUM4;
	if (caps->family == 6 && caps->model <= LAST_P6_MODEL)
		return PMU_DESIGN_P6;

	uint8_t design = caps->family == 6 ? design_of_intel_model(caps->model) : 0;
	if (caps->core_type == R_CORE_TYPE_ATOM && design != PMU_DESIGN_TREMONT)
		return PMU_DESIGN_GRACEMONT;
	if (caps->core_type == R_CORE_TYPE_CORE && !design)
		return PMU_DESIGN_GOLDEN_COVE;
	return design;
}

static uint8_t amd_design(const struct pmu_caps *caps)
{
	bool is_zen4_model = (caps->model >= 0x10 && caps->model <= 0x1f) || caps->model >= 0x60;

	if (caps->family < 0x17)
		return caps->family == 0x15 ? PMU_DESIGN_BULLDOZER : PMU_DESIGN_K7;
	if (caps->family > 0x19 || (caps->family == 0x19 && is_zen4_model))
		return PMU_DESIGN_ZEN4;
	return PMU_DESIGN_ZEN;
}

static uint8_t zhaoxin_design(const struct pmu_caps *caps)
{
	if (caps->family == 7 && caps->model == 0x1b)
		return PMU_DESIGN_WUDAOKOU;
	return caps->family == 7 && caps->model == 0x3b ? PMU_DESIGN_LUJIAZUI : PMU_DESIGN_VIA;
}

uint8_t pmu_find_design(const struct pmu_caps *caps)
{
	switch (caps->vendor) {
	case PMU_VENDOR_INTEL:
		return intel_design(caps);
	case PMU_VENDOR_AMD:
	case PMU_VENDOR_HYGON:
		return amd_design(caps);
	case PMU_VENDOR_ZHAOXIN:
		return zhaoxin_design(caps);
	default:
		return PMU_DESIGN_GENERIC;
	}
}

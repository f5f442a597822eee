/* The named CPUs. Each has only the CPUID bits that bear on counting. */
#include "model_private.h"

/* Leaf 1, EDX: FPU, TSC, MSR and CX8; then APIC and CMOV; then MMX, FXSR, SSE and SSE2; then DS. */
#define EDX_P5 0x131u
#define EDX_P6 (EDX_P5 | 0x8200u)
#define EDX_SSE2 (EDX_P6 | 0x7800000u)
#define EDX_DS (EDX_SSE2 | 1u << 21)
/* Leaf 1, ECX. */
#define DTES64 (1u << 2)
#define DS_CPL (1u << 4)
#define PDCM (1u << 15)
#define X2APIC (1u << 21)
#define ECX_CORE2 (DTES64 | DS_CPL | PDCM)
#define ECX_RECENT (ECX_CORE2 | X2APIC)
/* Leaf 7, EDX: SERIALIZE, hybrid and architectural LBRs. */
#define HYBRID (1u << 14 | 1u << 15 | 1u << 19)
/* Leaf 0x80000001, EDX. */
#define LONG_MODE (1u << 29)
#define RDTSCP (1u << 27 | LONG_MODE)
/* Leaf 0xa. */
#define GENERAL(version, counters, width, events)                                                  \
	((version) | (counters) << 8 | (width) << 16 | (events) << 24)
#define FIXED(counters, width) ((counters) | (width) << 5)
#define NO_ANY_THREAD (1u << 15)

static const struct profile {
	char name[16], brand[32];
	bool is_amd;
	uint32_t highest, highest_extended;
	uint32_t signature, ecx, edx, structured_edx, extended_ecx, extended_edx;
	uint32_t perfmon[4];
	uint32_t core_type;
	uint32_t own_general, own_fixed, own_events; /* leaf 0x23 */
	uint32_t tsc_mhz;
} profiles[] = {
	{ "pentium", "Intel Pentium", .highest = 1, .signature = 0x52c, .edx = EDX_P5 },
	{ "p6", "Intel Pentium III", .highest = 2, .signature = 0x683, .edx = EDX_P6 | 0x3800000u },
	{ "pentium4", "Intel Pentium 4 (Prescott)", .highest = 5, .highest_extended = 8,
	  .signature = 0xf41, .ecx = DTES64 | DS_CPL, .edx = EDX_DS, .extended_edx = LONG_MODE },
	{ "core-duo", "Intel Core Duo (Yonah)", .highest = 0xa, .highest_extended = 8,
	  .signature = 0x6e8, .ecx = PDCM, .edx = EDX_DS, .perfmon = { GENERAL(1, 2, 40, 7) } },
	{ "core2", "Intel Core 2 (Penryn)", .highest = 0xa, .highest_extended = 8,
	  .signature = 0x10676, .ecx = ECX_CORE2, .edx = EDX_DS, .extended_edx = LONG_MODE,
	  .perfmon = { GENERAL(2, 2, 40, 7), 0, 0, FIXED(3, 40) } },
	{ "nehalem", "Intel Nehalem", .highest = 0xb, .highest_extended = 8, .signature = 0x106a4,
	  .ecx = ECX_CORE2, .edx = EDX_DS, .extended_edx = RDTSCP,
	  .perfmon = { GENERAL(3, 4, 48, 7), 1u << 6, 0, FIXED(3, 48) } },
	{ "sandy-bridge", "Intel Sandy Bridge", .highest = 0xd, .highest_extended = 8,
	  .signature = 0x206a7, .ecx = ECX_RECENT, .edx = EDX_DS, .extended_edx = RDTSCP,
	  .perfmon = { GENERAL(3, 4, 48, 7), 0, 0, FIXED(3, 48) } },
	{ "haswell", "Intel Haswell", .highest = 0xd, .highest_extended = 8, .signature = 0x306c3,
	  .ecx = ECX_RECENT, .edx = EDX_DS, .extended_edx = RDTSCP,
	  .perfmon = { GENERAL(3, 4, 48, 7), 0, 0, FIXED(3, 48) } },
	{ "skylake", "Intel Skylake", .highest = 0x16, .highest_extended = 8, .signature = 0x506e3,
	  .ecx = ECX_RECENT, .edx = EDX_DS, .extended_edx = RDTSCP,
	  .perfmon = { GENERAL(4, 4, 48, 7), 0, 0, FIXED(3, 48) }, .tsc_mhz = 3000 },
	{ "ice-lake", "Intel Ice Lake", .highest = 0x1b, .highest_extended = 8,
	  .signature = 0x706e5, .ecx = ECX_RECENT, .edx = EDX_DS, .extended_edx = RDTSCP,
	  .perfmon = { GENERAL(5, 8, 48, 8), 0, 0xf, FIXED(4, 48) | NO_ANY_THREAD },
	  .tsc_mhz = 3000 },
	{ "alder-lake-p", "Intel Alder Lake, P-core", .highest = 0x20, .highest_extended = 8,
	  .signature = 0x90672, .ecx = ECX_RECENT, .edx = EDX_DS, .structured_edx = HYBRID,
	  .extended_edx = RDTSCP,
	  .perfmon = { GENERAL(5, 6, 48, 7), 0, 0x7, FIXED(3, 48) | NO_ANY_THREAD },
	  .core_type = 0x40000001, .tsc_mhz = 3000 },
	{ "alder-lake-e", "Intel Alder Lake, E-core", .highest = 0x20, .highest_extended = 8,
	  .signature = 0x90672, .ecx = ECX_RECENT, .edx = EDX_DS, .structured_edx = HYBRID,
	  .extended_edx = RDTSCP,
	  .perfmon = { GENERAL(5, 6, 48, 7), 0, 0x7, FIXED(3, 48) | NO_ANY_THREAD },
	  .core_type = 0x20000001, .tsc_mhz = 3000 },
	{ "lunar-lake-p", "Intel Lunar Lake, P-core", .highest = 0x23, .highest_extended = 8,
	  .signature = 0xb06d1, .ecx = ECX_RECENT, .edx = EDX_DS, .structured_edx = HYBRID,
	  .extended_edx = RDTSCP,
	  .perfmon = { GENERAL(6, 8, 48, 13), 0x280, 0x7, FIXED(3, 48) | NO_ANY_THREAD },
	  .core_type = 0x40000003, .own_general = 0x3ff, .own_fixed = 0xf, .own_events = 0x1dff,
	  .tsc_mhz = 3000 },
	{ "lunar-lake-e", "Intel Lunar Lake, E-core", .highest = 0x23, .highest_extended = 8,
	  .signature = 0xb06d1, .ecx = ECX_RECENT, .edx = EDX_DS, .structured_edx = HYBRID,
	  .extended_edx = RDTSCP,
	  .perfmon = { GENERAL(6, 8, 48, 13), 0x280, 0x7, FIXED(3, 48) | NO_ANY_THREAD },
	  .core_type = 0x20000003, .own_general = 0xff, .own_fixed = 0x77, .own_events = 0x1f7f,
	  .tsc_mhz = 3000 },
	{ "k8", "AMD Athlon 64", .is_amd = true, .highest = 1, .highest_extended = 0x18,
	  .signature = 0x20fb1, .edx = EDX_SSE2, .extended_edx = LONG_MODE },
	{ "bulldozer", "AMD Bulldozer", .is_amd = true, .highest = 0xd, .highest_extended = 0x1e,
	  .signature = 0x600f12, .edx = EDX_SSE2, .extended_ecx = 1u << 23,
	  .extended_edx = RDTSCP },
	{ "zen3", "AMD Zen 3", .is_amd = true, .highest = 0x10, .highest_extended = 0x21,
	  .signature = 0xa20f12, .ecx = X2APIC, .edx = EDX_SSE2, .extended_ecx = 1u << 23,
	  .extended_edx = RDTSCP },
	{ "zen4", "AMD Zen 4", .is_amd = true, .highest = 0x10, .highest_extended = 0x22,
	  .signature = 0xa60f12, .ecx = X2APIC, .edx = EDX_SSE2, .extended_ecx = 1u << 23,
	  .extended_edx = RDTSCP },
};

static void set(struct model_leaf *leaf, uint32_t eax, uint32_t ebx, uint32_t ecx, uint32_t edx)
{
	leaf->eax = eax;
	leaf->ebx = ebx;
	leaf->ecx = ecx;
	leaf->edx = edx;
}

static uint32_t letters(const char *text)
{
	uint32_t value;

	model_copy(&value, text, sizeof(value));
	return value;
}

static void answer_extended(const struct profile *profile, struct model_leaf *leaf)
{
	uint32_t number = leaf->leaf - LEAF_EXTENDED;
	bool is_zen = profile->highest_extended >= 0x21;

	if (number == 0) {
		leaf->eax = LEAF_EXTENDED + profile->highest_extended;
	} else if (number == 1) {
		set(leaf, 0, 0, profile->extended_ecx, profile->extended_edx);
	} else if (number == 2 || number == 3) {
		const char *part = &profile->brand[16 * (number - 2)];

		set(leaf, letters(part), letters(part + 4), letters(part + 8), letters(part + 12));
	} else if (number == 7 && profile->extended_edx == RDTSCP) {
		leaf->edx = 1u << 8; /* invariant TSC */
	} else if (number == 8) {
		/* The address sizes; IRPERF and RDPRU, with two registers. */
		set(leaf, profile->extended_edx ? 0x3028 : 0x2020, is_zen ? 0x12 : 0, 0,
		    is_zen ? 0x10000 : 0);
	} else if (number == 0x21) {
		leaf->eax = 1u << 2; /* LFENCE always serialises */
	} else if (number == 0x22) {
		set(leaf, 0x7, 6 | 16 << 4, 0, 0); /* PerfMonV2 with 6 counters, 16 LBRs, freeze */
	}
}

static void answer_own_counters(const struct profile *profile, struct model_leaf *leaf)
{
	if (leaf->subleaf == 0)
		set(leaf, 0xb, 0x3, 0, 0); /* subleaves 0, 1 and 3; UMASK2 and EQ */
	else if (leaf->subleaf == 1)
		set(leaf, profile->own_general, profile->own_fixed, 0, 0);
	else if (leaf->subleaf == 3)
		leaf->eax = profile->own_events;
}

static void answer_basic(const struct profile *profile, struct model_leaf *leaf)
{
	const char *vendor = profile->is_amd ? "AuthenticAMD" : "GenuineIntel";
	const uint32_t crystal_mhz = 24;
	uint32_t has_own = profile->own_general != 0;

	switch (leaf->leaf) {
	case 0:
		set(leaf, profile->highest, letters(vendor), letters(vendor + 8),
		    letters(vendor + 4));
		break;
	case 1:
		set(leaf, profile->signature, 0, profile->ecx, profile->edx);
		break;
	case 2:
		/* Cache descriptors, which code that skips the maximum takes for leaf 0xa. */
		leaf->eax = 0x03020101;
		break;
	case 7:
		if (leaf->subleaf == 0)
			set(leaf, has_own, 0, 0, profile->structured_edx);
		else
			leaf->eax = has_own << 8;
		break;
	case 0xa:
		set(leaf, profile->perfmon[0], profile->perfmon[1], profile->perfmon[2],
		    profile->perfmon[3]);
		break;
	case 0x15:
		set(leaf, 1, profile->tsc_mhz / crystal_mhz, crystal_mhz * 1000000, 0);
		break;
	case 0x16:
		set(leaf, profile->tsc_mhz, profile->tsc_mhz, 100, 0);
		break;
	case 0x1a:
		leaf->eax = profile->core_type;
		break;
	case 0x1c:
		/* Depths 8, 16 and 32; every filter; mispredicts, timing and types; logging. */
		set(leaf, 0x4000000b, 0x7, has_own ? 0xf0007 : 0x7, 0);
		break;
	case 0x23:
		answer_own_counters(profile, leaf);
		break;
	default:
		break;
	}
}

static void answer(void *context, struct model_leaf *leaf)
{
	const struct profile *profile = &profiles[*(const size_t *)context];

	if (leaf->leaf < LEAF_EXTENDED)
		answer_basic(profile, leaf);
	else if (profile->highest_extended)
		answer_extended(profile, leaf);
}

const char *model_profile_name(uint32_t index)
{
	return index < COUNT_OF(profiles) ? profiles[index].name : NULL;
}

bool model_cpu_from_profile(struct model_cpu *cpu, const char *name)
{
	for (size_t i = 0; i < COUNT_OF(profiles); i++) {
		if (!model_same_text(name, profiles[i].name))
			continue;
		model_cpu_from_cpuid(cpu, answer, &i);
		model_append(cpu->profile, sizeof(cpu->profile), profiles[i].name);
		if (!cpu->brand[0])
			model_append(cpu->brand, sizeof(cpu->brand), profiles[i].brand);
		return true;
	}
	return false;
}

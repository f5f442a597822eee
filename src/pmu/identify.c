/* What CPUID says of the PMU. */
#include "internal.h"

#define VENDOR_BYTES 12u
#define OLD_WIDTH_BITS 40u
#define AMD_WIDTH_BITS 48u
#define AMD_LEGACY_COUNTERS 4u
#define AMD_EXTENDED_COUNTERS 6u
#define PENTIUM4_COUNTERS 18u
#define MIN_WIDTH_BITS 32u
#define COMMON_CODE_BITS                                                                           \
	(R_SELECT_EVENT | R_SELECT_UMASK | R_SELECT_EDGE | R_SELECT_INV | R_SELECT_CMASK)

static uint32_t field(uint32_t word, uint32_t high, uint32_t low)
{
	return word >> low & (uint32_t)R_LOW_BITS(high - low + 1);
}

static uint32_t first_bits(uint32_t count)
{
	return count < 32 ? (1u << count) - 1 : ~0u;
}

static void add_feature_if(struct pmu_caps *caps, uint64_t condition, uint32_t feature)
{
	if (condition)
		caps->features |= feature;
}

uint32_t pmu_count_counters(uint64_t counters)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < PMU_COUNTER_BITS; i++)
		count += (uint32_t)(counters >> i & 1);
	return count;
}

static void identify_vendor(struct pmu_caps *caps, const struct pmu_port *port)
{
	static const struct {
		char name[VENDOR_BYTES + 1];
		uint8_t vendor;
	} vendors[] = {
		{ "GenuineIntel", PMU_VENDOR_INTEL },	{ "AuthenticAMD", PMU_VENDOR_AMD },
		{ "HygonGenuine", PMU_VENDOR_HYGON },	{ "CentaurHauls", PMU_VENDOR_ZHAOXIN },
		{ "  Shanghai  ", PMU_VENDOR_ZHAOXIN },
	};
	struct pmu_leaf leaf;

	pmu_read_leaf(port, R_LEAF_VENDOR, 0, &leaf);
	for (uint32_t i = 0; i < VENDOR_BYTES; i++) {
		uint32_t word = i < 4 ? leaf.ebx : i < 8 ? leaf.edx : leaf.ecx;

		caps->vendor_name[i] = (char)(word >> i % 4 * 8);
	}
	for (uint32_t row = 0; row < PMU_LENGTH(vendors); row++) {
		uint32_t same = 0;

		while (same < VENDOR_BYTES && vendors[row].name[same] == caps->vendor_name[same])
			same++;
		if (same == VENDOR_BYTES)
			caps->vendor = vendors[row].vendor;
	}
}

static void identify_model(struct pmu_caps *caps, const struct pmu_port *port,
			   const struct pmu_leaf *features)
{
	struct pmu_leaf structured, core;

	caps->family = field(features->eax, 11, 8);
	caps->model = field(features->eax, 7, 4);
	caps->stepping = field(features->eax, 3, 0);
	if (caps->family >= 6)
		caps->model |= field(features->eax, 19, 16) << 4;
	if (caps->family == 0xf)
		caps->family += field(features->eax, 27, 20);
	pmu_read_leaf(port, R_LEAF_STRUCTURED, 0, &structured);
	pmu_read_leaf(port, R_LEAF_CORE_TYPE, 0, &core);
	caps->core_type = (uint8_t)field(core.eax, 31, 24);
	caps->design = pmu_find_design(caps);
	caps->fence = features->edx & R_FEATURES_EDX_SSE2 ? PMU_FENCE_LFENCE : PMU_FENCE_CPUID;

	add_feature_if(caps, features->ecx & R_FEATURES_ECX_HYPERVISOR, PMU_HAS_HYPERVISOR);
	add_feature_if(caps, features->ecx & R_FEATURES_ECX_DTES64, PMU_HAS_DTES64);
	add_feature_if(caps, features->ecx & R_FEATURES_ECX_DS_CPL, PMU_HAS_DS_CPL);
	add_feature_if(caps, features->ecx & R_FEATURES_ECX_PDCM, PMU_HAS_PDCM);
	add_feature_if(caps, features->edx & R_FEATURES_EDX_DS, PMU_HAS_DS);
	add_feature_if(caps, features->edx & R_FEATURES_EDX_APIC, PMU_HAS_APIC);
	add_feature_if(caps, structured.edx & R_STRUCTURED_EDX_HYBRID, PMU_HAS_HYBRID);
	add_feature_if(caps, sizeof(void *) == sizeof(uint64_t), PMU_IN_LONG_MODE);
}

static void set_counters(struct pmu_caps *caps, enum pmu_kind kind, uint32_t count,
			 uint32_t width_bits)
{
	caps->kind = (uint8_t)kind;
	caps->counters = first_bits(count);
	caps->general_width_bits = (uint8_t)width_bits;
	caps->code_bits = COMMON_CODE_BITS;
	caps->features |= PMU_HAS_RDPMC | PMU_HAS_USER_RDPMC;
}

static void identify_fixed_counters(struct pmu_caps *caps, const struct pmu_leaf *perfmon)
{
	uint32_t count = field(perfmon->edx, 4, 0);

	caps->fixed_width_bits = (uint8_t)field(perfmon->edx, 12, 5);
	/* The first Core 2 reports none and the first Atom one, though both have three. */
	if (count < 3 && pmu_is_design(caps, PMU_DESIGN(CORE2) | PMU_DESIGN(BONNELL)) &&
	    !pmu_has(caps, PMU_HAS_HYPERVISOR)) {
		count = 3;
		caps->fixed_width_bits = caps->general_width_bits;
	}
	caps->counters |= (uint64_t)(first_bits(count) | (caps->version >= 5 ? perfmon->ecx : 0))
			  << PMU_FIRST_FIXED;
}

/* Leaf 0xA of a hybrid CPU has only what both kinds of core share. */
static void identify_this_core(struct pmu_caps *caps, const struct pmu_port *port)
{
	const uint64_t shared = R_LOW_BITS(6) | R_LOW_BITS(3) << PMU_FIRST_FIXED;
	struct pmu_leaf structured, extension, leaf;

	pmu_read_leaf(port, R_LEAF_STRUCTURED, 1, &structured);
	pmu_read_leaf(port, R_LEAF_PERFMON_EXT, 0, &extension);
	if (!(structured.eax & R_STRUCTURED1_EAX_PERFMON_EXT))
		extension.eax = extension.ebx = 0;
	if (extension.ebx & R_PERFMON_EXT_EBX_UMASK2)
		caps->code_bits |= R_SELECT_UMASK2;
	if (extension.ebx & R_PERFMON_EXT_EBX_EQ)
		caps->code_bits |= R_SELECT_EQ;
	if (extension.eax & R_BIT(R_PERFMON_EXT_EVENTS)) {
		pmu_read_leaf(port, R_LEAF_PERFMON_EXT, R_PERFMON_EXT_EVENTS, &leaf);
		caps->architectural_events = leaf.eax;
	}
	if (extension.eax & R_BIT(R_PERFMON_EXT_COUNTERS)) {
		pmu_read_leaf(port, R_LEAF_PERFMON_EXT, R_PERFMON_EXT_COUNTERS, &leaf);
		caps->counters = leaf.eax | (uint64_t)leaf.ebx << PMU_FIRST_FIXED;
	} else if (pmu_has(caps, PMU_HAS_HYBRID) && !pmu_has(caps, PMU_HAS_HYPERVISOR) &&
		   caps->core_type == R_CORE_TYPE_CORE && caps->counters == shared) {
		/* Alder Lake and Raptor Lake have no leaf that lists the P-core's extras. */
		caps->counters |= PMU_GENERAL(6) | PMU_GENERAL(7) | PMU_FIXED(3);
	}
}

static void identify_tsx(struct pmu_caps *caps, const struct pmu_port *port)
{
	struct pmu_leaf leaf;

	pmu_read_leaf(port, R_LEAF_STRUCTURED, 0, &leaf);
	if (leaf.ebx & (R_STRUCTURED_EBX_HLE | R_STRUCTURED_EBX_RTM))
		caps->code_bits |= R_SELECT_IN_TX | R_SELECT_IN_TXCP;
	/* This microcode borrows counter 3 for transactions, unless they are made to abort. */
	if (leaf.edx & R_STRUCTURED_EDX_TSX_FORCE_ABORT &&
	    !(leaf.edx & R_STRUCTURED_EDX_RTM_ALWAYS_ABORT)) {
		caps->features |= PMU_HAS_TSX_FORCE_ABORT;
		caps->unreliable_counters = PMU_GENERAL(3);
	}
}

static void identify_architectural(struct pmu_caps *caps, const struct pmu_port *port,
				   const struct pmu_leaf *perfmon)
{
	caps->version = (uint8_t)field(perfmon->eax, 7, 0);
	set_counters(caps, PMU_KIND_ARCHITECTURAL, field(perfmon->eax, 15, 8),
		     field(perfmon->eax, 23, 16));
	caps->architectural_events = ~perfmon->ebx & first_bits(field(perfmon->eax, 31, 24));
	if (caps->version >= 2) {
		caps->features |= PMU_HAS_GLOBAL_CONTROL;
		identify_fixed_counters(caps, perfmon);
	}
	if (caps->vendor != PMU_VENDOR_INTEL)
		return;
	if (caps->version >= 3 && !(perfmon->edx & R_PERFMON_EDX_ANYTHREAD_DEPRECATED))
		caps->code_bits |= R_SELECT_ANY;
	identify_this_core(caps, port);
	identify_tsx(caps, port);
}

/* Two threads share a Pentium 4's counters, and each has its own ring bits. */
static bool is_second_thread(const struct pmu_port *port, const struct pmu_leaf *features)
{
	struct pmu_leaf caches;

	pmu_read_leaf(port, R_LEAF_CACHES, 0, &caches);
	return features->edx & R_FEATURES_EDX_HTT &&
	       field(features->ebx, 23, 16) > field(caches.eax, 31, 26) + 1 &&
	       field(features->ebx, 24, 24);
}

static void identify_intel(struct pmu_caps *caps, const struct pmu_port *port,
			   const struct pmu_leaf *features)
{
	struct pmu_leaf perfmon;

	pmu_read_leaf(port, R_LEAF_PERFMON, 0, &perfmon);
	if (field(perfmon.eax, 7, 0)) {
		identify_architectural(caps, port, &perfmon);
	} else if (caps->design == PMU_DESIGN_PENTIUM4) {
		set_counters(caps, PMU_KIND_PENTIUM4, PENTIUM4_COUNTERS, OLD_WIDTH_BITS);
		add_feature_if(caps, is_second_thread(port, features), PMU_IS_SECOND_THREAD);
		caps->code_bits = 0;
	} else if (caps->design == PMU_DESIGN_P6) {
		set_counters(caps, PMU_KIND_P6, 2, OLD_WIDTH_BITS);
		/* Pentium Pro erratum 26: setting CR4.PCE can crash the machine. */
		if (caps->model <= 1 && caps->stepping < 9)
			caps->features &= ~PMU_HAS_USER_RDPMC;
	} else if (caps->design == PMU_DESIGN_PENTIUM) {
		set_counters(caps, PMU_KIND_PENTIUM, 2, OLD_WIDTH_BITS);
		caps->code_bits = R_CESR_EVENT | R_CESR_CLOCKS;
		if (!(features->edx & R_FEATURES_EDX_MMX))
			caps->features &= ~(PMU_HAS_RDPMC | PMU_HAS_USER_RDPMC);
	}
}

static void identify_amd(struct pmu_caps *caps, const struct pmu_port *port)
{
	struct pmu_leaf extended, extended2, perfmon;
	uint32_t count = AMD_LEGACY_COUNTERS;

	pmu_read_leaf(port, R_LEAF_EXTENDED_FEATURES, 0, &extended);
	pmu_read_leaf(port, R_LEAF_EXTENDED_FEATURES2, 0, &extended2);
	pmu_read_leaf(port, R_LEAF_AMD_PERFMON, 0, &perfmon);
	if (extended.ecx & R_EXTENDED_ECX_PERFCTR_CORE) {
		caps->features |= PMU_HAS_EXTENDED_COUNTERS;
		count = AMD_EXTENDED_COUNTERS;
		if (perfmon.eax & R_AMD_PERFMON_EAX_V2) {
			caps->version = 2;
			caps->features |= PMU_HAS_GLOBAL_CONTROL;
			count = field(perfmon.ebx, 3, 0);
		}
	}
	set_counters(caps, PMU_KIND_AMD, count, AMD_WIDTH_BITS);
	caps->features |= PMU_HAS_FULL_WIDTH_WRITES;
	if (caps->family >= 0x10)
		caps->code_bits |= R_SELECT_AMD_EVENT_HIGH;
	/* Otherwise LFENCE holds a read back only if an MSR says so, which pmu_probe looks at. */
	if (caps->fence == PMU_FENCE_LFENCE && caps->family != 0xf && caps->family != 0x11 &&
	    !(extended2.eax & R_EXTENDED2_EAX_LFENCE_SERIALIZES))
		caps->fence = PMU_FENCE_MFENCE;
}

static bool is_possible_width(uint32_t width_bits)
{
	return width_bits >= MIN_WIDTH_BITS && width_bits <= PMU_COUNTER_BITS;
}

/* A VM can say anything. What could not be programmed safely is taken as absent. */
static void drop_impossible_counters(struct pmu_caps *caps)
{
	caps->counters &= R_LOW_BITS(PMU_FIRST_FIXED + R_MAX_FIXED);
	if (!is_possible_width(caps->fixed_width_bits))
		caps->counters &= PMU_ALL_GENERAL;
	if (!is_possible_width(caps->general_width_bits) || !(caps->counters & PMU_ALL_GENERAL))
		caps->counters = 0;
}

int pmu_identify(struct pmu_caps *caps, const struct pmu_port *port)
{
	struct pmu_leaf features;

	pmu_zero(caps, sizeof(*caps));
	pmu_read_leaf(port, R_LEAF_FEATURES, 0, &features);
	identify_vendor(caps, port);
	identify_model(caps, port, &features);
	if (caps->vendor == PMU_VENDOR_INTEL || caps->vendor == PMU_VENDOR_ZHAOXIN)
		identify_intel(caps, port, &features);
	else if (caps->vendor != PMU_VENDOR_OTHER && caps->family >= 6)
		identify_amd(caps, port);
	drop_impossible_counters(caps);
	if (!caps->counters || !(features.edx & R_FEATURES_EDX_MSR)) {
		caps->kind = PMU_KIND_NONE;
		caps->counters = 0;
		caps->absence = PMU_NOT_ENUMERATED;
		return PMU_ENOPMU;
	}
	pmu_lbr_identify(caps, port);
	return 0;
}

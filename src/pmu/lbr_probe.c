/* Which last branch records a CPU has. Before the architectural kind, only its model tells. */
#include "internal.h"

#define RING_OF_4 PMU_DESIGN(CORE2)
#define RING_OF_8 (PMU_DESIGN(BONNELL) | PMU_DESIGN(SILVERMONT))
#define RING_OF_16                                                                                 \
	(PMU_DESIGN(NEHALEM) | PMU_DESIGN(WESTMERE) | PMU_DESIGN(SANDY_BRIDGE) |                   \
	 PMU_DESIGN(IVY_BRIDGE) | PMU_DESIGN(HASWELL) | PMU_DESIGN(BROADWELL))
#define RING_OF_32                                                                                 \
	(PMU_DESIGN(SKYLAKE) | PMU_DESIGN(ICE_LAKE) | PMU_DESIGN(GOLDMONT) | PMU_DESIGN(TREMONT))
#define WITH_SELECT (RING_OF_16 | RING_OF_32 | PMU_DESIGN(SILVERMONT) | PMU_DESIGN(XEON_PHI))
#define FILTERS (PMU_HAS_LBR_RING_FILTER | PMU_HAS_LBR_KIND_FILTER)

static void set_lbr(struct pmu_caps *caps, enum pmu_lbr_kind kind, uint32_t depth,
		    uint32_t from_msr, uint32_t to_msr)
{
	caps->lbr.kind = (uint8_t)(depth ? kind : PMU_LBR_NONE);
	caps->lbr.depth = (uint8_t)(depth < PMU_LBR_MAX_DEPTH ? depth : PMU_LBR_MAX_DEPTH);
	caps->lbr.from_msr = from_msr;
	caps->lbr.to_msr = to_msr;
}

static void identify_architectural(struct pmu_caps *caps, const struct pmu_port *port)
{
	struct pmu_leaf leaf;
	uint32_t depth = 0;

	pmu_read_leaf(port, R_LEAF_LBR, 0, &leaf);
	for (uint32_t bit = 0; bit < 8; bit++)
		if (leaf.eax >> bit & 1)
			depth = 8 * (bit + 1);
	set_lbr(caps, PMU_LBR_ARCHITECTURAL, depth, R_IA32_LBR_0_FROM_IP, R_IA32_LBR_0_TO_IP);
	caps->features |= (leaf.ebx & R_LBR_EBX_CPL_FILTER ? PMU_HAS_LBR_RING_FILTER : 0) |
			  (leaf.ebx & R_LBR_EBX_BRANCH_FILTER ? PMU_HAS_LBR_KIND_FILTER : 0) |
			  (leaf.ecx & R_LBR_ECX_MISPREDICT ? PMU_HAS_LBR_MISPREDICT : 0);
}

static void identify_amd(struct pmu_caps *caps, const struct pmu_port *port)
{
	struct pmu_leaf leaf;

	pmu_read_leaf(port, R_LEAF_AMD_PERFMON, 0, &leaf);
	if (!(leaf.eax & R_AMD_PERFMON_EAX_LBR_V2)) {
		set_lbr(caps, PMU_LBR_PAIR, 1, R_LAST_BRANCH_FROM_IP, R_LAST_BRANCH_TO_IP);
		return;
	}
	set_lbr(caps, PMU_LBR_AMD, leaf.ebx >> 4 & 0x3f, R_AMD_SAMP_BR_FROM, R_AMD_SAMP_BR_TO);
	caps->features |= FILTERS | PMU_HAS_LBR_MISPREDICT |
			  (leaf.eax & R_AMD_PERFMON_EAX_FREEZE ? PMU_HAS_LBR_FREEZE : 0);
}

static void identify_by_model(struct pmu_caps *caps)
{
	bool is_pentium_m =
		caps->design == PMU_DESIGN_P6 && (caps->model == 9 || caps->model == 13);
	/* The first Atoms' records are unreliable. */
	bool is_early_atom = caps->model == 0x1c && caps->stepping < 10;

	caps->lbr.top_msr =
		caps->kind == PMU_KIND_PENTIUM4 ? R_P4_LASTBRANCH_TOS : R_MSR_LASTBRANCH_TOS;
	if (is_pentium_m || caps->design == PMU_DESIGN_CORE_DUO)
		set_lbr(caps, PMU_LBR_PACKED, 8, R_CORE_LASTBRANCH_0_FROM, 0);
	else if (caps->design == PMU_DESIGN_P6)
		set_lbr(caps, PMU_LBR_PAIR, 1, R_LAST_BRANCH_FROM_IP, R_LAST_BRANCH_TO_IP);
	else if (caps->kind == PMU_KIND_PENTIUM4 && caps->model < 3)
		set_lbr(caps, PMU_LBR_PACKED, 4, R_P4_LASTBRANCH_0, 0);
	else if (pmu_is_design(caps, RING_OF_4 | RING_OF_8) && !is_early_atom)
		set_lbr(caps, PMU_LBR_RING, pmu_is_design(caps, RING_OF_4) ? 4 : 8,
			R_CORE_LASTBRANCH_0_FROM, R_CORE_LASTBRANCH_0_TO);
	else if (pmu_is_design(caps, RING_OF_16 | PMU_DESIGN(PENTIUM4)))
		set_lbr(caps, PMU_LBR_RING, 16, R_MSR_LASTBRANCH_0_FROM, R_MSR_LASTBRANCH_0_TO);
	else if (pmu_is_design(caps, RING_OF_32 | PMU_DESIGN(XEON_PHI)))
		set_lbr(caps, PMU_LBR_RING, pmu_is_design(caps, RING_OF_32) ? 32 : 8,
			R_MSR_LASTBRANCH_0_FROM, R_MSR_LASTBRANCH_0_TO);
	if (pmu_is_design(caps, WITH_SELECT))
		caps->features |= FILTERS;
}

void pmu_lbr_identify(struct pmu_caps *caps, const struct pmu_port *port)
{
	struct pmu_leaf structured;

	if (caps->kind == PMU_KIND_AMD)
		identify_amd(caps, port);
	if (caps->vendor != PMU_VENDOR_INTEL)
		return;
	pmu_read_leaf(port, R_LEAF_STRUCTURED, 0, &structured);
	if (structured.edx & R_STRUCTURED_EDX_ARCH_LBR)
		identify_architectural(caps, port);
	else
		identify_by_model(caps);
	if (caps->version >= 2 && pmu_has(caps, PMU_HAS_PDCM))
		caps->features |= PMU_HAS_LBR_FREEZE;
}

void pmu_lbr_probe(struct pmu_caps *caps, const struct pmu_port *port)
{
	struct pmu_lbr_caps *lbr = &caps->lbr;
	bool has_format = lbr->kind == PMU_LBR_RING && caps->kind == PMU_KIND_ARCHITECTURAL;
	uint64_t value;

	if (!has_format)
		lbr->format = 0;
	else if (lbr->format >= R_LBR_FORMAT_FLAGS)
		caps->features |= PMU_HAS_LBR_MISPREDICT;
	else if (lbr->format == R_LBR_FORMAT_32)
		/* That is also how a hypervisor hides them. */
		lbr->kind = pmu_has(caps, PMU_HAS_HYPERVISOR) ? PMU_LBR_NONE : PMU_LBR_PACKED;
	if (!lbr->kind || lbr->format > R_LBR_FORMAT_INFO2 ||
	    pmu_read_msr(port, lbr->from_msr, &value))
		set_lbr(caps, PMU_LBR_NONE, 0, 0, 0);
}

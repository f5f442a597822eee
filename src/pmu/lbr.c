/* Recording and reading last branch records. */
#include "internal.h"

#define AMD_STRIDE 2u
/* Enough for five-level paging, and below every format's flags. */
#define FLAGGED_ADDRESS_BITS 58u
#define TIMED_ADDRESS_BITS 48u

bool pmu_lbr_will_freeze(const struct pmu_plan *plan)
{
	return plan->request->lbr.is_wanted && plan->sampled_counters &&
	       pmu_has(plan->caps, PMU_HAS_LBR_FREEZE);
}

static uint32_t wanted_kinds(const struct pmu_plan *plan)
{
	return plan->request->lbr.kinds ? plan->request->lbr.kinds : PMU_LBR_ALL_KINDS;
}

/* A set bit keeps such branches out. */
static void plan_select(struct pmu_plan *plan, uint32_t msr)
{
	uint32_t unwanted_rings = ~pmu_rings_or_both(plan->request->lbr.rings);
	uint64_t unwanted_kinds = ~wanted_kinds(plan) & PMU_LBR_ALL_KINDS;

	pmu_add_write(plan, PMU_ROLE_LBR_SELECT, msr, PMU_WHOLE_REGISTER,
		      pmu_ring_bits(unwanted_rings, R_LBR_SELECT_NOT_USR, R_LBR_SELECT_NOT_OS) |
			      unwanted_kinds << R_LBR_SELECT_KINDS_SHIFT);
}

int pmu_lbr_plan_setup(struct pmu_plan *plan)
{
	const struct pmu_caps *caps = plan->caps;
	const struct pmu_lbr_request *request = &plan->request->lbr;

	if (!request->is_wanted)
		return 0;
	if (!caps->lbr.kind)
		return PMU_ENOLBR;
	if ((pmu_rings_or_both(request->rings) != PMU_BOTH_RINGS &&
	     !pmu_has(caps, PMU_HAS_LBR_RING_FILTER)) ||
	    (wanted_kinds(plan) != PMU_LBR_ALL_KINDS && !pmu_has(caps, PMU_HAS_LBR_KIND_FILTER)))
		return PMU_EFILTER;
	plan->needs.branch_recording = true;
	if (caps->lbr.kind == PMU_LBR_ARCHITECTURAL)
		pmu_add_write(plan, PMU_ROLE_LBR_DEPTH, R_IA32_LBR_DEPTH, PMU_WHOLE_REGISTER,
			      caps->lbr.depth);
	else if (pmu_has(caps, PMU_HAS_LBR_KIND_FILTER))
		plan_select(plan,
			    caps->lbr.kind == PMU_LBR_AMD ? R_AMD_LBR_SELECT : R_MSR_LBR_SELECT);
	if (caps->lbr.kind >= PMU_LBR_ARCHITECTURAL && pmu_lbr_will_freeze(plan))
		pmu_add_write(plan, PMU_ROLE_LBR_FREEZE, R_IA32_DEBUGCTL,
			      R_DEBUGCTL_FREEZE_LBRS_ON_PMI, R_DEBUGCTL_FREEZE_LBRS_ON_PMI);
	return 0;
}

/* Here a set bit lets such branches in. */
static uint64_t architectural_control(const struct pmu_plan *plan)
{
	static const uint32_t kind_bits[] = {
		R_LBR_CTL_COND,		R_LBR_CTL_NEAR_REL_CALL, R_LBR_CTL_NEAR_IND_CALL,
		R_LBR_CTL_NEAR_RET,	R_LBR_CTL_NEAR_IND_JMP,	 R_LBR_CTL_NEAR_REL_JMP,
		R_LBR_CTL_OTHER_BRANCH,
	};
	uint64_t value = R_LBR_CTL_EN;

	if (pmu_has(plan->caps, PMU_HAS_LBR_RING_FILTER))
		value |= pmu_ring_bits(pmu_rings_or_both(plan->request->lbr.rings), R_LBR_CTL_USR,
				       R_LBR_CTL_OS);
	for (uint32_t i = 0; i < PMU_LENGTH(kind_bits); i++)
		if (pmu_has(plan->caps, PMU_HAS_LBR_KIND_FILTER) && wanted_kinds(plan) >> i & 1)
			value |= kind_bits[i];
	return value;
}

void pmu_lbr_plan_start(struct pmu_plan *plan)
{
	uint64_t debugctl =
		R_DEBUGCTL_LBR | (pmu_lbr_will_freeze(plan) ? R_DEBUGCTL_FREEZE_LBRS_ON_PMI : 0);

	if (!plan->request->lbr.is_wanted)
		return;
	if (plan->caps->lbr.kind == PMU_LBR_ARCHITECTURAL)
		pmu_add_write(plan, PMU_ROLE_LBR_CONTROL, R_IA32_LBR_CTL, PMU_WHOLE_REGISTER,
			      architectural_control(plan))
			->run_bits = R_LBR_CTL_EN;
	else if (plan->caps->lbr.kind == PMU_LBR_AMD)
		pmu_add_write(plan, PMU_ROLE_LBR_AMD, R_AMD_DBG_EXTN_CFG, R_DBG_EXTN_LBRV2EN,
			      R_DBG_EXTN_LBRV2EN)
			->run_bits = R_DBG_EXTN_LBRV2EN;
	else
		pmu_add_write(plan, PMU_ROLE_LBR_DEBUGCTL, R_IA32_DEBUGCTL, debugctl, debugctl)
			->run_bits = R_DEBUGCTL_LBR;
}

static uint32_t entry_offset(const struct pmu_lbr_caps *lbr, uint32_t entry)
{
	return lbr->kind == PMU_LBR_AMD ? AMD_STRIDE * entry : entry;
}

/* Or an earlier user's branches would pass for this session's. */
int pmu_lbr_clear(const struct pmu_session *session)
{
	const struct pmu_caps *caps = session->plan->caps;
	const struct pmu_lbr_caps *lbr = &caps->lbr;

	/* The oldest kinds are read-only, and writing the architectural depth has cleared those. */
	if (!session->plan->request->lbr.is_wanted || lbr->kind == PMU_LBR_PAIR ||
	    lbr->kind == PMU_LBR_ARCHITECTURAL || caps->kind == PMU_KIND_PENTIUM4)
		return 0;
	for (uint32_t entry = 0; entry < lbr->depth; entry++)
		if (pmu_write_msr(session->port, lbr->from_msr + entry_offset(lbr, entry), 0) ||
		    (lbr->kind != PMU_LBR_PACKED &&
		     pmu_write_msr(session->port, lbr->to_msr + entry_offset(lbr, entry), 0)))
			return PMU_EPORT;
	return 0;
}

static uint64_t sign_extend(uint64_t address, uint32_t bits)
{
	return ((address & R_LOW_BITS(bits)) ^ R_BIT(bits - 1)) - R_BIT(bits - 1);
}

static uint32_t info_msr(const struct pmu_lbr_caps *lbr)
{
	if (lbr->kind == PMU_LBR_ARCHITECTURAL)
		return R_IA32_LBR_0_INFO;
	return lbr->format == R_LBR_FORMAT_INFO || lbr->format == R_LBR_FORMAT_INFO2
		       ? R_MSR_LBR_INFO_0
		       : 0;
}

/* Takes the flags out of the addresses. `info` has the flags where a register of their own does. */
static void decode(const struct pmu_caps *caps, struct pmu_branch *branch, uint64_t info)
{
	const struct pmu_lbr_caps *lbr = &caps->lbr;

	/* AMD also records branches that never retired, and by erratum 1452 some that are junk. */
	if (lbr->kind == PMU_LBR_AMD &&
	    (branch->to & (R_AMD_LBR_TO_VALID | R_AMD_LBR_TO_RESERVED)) != R_AMD_LBR_TO_VALID)
		branch->from = branch->to = 0;
	if (lbr->kind == PMU_LBR_PACKED) {
		branch->to = branch->from >> 32;
		branch->from &= R_LOW_BITS(32);
	}
	branch->flags = 0;
	if (!pmu_has(caps, PMU_HAS_LBR_MISPREDICT))
		return;
	if (!info_msr(lbr)) {
		uint32_t bits = lbr->format == R_LBR_FORMAT_TIME ? TIMED_ADDRESS_BITS
								 : FLAGGED_ADDRESS_BITS;

		info = branch->from;
		branch->from = sign_extend(branch->from, bits);
		branch->to = sign_extend(branch->to, bits);
	}
	branch->flags = info & R_LBR_MISPREDICTED ? PMU_BRANCH_MISPREDICTED : PMU_BRANCH_PREDICTED;
}

static int read_entry(const struct pmu_session *session, uint32_t entry, struct pmu_branch *branch)
{
	const struct pmu_port *port = session->port;
	const struct pmu_lbr_caps *lbr = &session->plan->caps->lbr;
	uint64_t info = 0;

	if (pmu_read_msr(port, lbr->from_msr + entry_offset(lbr, entry), &branch->from) ||
	    (lbr->kind != PMU_LBR_PACKED &&
	     pmu_read_msr(port, lbr->to_msr + entry_offset(lbr, entry), &branch->to)) ||
	    (info_msr(lbr) && pmu_read_msr(port, info_msr(lbr) + entry, &info)))
		return PMU_EPORT;
	decode(session->plan->caps, branch, info);
	return 0;
}

static int read_paused(struct pmu_session *session, void *argument)
{
	const struct pmu_lbr_caps *lbr = &session->plan->caps->lbr;
	bool is_ring = lbr->kind == PMU_LBR_RING || lbr->kind == PMU_LBR_PACKED;
	struct pmu_branch *branches = argument;
	uint64_t top = 0;
	int count = 0;

	if (!session->plan->request->lbr.is_wanted)
		return PMU_ENOLBR;
	if (is_ring && pmu_read_msr(session->port, lbr->top_msr, &top))
		return PMU_EPORT;
	/* A ring has its newest entry at the top, and the other kinds have it first. */
	for (uint32_t age = lbr->depth; age--;) {
		uint32_t entry = is_ring ? ((uint32_t)top - age) % lbr->depth : age;

		if (read_entry(session, entry, &branches[count]))
			return PMU_EPORT;
		count += branches[count].from || branches[count].to;
	}
	return count;
}

int pmu_lbr_read(struct pmu_session *session, struct pmu_branch branches[PMU_LBR_MAX_DEPTH])
{
	return pmu_while_paused(session, read_paused, branches);
}

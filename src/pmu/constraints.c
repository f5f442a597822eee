/* Which general counters can take an event code, and which periods a counter can take. */
#include "internal.h"

#define ANY_UMASK 0x100u
#define ALL 0xffffu
#define FIRST_TWO 0x3u
#define FIRST_THREE 0x7u
#define FIRST_FOUR 0xfu
#define LAST_THREE 0x38u
#define ONLY(counter) (1u << (counter))
/* The event needs a register that the core does not program, or belongs to another PMU. */
#define NONE 0u

#define PRECISE_INSTRUCTIONS 0x01c0u
#define AMD_FLOPS 0x003u
#define EVEN_COUNTERS 0x55555555u

#define CORES (PMU_DESIGN(CORE_DUO) | PMU_DESIGN(CORE2))
#define NEHALEMS (PMU_DESIGN(NEHALEM) | PMU_DESIGN(WESTMERE))
#define BRIDGES (PMU_DESIGN(SANDY_BRIDGE) | PMU_DESIGN(IVY_BRIDGE))
#define WELLS (PMU_DESIGN(HASWELL) | PMU_DESIGN(BROADWELL))
#define BRIDGES_TO_SKYLAKE (BRIDGES | WELLS | PMU_DESIGN(SKYLAKE))
#define COVES (PMU_DESIGN(GOLDEN_COVE) | PMU_DESIGN(LION_COVE))
#define ATOMS                                                                                      \
	(PMU_DESIGN(SILVERMONT) | PMU_DESIGN(XEON_PHI) | PMU_DESIGN(GOLDMONT) |                    \
	 PMU_DESIGN(TREMONT) | PMU_DESIGN(GRACEMONT))
#define WITH_OFFCORE_B7 (NEHALEMS | BRIDGES_TO_SKYLAKE | PMU_DESIGN(ICE_LAKE))

/* The first row that matches decides. Where the umask matters, the narrower rule is used. */
static const struct constraint {
	uint32_t designs;
	uint16_t first_event, last_event;
	uint16_t umask;
	uint16_t counters;
} constraints[] = {
	/* Off-core responses, load latencies and front-end events. */
	{ WITH_OFFCORE_B7 | ATOMS, 0xb7, 0xb7, ANY_UMASK, NONE },
	{ WITH_OFFCORE_B7, 0xbb, 0xbb, 0x01, NONE },
	{ COVES, 0x2a, 0x2b, 0x01, NONE },
	{ NEHALEMS, 0x0b, 0x0b, 0x10, NONE },
	{ BRIDGES_TO_SKYLAKE | PMU_DESIGN(ICE_LAKE) | COVES, 0xcd, 0xcd, 0x01, NONE },
	{ PMU_DESIGN(SKYLAKE) | PMU_DESIGN(ICE_LAKE) | COVES, 0xc6, 0xc6, ANY_UMASK, NONE },

	{ PMU_DESIGN(P6) | PMU_DESIGN(CORE2), 0x10, 0x10, ANY_UMASK, ONLY(0) },
	{ PMU_DESIGN(P6) | CORES, 0x11, 0x13, ANY_UMASK, ONLY(1) },
	{ PMU_DESIGN(P6) | CORES, 0x14, 0x14, ANY_UMASK, ONLY(0) },
	{ PMU_DESIGN(P6) | PMU_DESIGN(CORE_DUO), 0xc1, 0xc1, ANY_UMASK, ONLY(0) },
	{ CORES, 0x19, 0x19, ANY_UMASK, ONLY(1) },
	{ PMU_DESIGN(CORE2), 0x18, 0x18, ANY_UMASK, ONLY(0) },
	{ PMU_DESIGN(CORE2), 0xa1, 0xa1, ANY_UMASK, ONLY(0) },
	{ PMU_DESIGN(CORE2), 0xc9, 0xc9, ANY_UMASK, ONLY(0) },
	{ PMU_DESIGN(CORE2), 0xcb, 0xcb, ANY_UMASK, ONLY(0) },

	{ PMU_DESIGN(NEHALEM), 0x40, 0x43, ANY_UMASK, FIRST_TWO },
	{ PMU_DESIGN(NEHALEM), 0x48, 0x48, ANY_UMASK, FIRST_TWO },
	{ PMU_DESIGN(NEHALEM), 0x4e, 0x4e, ANY_UMASK, FIRST_TWO },
	{ NEHALEMS, 0x51, 0x51, ANY_UMASK, FIRST_TWO },
	{ NEHALEMS, 0x63, 0x63, ANY_UMASK, FIRST_TWO },
	{ PMU_DESIGN(WESTMERE), 0x60, 0x60, ANY_UMASK, ONLY(0) },
	{ PMU_DESIGN(WESTMERE), 0xb3, 0xb3, ANY_UMASK, ONLY(0) },

	{ PMU_DESIGN(SANDY_BRIDGE), 0x48, 0x48, ANY_UMASK, ONLY(2) },
	{ BRIDGES | WELLS | PMU_DESIGN(LION_COVE), 0x48, 0x48, 0x01, ONLY(2) },
	{ PMU_DESIGN(IVY_BRIDGE), 0x79, 0x79, 0x02, FIRST_FOUR },
	{ PMU_DESIGN(IVY_BRIDGE), 0x9c, 0x9c, 0x01, FIRST_FOUR },
	{ PMU_DESIGN(SANDY_BRIDGE), 0xa3, 0xa3, 0x02, ONLY(2) },
	{ PMU_DESIGN(SANDY_BRIDGE), 0xa3, 0xa3, 0x06, ONLY(2) },
	{ BRIDGES | WELLS | PMU_DESIGN(LION_COVE), 0xa3, 0xa3, 0x08, ONLY(2) },
	{ BRIDGES | WELLS | PMU_DESIGN(LION_COVE), 0xa3, 0xa3, 0x0c, ONLY(2) },
	{ BRIDGES | PMU_DESIGN(HASWELL), 0xa3, 0xa3, ANY_UMASK, FIRST_FOUR },
	{ BRIDGES_TO_SKYLAKE, 0xc0, 0xc0, 0x01, ONLY(1) },
	{ BRIDGES | WELLS, 0xcd, 0xcd, ANY_UMASK, ONLY(3) },
	{ BRIDGES_TO_SKYLAKE, 0xcd, 0xd3, ANY_UMASK, FIRST_FOUR },

	{ PMU_DESIGN(ICE_LAKE), 0x03, 0x0a, ANY_UMASK, FIRST_FOUR },
	{ PMU_DESIGN(ICE_LAKE), 0x1f, 0x28, ANY_UMASK, FIRST_FOUR },
	{ PMU_DESIGN(ICE_LAKE), 0x32, 0x32, ANY_UMASK, FIRST_FOUR },
	{ PMU_DESIGN(ICE_LAKE), 0x48, 0x56, ANY_UMASK, FIRST_FOUR },
	{ PMU_DESIGN(ICE_LAKE), 0x60, 0x8b, ANY_UMASK, FIRST_FOUR },
	{ PMU_DESIGN(ICE_LAKE) | PMU_DESIGN(GOLDEN_COVE), 0xa3, 0xa3, 0x04, ALL },
	{ PMU_DESIGN(ICE_LAKE) | PMU_DESIGN(GOLDEN_COVE), 0xa3, 0xa3, 0x10, ALL },
	{ PMU_DESIGN(ICE_LAKE), 0xa3, 0xa3, 0x14, ALL },
	{ PMU_DESIGN(ICE_LAKE) | PMU_DESIGN(GOLDEN_COVE), 0xa3, 0xa3, ANY_UMASK, FIRST_FOUR },
	{ PMU_DESIGN(ICE_LAKE), 0xa8, 0xb0, ANY_UMASK, FIRST_FOUR },
	{ PMU_DESIGN(ICE_LAKE), 0xb8, 0xbd, ANY_UMASK, FIRST_FOUR },
	{ PMU_DESIGN(ICE_LAKE), 0xd0, 0xe6, ANY_UMASK, FIRST_FOUR },
	{ PMU_DESIGN(ICE_LAKE), 0xef, 0xf4, ANY_UMASK, FIRST_FOUR },

	{ COVES, 0x2e, 0x2e, ANY_UMASK, ALL },
	{ COVES, 0x3c, 0x3c, ANY_UMASK, ALL },
	{ PMU_DESIGN(GOLDEN_COVE), 0x01, 0x8f, ANY_UMASK, FIRST_FOUR },
	{ PMU_DESIGN(GOLDEN_COVE), 0xcd, 0xce, ANY_UMASK, ONLY(0) },
	{ COVES, 0xa4, 0xa4, 0x04, ONLY(0) },
	{ COVES, 0xa4, 0xa4, 0x08, ONLY(0) },
	{ COVES, 0xd0, 0xdf, ANY_UMASK, FIRST_FOUR },
	{ PMU_DESIGN(LION_COVE), 0x20, 0x20, ANY_UMASK, FIRST_FOUR },
	{ PMU_DESIGN(LION_COVE), 0x75, 0x75, 0x01, ONLY(2) },
	{ PMU_DESIGN(LION_COVE), 0xa4, 0xa4, 0x10, ONLY(3) },
	{ PMU_DESIGN(LION_COVE), 0xb1, 0xb1, 0x01, ONLY(3) },
	{ PMU_DESIGN(LION_COVE), 0xcd, 0xcd, 0x02, FIRST_TWO },

	/* Family 0x15 wires each unit to some of the counters. */
	{ PMU_DESIGN(BULLDOZER), 0x000, 0x000, ANY_UMASK, ONLY(3) },
	{ PMU_DESIGN(BULLDOZER), 0x003, 0x004, ANY_UMASK, ONLY(3) },
	{ PMU_DESIGN(BULLDOZER), 0x00b, 0x00b, ANY_UMASK, ONLY(3) },
	{ PMU_DESIGN(BULLDOZER), 0x00d, 0x00d, ANY_UMASK, ONLY(3) },
	{ PMU_DESIGN(BULLDOZER), 0x001, 0x01f, ANY_UMASK, LAST_THREE },
	{ PMU_DESIGN(BULLDOZER), 0x023, 0x023, ANY_UMASK, FIRST_THREE },
	{ PMU_DESIGN(BULLDOZER), 0x02d, 0x02d, ANY_UMASK, ONLY(3) },
	{ PMU_DESIGN(BULLDOZER), 0x02e, 0x02e, ANY_UMASK, ONLY(0) | ONLY(3) },
	{ PMU_DESIGN(BULLDOZER), 0x031, 0x031, ANY_UMASK, FIRST_THREE },
	{ PMU_DESIGN(BULLDOZER), 0x043, 0x043, ANY_UMASK, FIRST_THREE },
	{ PMU_DESIGN(BULLDOZER), 0x045, 0x046, ANY_UMASK, FIRST_THREE },
	{ PMU_DESIGN(BULLDOZER), 0x054, 0x055, ANY_UMASK, FIRST_THREE },
	{ PMU_DESIGN(BULLDOZER), 0x08f, 0x08f, ANY_UMASK, ONLY(0) },
	{ PMU_DESIGN(BULLDOZER), 0x060, 0x09f, ANY_UMASK, FIRST_THREE },
	{ PMU_DESIGN(BULLDOZER), 0x0d0, 0x0da, ANY_UMASK, FIRST_THREE },
	{ PMU_DESIGN(BULLDOZER), 0x0e0, 0x0ff, ANY_UMASK, NONE },
	{ PMU_DESIGN(BULLDOZER), 0x187, 0x188, ANY_UMASK, ONLY(0) },
	{ PMU_DESIGN(BULLDOZER), 0x160, 0x19f, ANY_UMASK, FIRST_THREE },
	{ PMU_DESIGN(BULLDOZER), 0x1c0, 0x1c0, ANY_UMASK, LAST_THREE },
	{ PMU_DESIGN(BULLDOZER), 0x1d6, 0x1d6, ANY_UMASK, ALL },
	{ PMU_DESIGN(BULLDOZER), 0x1d8, 0x1d8, ANY_UMASK, ALL },
	{ PMU_DESIGN(BULLDOZER), 0x1d0, 0x1df, ANY_UMASK, FIRST_THREE },
	{ PMU_DESIGN(BULLDOZER), 0x1e0, 0xfff, ANY_UMASK, NONE },
};

static uint32_t event_of(const struct pmu_caps *caps, uint64_t code)
{
	uint64_t high = caps->kind == PMU_KIND_AMD ? code & R_SELECT_AMD_EVENT_HIGH : 0;

	return (uint32_t)(high >> 24 | (code & R_SELECT_EVENT));
}

void pmu_constrain(const struct pmu_caps *caps, struct pmu_encoding *encoding)
{
	uint32_t event = event_of(caps, encoding->code);
	uint32_t umask = (uint32_t)(encoding->code & R_SELECT_UMASK) >> 8;

	for (uint32_t i = 0; i < PMU_LENGTH(constraints); i++) {
		const struct constraint *row = &constraints[i];

		if (pmu_is_design(caps, row->designs) && event >= row->first_event &&
		    event <= row->last_event && (row->umask == ANY_UMASK || row->umask == umask)) {
			encoding->counters &= row->counters;
			break;
		}
	}
	if (caps->kind == PMU_KIND_ARCHITECTURAL && encoding->code & R_SELECT_IN_TXCP)
		encoding->counters &= ONLY(2);
	/* Errata BJ122, BV98 and HSD29. */
	if (pmu_is_design(caps, BRIDGES | PMU_DESIGN(HASWELL)) && event >= 0xd0 && event <= 0xd3)
		encoding->notes |= PMU_NOTE_CORRUPTS_SIBLING;
	/* This event can rise by more in one cycle than a single counter can add. */
	if (event == AMD_FLOPS && pmu_is_design(caps, PMU_DESIGN(ZEN) | PMU_DESIGN(ZEN4))) {
		encoding->takes_a_pair = true;
		encoding->counters &= EVEN_COUNTERS;
	}
}

void pmu_limit_period(const struct pmu_caps *caps, struct pmu_slot *slot)
{
	bool takes_full_width =
		pmu_is_fixed(slot->counter) || pmu_has(caps, PMU_HAS_FULL_WIDTH_WRITES);

	/* The top bit stays set until the overflow, and that is how an overflow is seen. */
	slot->max_period = R_LOW_BITS((takes_full_width ? slot->width_bits : 32u) - 1u);
	slot->min_period = pmu_is_design(caps, PMU_DESIGN(NEHALEM) | PMU_DESIGN(HASWELL)) ? 32 : 2;
	slot->period_step = 1;
	/* Errata HSW11, BDM11 and BDM55. */
	if (pmu_is_design(caps, WELLS) &&
	    (slot->code & (R_SELECT_UMASK | R_SELECT_EVENT)) == PRECISE_INSTRUCTIONS) {
		slot->min_period = 128;
		slot->period_step = caps->design == PMU_DESIGN_BROADWELL ? 64 : 1;
		slot->max_period &= ~(uint64_t)(slot->period_step - 1);
	}
}

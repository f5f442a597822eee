/* Each event's code on each CPU, and the counters that can take it. */
#include "internal.h"

#define BASIC_EVENTS (PMU_BRANCH_MISSES + 1)
#define NO_FIXED 0xffu
#define NEHALEM_MISPREDICTS_EXECUTED 0x7f89u
#define ZEN4_REF_CYCLES 0x100000120ull
#define CONTROL_BITS (R_SELECT_USR | R_SELECT_OS | R_SELECT_INT | R_SELECT_EN)

static const struct {
	uint16_t code;
	uint8_t fixed_counter;
} architectural[PMU_RAW] = {
	[PMU_CYCLES] = { 0x003c, 1 },
	[PMU_INSTRUCTIONS] = { 0x00c0, 0 },
	[PMU_REF_CYCLES] = { 0x013c, 2 },
	[PMU_CACHE_REFERENCES] = { 0x4f2e, NO_FIXED },
	[PMU_CACHE_MISSES] = { 0x412e, NO_FIXED },
	[PMU_BRANCHES] = { 0x00c4, NO_FIXED },
	[PMU_BRANCH_MISSES] = { 0x00c5, NO_FIXED },
	[PMU_SLOTS] = { 0x01a4, 3 },
	[PMU_BACKEND_BOUND] = { 0x02a4, NO_FIXED },
	[PMU_BAD_SPECULATION] = { 0x0073, 4 },
	[PMU_FRONTEND_BOUND] = { 0x019c, 5 },
	[PMU_RETIRING] = { 0x02c2, 6 },
};

/* In the order of pmu_event_id; 0 where there is no such event. */
static const struct {
	uint32_t designs;
	uint16_t codes[BASIC_EVENTS];
} own_codes[] = {
	{ PMU_DESIGN(PENTIUM), { R_CESR_CLOCKS, 0x16, 0, 0, 0x29, 0x12, 0x15 } },
	{ PMU_DESIGN(P6), { 0x79, 0xc0, 0, 0x0f2e, 0x012e, 0xc4, 0xc5 } },
	{ PMU_DESIGN(K7) | PMU_DESIGN(BULLDOZER), { 0x76, 0xc0, 0, 0x077d, 0x077e, 0xc2, 0xc3 } },
	{ PMU_DESIGN(ZEN) | PMU_DESIGN(ZEN4), { 0x76, 0xc0, 0, 0xff60, 0x0964, 0xc2, 0xc3 } },
	{ PMU_DESIGN(WUDAOKOU), { 0x82, 0xc0, 0, 0x0515, 0x051a, 0x0700, 0x0709 } },
	{ PMU_DESIGN(LUJIAZUI), { 0x82, 0xc0, 0, 0x0515, 0x051a, 0x0028, 0x0029 } },
};

/* A Pentium 4's code is its ESCR's value, with the CCCR's choice of ESCR in the upper half. */
#define P4_CODE(event, mask, escr)                                                                 \
	((uint64_t)(escr) << 32 | (event) << R_ESCR_EVENT_SHIFT | (mask) << R_ESCR_MASK_SHIFT)

static const struct {
	uint64_t code;
	uint16_t counters; /* those that pmu_escr_of pairs with the event's two ESCRs */
} pentium4_events[BASIC_EVENTS] = {
	[PMU_CYCLES] = { P4_CODE(0x13u, 0x001u, 6), PMU_GENERAL(0) | PMU_GENERAL(2) },
	[PMU_INSTRUCTIONS] = { P4_CODE(0x02u, 0x003u, 4), PMU_GENERAL(12) | PMU_GENERAL(14) },
	[PMU_CACHE_MISSES] = { P4_CODE(0x0cu, 0x700u, 7), PMU_GENERAL(1) | PMU_GENERAL(3) },
	[PMU_BRANCHES] = { P4_CODE(0x06u, 0x00fu, 5), PMU_GENERAL(13) | PMU_GENERAL(15) },
	[PMU_BRANCH_MISSES] = { P4_CODE(0x03u, 0x001u, 4), PMU_GENERAL(12) | PMU_GENERAL(14) },
};

static uint64_t own_code(const struct pmu_caps *caps, uint32_t id)
{
	if (id == PMU_REF_CYCLES && caps->design == PMU_DESIGN_ZEN4)
		return ZEN4_REF_CYCLES;
	for (uint32_t row = 0; row < PMU_LENGTH(own_codes) && id < BASIC_EVENTS; row++)
		if (pmu_is_design(caps, own_codes[row].designs))
			return own_codes[row].codes[id];
	return 0;
}

static uint64_t architectural_code(const struct pmu_caps *caps, uint32_t id, uint8_t *notes)
{
	const uint32_t at_tsc_rate =
		PMU_DESIGN(GOLDEN_COVE) | PMU_DESIGN(LION_COVE) | PMU_DESIGN(GRACEMONT);

	/* Elsewhere this code ticks at the bus's or the crystal's rate, unlike fixed counter 2. */
	if (id == PMU_REF_CYCLES && !pmu_is_design(caps, at_tsc_rate))
		return 0;
	if (caps->architectural_events >> id & 1)
		return architectural[id].code;
	/* Erratum AAJ80. The stand-in also counts branches that never retire. */
	if (id == PMU_BRANCH_MISSES && caps->design == PMU_DESIGN_NEHALEM) {
		*notes |= PMU_NOTE_APPROXIMATE;
		return NEHALEM_MISPREDICTS_EXECUTED;
	}
	return 0;
}

static uint8_t notes_on(const struct pmu_caps *caps, uint32_t id)
{
	/* Atom servers: Avoton, Denverton, Snow Ridge, Sierra Forest and Clearwater Forest. */
	bool overcounts = caps->vendor == PMU_VENDOR_INTEL && caps->family == 6 &&
			  (caps->model == 0x4d || caps->model == 0x5f || caps->model == 0x86 ||
			   caps->model == 0xaf || (caps->model == 0xdd && id == PMU_INSTRUCTIONS));

	if (caps->kind == PMU_KIND_PENTIUM && (id == PMU_BRANCH_MISSES || id == PMU_CACHE_MISSES))
		return PMU_NOTE_APPROXIMATE;
	if (caps->kind == PMU_KIND_AMD && (id == PMU_CACHE_REFERENCES || id == PMU_CACHE_MISSES))
		return PMU_NOTE_LEVEL_TWO;
	if (id == PMU_BRANCHES && pmu_is_design(caps, PMU_DESIGN(ZEN) | PMU_DESIGN(ZEN4)))
		return PMU_NOTE_LOCKED_INSTRUCTIONS;
	return overcounts && (id == PMU_INSTRUCTIONS || id == PMU_BRANCHES) ? PMU_NOTE_FAR_TRANSFERS
									    : 0;
}

static void encode_named(const struct pmu_caps *caps, uint32_t id, struct pmu_encoding *encoding)
{
	bool is_architectural = caps->kind == PMU_KIND_ARCHITECTURAL;

	encoding->notes = notes_on(caps, id);
	if (caps->kind == PMU_KIND_PENTIUM4) {
		if (id < BASIC_EVENTS) {
			encoding->code = pentium4_events[id].code;
			encoding->counters = pentium4_events[id].counters;
		}
		return;
	}
	encoding->code = is_architectural && caps->vendor == PMU_VENDOR_INTEL
				 ? architectural_code(caps, id, &encoding->notes)
				 : own_code(caps, id);
	if (encoding->code) {
		encoding->counters = PMU_ALL_GENERAL;
		pmu_constrain(caps, encoding);
	}
	if (is_architectural && architectural[id].fixed_counter != NO_FIXED)
		encoding->counters |= PMU_FIXED(architectural[id].fixed_counter);
}

static int encode_raw(const struct pmu_caps *caps, uint64_t code, struct pmu_encoding *encoding)
{
	/* People paste whole select values. The request, not the code, sets these bits. */
	encoding->code = caps->kind == PMU_KIND_PENTIUM ? code : code & ~CONTROL_BITS;
	if (!caps->code_bits || encoding->code & ~caps->code_bits)
		return PMU_ECODE;

	/* Intel's lists, perf and libpfm4 write fixed counter i as event 0 with umask i + 1. */
	uint32_t umask = (uint32_t)(encoding->code >> 8 & 0xff);
	if (caps->kind == PMU_KIND_ARCHITECTURAL && caps->vendor == PMU_VENDOR_INTEL &&
	    !(encoding->code & R_SELECT_EVENT)) {
		if (encoding->code == (uint64_t)umask << 8 && umask && umask <= R_MAX_FIXED)
			encoding->counters = PMU_FIXED(umask - 1);
		return 0;
	}
	encoding->counters = PMU_ALL_GENERAL;
	pmu_constrain(caps, encoding);
	return 0;
}

int pmu_encode(const struct pmu_caps *caps, const struct pmu_event *event,
	       struct pmu_encoding *encoding)
{
	pmu_zero(encoding, sizeof(*encoding));
	if (event->id > PMU_RAW || event->rings > PMU_BOTH_RINGS)
		return PMU_EINVAL;
	if (event->id != PMU_RAW)
		encode_named(caps, event->id, encoding);
	else if (encode_raw(caps, event->code, encoding))
		return PMU_ECODE;
	encoding->counters &= caps->counters & ~caps->unreliable_counters;
	if (event->counters)
		encoding->counters &= event->counters;
	return encoding->counters ? 0 : PMU_EEVENT;
}

/* What event codes mean on each core, and which counters can count them. */
#include "model_private.h"

#define CORE(name) (1u << MODEL_CORE_##name)
#define FROM_TO(first, last) ((CORE(last) << 1) - CORE(first))
#define ARCHITECTURAL (CORE(OTHER) | FROM_TO(YONAH, GRACEMONT))
#define BIG_CORES FROM_TO(SANDY_BRIDGE, GOLDEN_COVE)
#define ATOMS FROM_TO(SILVERMONT, GRACEMONT)
#define SINCE_ALDER_LAKE (CORE(GOLDEN_COVE) | CORE(GRACEMONT))
#define ZHAOXIN (CORE(ZHAOXIN_1B) | CORE(ZHAOXIN_3B))
#define BEFORE_ZEN (CORE(K7) | CORE(BULLDOZER))
#define ZEN FROM_TO(ZEN1, ZEN4)
#define AMD (BEFORE_ZEN | ZEN)
#define ESCR(event, mask) ((event) << 25 | (mask) << 9)

/* The first row for an event has its usual code. */
static const struct meaning {
	uint64_t code;
	uint32_t cores;
	enum model_event event;
} meanings[] = {
	{ 0x003c, ARCHITECTURAL, MODEL_CYCLES },
	{ 0x00c0, ARCHITECTURAL | CORE(P6) | ZHAOXIN | AMD, MODEL_INSTRUCTIONS },
	{ 0x013c, ARCHITECTURAL & ~SINCE_ALDER_LAKE, MODEL_BUS_CYCLES },
	{ 0x013c, SINCE_ALDER_LAKE, MODEL_REF_CYCLES },
	{ 0x4f2e, ARCHITECTURAL, MODEL_CACHE_REFERENCES },
	{ 0x412e, ARCHITECTURAL, MODEL_CACHE_MISSES },
	{ 0x00c4, ARCHITECTURAL | CORE(P6), MODEL_BRANCHES },
	{ 0x00c5, ARCHITECTURAL | CORE(P6), MODEL_BRANCH_MISSES },
	{ 0x01a4, CORE(ICE_LAKE) | CORE(GOLDEN_COVE), MODEL_SLOTS },

	{ 0x0079, CORE(P6), MODEL_CYCLES },
	{ 0x0f2e, CORE(P6), MODEL_CACHE_REFERENCES },
	{ 0x012e, CORE(P6), MODEL_CACHE_MISSES },
	{ 0x00c9, CORE(P6) | CORE(YONAH), MODEL_TAKEN_BRANCHES },
	{ 0x0045, CORE(P6), MODEL_L1D_MISSES },
	{ 0x0081, CORE(P6) | CORE(YONAH) | CORE(CORE2) | BEFORE_ZEN, MODEL_L1I_MISSES },
	{ 0x0cc4, CORE(CORE2) | CORE(BONNELL), MODEL_TAKEN_BRANCHES },
	{ 0x01c0, CORE(CORE2), MODEL_LOADS },
	{ 0x02c0, CORE(CORE2), MODEL_STORES },
	{ 0x0f45, CORE(YONAH) | CORE(CORE2), MODEL_L1D_MISSES },
	{ 0x7f89, CORE(NEHALEM), MODEL_BRANCH_MISSES },
	{ 0x010b, CORE(NEHALEM), MODEL_LOADS },
	{ 0x020b, CORE(NEHALEM), MODEL_STORES },
	{ 0x01c0, FROM_TO(NEHALEM, SKYLAKE), MODEL_INSTRUCTIONS },
	{ 0x04c4, FROM_TO(NEHALEM, SKYLAKE), MODEL_BRANCHES },
	{ 0x04c5, FROM_TO(SANDY_BRIDGE, SKYLAKE), MODEL_BRANCH_MISSES },
	{ 0x01c4, FROM_TO(NEHALEM, SKYLAKE), MODEL_CONDITIONAL_BRANCHES },
	{ 0x11c4, CORE(ICE_LAKE) | CORE(GOLDEN_COVE), MODEL_CONDITIONAL_BRANCHES },
	{ 0x02c4, CORE(NEHALEM) | BIG_CORES, MODEL_CALLS },
	{ 0x08c4, BIG_CORES, MODEL_RETURNS },
	{ 0x20c4, BIG_CORES, MODEL_TAKEN_BRANCHES },
	{ 0x81d0, BIG_CORES | CORE(GOLDMONT) | CORE(GRACEMONT), MODEL_LOADS },
	{ 0x82d0, BIG_CORES | CORE(GOLDMONT) | CORE(GRACEMONT), MODEL_STORES },
	{ 0x0151, CORE(NEHALEM) | BIG_CORES, MODEL_L1D_MISSES },
	{ 0x08d1, FROM_TO(HASWELL, GOLDEN_COVE) | CORE(GOLDMONT), MODEL_L1D_MISSES },
	{ 0x0280, FROM_TO(NEHALEM, HASWELL) | CORE(BONNELL) | ATOMS, MODEL_L1I_MISSES },
	{ 0x0283, CORE(SKYLAKE) | CORE(ICE_LAKE), MODEL_L1I_MISSES },
	{ 0x80c4, CORE(SILVERMONT) | CORE(GOLDMONT), MODEL_TAKEN_BRANCHES },
	{ 0xc0c4, CORE(GRACEMONT), MODEL_TAKEN_BRANCHES },
	{ 0x7ec4, ATOMS, MODEL_CONDITIONAL_BRANCHES },
	{ 0xf9c4, ATOMS, MODEL_CALLS },
	{ 0xf7c4, ATOMS, MODEL_RETURNS },

	/* Codes that PAPI uses. Nothing here runs speculatively, so executed is the same as
	   retired. */
	{ 0x0088, CORE(CORE2), MODEL_BRANCHES },
	{ 0x0089, CORE(CORE2), MODEL_BRANCH_MISSES },
	{ 0x008b, CORE(CORE2), MODEL_CONDITIONAL_BRANCHES },
	{ 0x7f88, CORE(NEHALEM), MODEL_BRANCHES },
	{ 0x0188, CORE(NEHALEM), MODEL_CONDITIONAL_BRANCHES },
	{ 0x4088, CORE(NEHALEM), MODEL_TAKEN_BRANCHES },
	{ 0x012e, CORE(SANDY_BRIDGE), MODEL_CACHE_MISSES },
	{ 0x01c5, FROM_TO(SANDY_BRIDGE, SKYLAKE), MODEL_BRANCH_MISSES },
	{ 0xe424, FROM_TO(HASWELL, SKYLAKE), MODEL_L1I_MISSES },
	{ 0xe860, ZEN, MODEL_L1D_MISSES },

	{ 0x0082, ZHAOXIN, MODEL_CYCLES },
	{ 0x0083, ZHAOXIN, MODEL_BUS_CYCLES },
	{ 0x0515, ZHAOXIN, MODEL_CACHE_REFERENCES },
	{ 0x051a, ZHAOXIN, MODEL_CACHE_MISSES },
	{ 0x0700, CORE(ZHAOXIN_1B), MODEL_BRANCHES },
	{ 0x0709, CORE(ZHAOXIN_1B), MODEL_BRANCH_MISSES },
	{ 0x0028, CORE(ZHAOXIN_3B), MODEL_BRANCHES },
	{ 0x0029, CORE(ZHAOXIN_3B), MODEL_BRANCH_MISSES },

	{ 0x0076, AMD, MODEL_CYCLES },
	{ 0x00c2, AMD, MODEL_BRANCHES },
	{ 0x00c3, AMD, MODEL_BRANCH_MISSES },
	{ 0x00c4, AMD, MODEL_TAKEN_BRANCHES },
	{ 0x00c8, AMD, MODEL_RETURNS },
	{ 0x077d, BEFORE_ZEN, MODEL_CACHE_REFERENCES },
	{ 0x077e, BEFORE_ZEN, MODEL_CACHE_MISSES },
	{ 0x00d0, BEFORE_ZEN, MODEL_FRONTEND_STALLS },
	{ 0x00d1, BEFORE_ZEN, MODEL_BACKEND_STALLS },
	{ 0x0041, CORE(K7), MODEL_L1D_MISSES },
	{ 0x0141, CORE(BULLDOZER), MODEL_L1D_MISSES },
	{ 0x0129, CORE(BULLDOZER) | ZEN, MODEL_LOADS },
	{ 0x0229, CORE(BULLDOZER) | ZEN, MODEL_STORES },
	{ 0x00d1, ZEN, MODEL_CONDITIONAL_BRANCHES },
	{ 0xff60, ZEN, MODEL_CACHE_REFERENCES },
	{ 0x0964, ZEN, MODEL_CACHE_MISSES },
	{ 0x0287, CORE(ZEN1), MODEL_FRONTEND_STALLS },
	{ 0x0187, CORE(ZEN1), MODEL_BACKEND_STALLS },
	{ 0x00a9, CORE(ZEN2) | CORE(ZEN4), MODEL_FRONTEND_STALLS },
	{ 0xff03, ZEN, MODEL_FLOPS },
	{ 0x100000120, CORE(ZEN4), MODEL_REF_CYCLES },

	{ 0x16, CORE(PENTIUM), MODEL_INSTRUCTIONS },
	{ 0x12, CORE(PENTIUM), MODEL_BRANCHES },
	{ 0x15, CORE(PENTIUM), MODEL_BRANCH_MISSES },
	{ 0x00, CORE(PENTIUM), MODEL_LOADS },
	{ 0x01, CORE(PENTIUM), MODEL_STORES },
	{ 0x28, CORE(PENTIUM), MODEL_CACHE_REFERENCES }, /* its first cache is also its last */
	{ 0x29, CORE(PENTIUM), MODEL_CACHE_MISSES },
	{ 0x0e, CORE(PENTIUM), MODEL_L1I_MISSES },

	{ ESCR(0x13, 0x001), CORE(PENTIUM4), MODEL_CYCLES },
	{ ESCR(0x02, 0x003), CORE(PENTIUM4), MODEL_INSTRUCTIONS },
	{ ESCR(0x02, 0x001), CORE(PENTIUM4), MODEL_INSTRUCTIONS },
	{ ESCR(0x02, 0x005), CORE(PENTIUM4), MODEL_INSTRUCTIONS },
	{ ESCR(0x06, 0x00f), CORE(PENTIUM4), MODEL_BRANCHES },
	{ ESCR(0x04, 0x01e), CORE(PENTIUM4), MODEL_BRANCHES },
	{ ESCR(0x06, 0x00c), CORE(PENTIUM4), MODEL_TAKEN_BRANCHES },
	{ ESCR(0x03, 0x001), CORE(PENTIUM4), MODEL_BRANCH_MISSES },
	{ ESCR(0x0c, 0x73f), CORE(PENTIUM4), MODEL_CACHE_REFERENCES },
	{ ESCR(0x0c, 0x03f), CORE(PENTIUM4), MODEL_CACHE_REFERENCES },
	{ ESCR(0x0c, 0x700), CORE(PENTIUM4), MODEL_CACHE_MISSES },
};

#define L1D_PEND_MISS_PENDING 0x0148u

/* Events, by number, that only some counters have. The first row that fits decides. */
static const struct placement {
	uint32_t cores;
	uint16_t first, last;
	uint16_t counters;
} placements[] = {
	{ CORE(P6) | CORE(YONAH) | CORE(CORE2), 0x11, 0x13, 0x2 },
	{ CORE(P6) | CORE(CORE2), 0x10, 0x10, 0x1 },
	{ CORE(P6) | CORE(YONAH) | CORE(CORE2), 0x14, 0x14, 0x1 },
	{ CORE(P6) | CORE(YONAH), 0xc1, 0xc1, 0x1 },
	{ CORE(CORE2), 0xcb, 0xcb, 0x1 },
	{ CORE(NEHALEM), 0x40, 0x43, 0x3 },
	{ CORE(NEHALEM), 0x51, 0x51, 0x3 },
	{ CORE(SANDY_BRIDGE), 0x48, 0x48, 0x4 },
	{ FROM_TO(SANDY_BRIDGE, ICE_LAKE), 0xd0, 0xd3, 0xf },
	{ CORE(ICE_LAKE), 0x48, 0x56, 0xf },
	{ CORE(ICE_LAKE), 0x60, 0x8b, 0xf },
	{ CORE(GOLDEN_COVE), 0x48, 0x51, 0xf },
	{ CORE(GOLDEN_COVE), 0xd0, 0xd4, 0xf },
	{ CORE(BULLDOZER), 0x003, 0x003, 0x08 },
	{ CORE(BULLDOZER), 0x000, 0x01f, 0x38 },
	{ CORE(BULLDOZER), 0x023, 0x023, 0x07 },
	{ CORE(BULLDOZER), 0x043, 0x043, 0x07 },
	{ CORE(BULLDOZER), 0x045, 0x046, 0x07 },
	{ CORE(BULLDOZER), 0x054, 0x055, 0x07 },
	{ CORE(BULLDOZER), 0x060, 0x09f, 0x07 },
	{ CORE(BULLDOZER), 0x0d0, 0x0da, 0x07 },
	{ ZEN, 0x003, 0x003, 0x15 },
};

/* In the order of leaf 0xa's bits. */
static const uint16_t architectural_codes[] = { 0x003c, 0x00c0, 0x013c, 0x4f2e,
						0x412e, 0x00c4, 0x00c5 };

const char *model_event_name(enum model_event event)
{
	static const char names[MODEL_EVENTS][24] = {
		"cycles",
		"ref-cycles",
		"bus-cycles",
		"instructions",
		"branches",
		"taken-branches",
		"conditional-branches",
		"calls",
		"returns",
		"loads",
		"stores",
		"branch-misses",
		"cache-references",
		"cache-misses",
		"l1d-misses",
		"l1i-misses",
		"slots",
		"frontend-stalls",
		"backend-stalls",
		"flops",
	};

	return (uint32_t)event < MODEL_EVENTS ? names[event] : NULL;
}

static bool is_one_of(const struct model_cpu *cpu, uint32_t cores)
{
	return cpu->pmu != MODEL_PMU_NONE && has_bit(cores, cpu->core);
}

bool model_code_is_unavailable(const struct model_cpu *cpu, uint64_t code)
{
	for (uint32_t i = 0; i < COUNT_OF(architectural_codes); i++)
		if (code == architectural_codes[i])
			return is_one_of(cpu, ARCHITECTURAL) &&
			       !has_bit(cpu->architectural_events, i);
	return false;
}

enum model_event model_code_event(const struct model_cpu *cpu, uint64_t code)
{
	for (size_t i = 0; i < COUNT_OF(meanings); i++)
		if (meanings[i].code == code && is_one_of(cpu, meanings[i].cores))
			return meanings[i].event;
	return MODEL_NO_EVENT;
}

bool model_event_code(const struct model_cpu *cpu, enum model_event event, uint64_t *code)
{
	for (size_t i = 0; i < COUNT_OF(meanings); i++) {
		if (meanings[i].event == event && is_one_of(cpu, meanings[i].cores) &&
		    !model_code_is_unavailable(cpu, meanings[i].code)) {
			*code = meanings[i].code;
			return true;
		}
	}
	return false;
}

/* Where a row of placements is too wide, since the later CPUs of that core have fewer limits. */
static bool is_freed(const struct model_cpu *cpu, uint32_t number, uint32_t umask)
{
	bool is_westmere = cpu->model == 0x25 || cpu->model == 0x2c || cpu->model == 0x2f;
	bool is_sandy_bridge = cpu->model == 0x2a || cpu->model == 0x2d;

	if (cpu->core == MODEL_CORE_NEHALEM)
		return is_westmere && number >= 0x40 && number <= 0x43;
	return is_one_of(cpu, CORE(SANDY_BRIDGE) | CORE(HASWELL)) && !is_sandy_bridge &&
	       number == 0x48 && umask != 0x01;
}

uint32_t model_code_counters(const struct model_cpu *cpu, uint64_t code)
{
	uint32_t number = (uint32_t)(code & 0xff) | (is_amd(cpu) ? code >> 24 & 0xf00 : 0);

	if (cpu->pmu == MODEL_PMU_PENTIUM4 && model_code_event(cpu, code) != MODEL_NO_EVENT)
		return model_pentium4_code_counters(code);
	/* Haswell ties only the pending misses to a counter, not that event's other unit masks. */
	if (is_one_of(cpu, CORE(HASWELL)) && (code & 0xffff) == L1D_PEND_MISS_PENDING)
		return 0x4 & cpu->general_mask;
	/* Version 6 cores have other limits, which the model does not know. */
	if (cpu->version >= 6 || is_freed(cpu, number, code >> 8 & 0xff))
		return cpu->general_mask;
	for (size_t i = 0; i < COUNT_OF(placements); i++)
		if (number >= placements[i].first && number <= placements[i].last &&
		    is_one_of(cpu, placements[i].cores))
			return placements[i].counters & cpu->general_mask;
	return cpu->general_mask;
}

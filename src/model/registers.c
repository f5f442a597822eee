/* The map of MSRs: which address is which register, and which CPUs have it. */
#include "model_private.h"

enum condition {
	IF_GENERAL, /* this and the others that name a row of counters ask about one index */
	IF_FULL_WIDTH,
	IF_V6_GENERAL,
	IF_FIXED,
	IF_V6_FIXED,
	IF_V2,
	IF_V4,
	IF_CAPABILITIES,
	IF_METRICS,
	IF_MISC_ENABLE,
	IF_DEBUGCTL,
	IF_DS,
	IF_PEBS,
	IF_OFFCORE,
	IF_LOAD_LATENCY,
	IF_FRONTEND,
	IF_PEBS_BASELINE,
	IF_FORCE_ABORT,
	IF_PENTIUM,
	IF_PENTIUM4,
	IF_ESCR,
	IF_LBR_ENTRY,
	IF_LBR_TOS,
	IF_LBR_SELECT,
	IF_LBR_ARCHITECTURAL,
	IF_LAST_BRANCH,
	IF_LAST_EXCEPTION,
	IF_AMD,
	IF_AMD_EXTENDED,
	IF_AMD_V2,
	IF_AMD_LBR,
	IF_AMD_CONFIG,
	IF_IRPERF,
	IF_APIC,
	IF_X2APIC,
};

enum maker {
	INTEL,
	AMD,
	BOTH
};

/* `count` registers, `stride` apart. Where rows overlap, the first names a register that is absent.
 */
static const struct row {
	uint32_t msr;
	uint8_t count, stride, maker, condition, kind, slot;
	char name[30]; /* '#' stands for the index */
} rows[] = {
#define ONE(msr, maker, condition, kind, slot, name)                                               \
	{                                                                                          \
		msr, 1, 1, maker, IF_##condition, MODEL_REG_##kind, SLOT_##slot, name              \
	}
#define ROW(msr, count, stride, maker, condition, kind, slot, name)                                \
	{                                                                                          \
		msr, count, stride, maker, IF_##condition, MODEL_REG_##kind, SLOT_##slot, name     \
	}
	/* clang-format off */
	ROW(0x186, 10, 1, INTEL, GENERAL, SELECT, SELECT, "IA32_PERFEVTSEL#"),
	ROW(0xc1, 10, 1, INTEL, GENERAL, COUNTER_SIGNED, COUNT, "IA32_PMC#"),
	ROW(0x4c1, 10, 1, INTEL, FULL_WIDTH, COUNTER, COUNT, "IA32_A_PMC#"),
	ROW(0x309, MODEL_MAX_FIXED, 1, INTEL, FIXED, FIXED_COUNTER, FIXED_COUNT, "IA32_FIXED_CTR#"),
	ONE(0x38d, INTEL, V2, FIXED_CTRL, FIXED_CTRL, "IA32_FIXED_CTR_CTRL"),
	ONE(0x38e, INTEL, V2, GLOBAL_STATUS, STATUS, "IA32_PERF_GLOBAL_STATUS"),
	ONE(0x38f, INTEL, V2, GLOBAL_CTRL, GLOBAL_CTRL, "IA32_PERF_GLOBAL_CTRL"),
	ONE(0x390, INTEL, V2, STATUS_CLEAR, NONE, "IA32_PERF_GLOBAL_OVF_CTRL"),
	ONE(0x391, INTEL, V4, STATUS_SET, NONE, "IA32_PERF_GLOBAL_STATUS_SET"),
	ONE(0x392, INTEL, V4, GLOBAL_INUSE, NONE, "IA32_PERF_GLOBAL_INUSE"),
	ROW(0x1900, MODEL_MAX_GENERAL, 4, INTEL, V6_GENERAL, COUNTER, COUNT, "IA32_PMC_GP#_CTR"),
	ROW(0x1901, MODEL_MAX_GENERAL, 4, INTEL, V6_GENERAL, SELECT, SELECT, "IA32_PMC_GP#_CFG_A"),
	ROW(0x1980, MODEL_MAX_FIXED, 4, INTEL, V6_FIXED, FIXED_COUNTER, FIXED_COUNT,
	    "IA32_PMC_FX#_CTR"),
	ONE(0x345, INTEL, CAPABILITIES, PERF_CAPABILITIES, CAPABILITIES, "IA32_PERF_CAPABILITIES"),
	ONE(0x329, INTEL, METRICS, PERF_METRICS, METRICS, "IA32_PERF_METRICS"),
	ONE(0x1a0, INTEL, MISC_ENABLE, MISC_ENABLE, MISC_ENABLE, "IA32_MISC_ENABLE"),
	ONE(0x1d9, BOTH, DEBUGCTL, DEBUGCTL, DEBUGCTL, "IA32_DEBUGCTL"),
	ONE(0x600, INTEL, DS, DS_AREA, DS_AREA, "IA32_DS_AREA"),
	ONE(0x3f1, INTEL, PEBS, PEBS_ENABLE, PEBS_ENABLE, "IA32_PEBS_ENABLE"),
	ROW(0x1a6, 2, 1, INTEL, OFFCORE, EVENT_FILTER, FILTER, "MSR_OFFCORE_RSP_#"),
	ONE(0x3f6, INTEL, LOAD_LATENCY, EVENT_FILTER, FILTER + 2, "MSR_PEBS_LD_LAT"),
	ONE(0x3f7, INTEL, FRONTEND, EVENT_FILTER, FILTER + 3, "MSR_PEBS_FRONTEND"),
	ONE(0x3f2, INTEL, PEBS_BASELINE, EVENT_FILTER, FILTER + 4, "MSR_PEBS_DATA_CFG"),
	ONE(0x3f2, INTEL, PENTIUM4, EVENT_FILTER, FILTER + 5, "MSR_PEBS_MATRIX_VERT"),
	ONE(0x10f, INTEL, FORCE_ABORT, TSX_FORCE_ABORT, FORCE_ABORT, "MSR_TSX_FORCE_ABORT"),

	ONE(0x11, INTEL, PENTIUM, CESR, SELECT, "CESR"),
	ROW(0x12, 2, 1, INTEL, PENTIUM, COUNTER, COUNT, "CTR#"),
	ROW(0x300, 18, 1, INTEL, PENTIUM4, COUNTER, COUNT, "MSR_P4_COUNTER#"),
	ROW(0x360, 18, 1, INTEL, PENTIUM4, CCCR, SELECT, "MSR_P4_CCCR#"),
	ROW(FIRST_ESCR, ESCR_ADDRESSES, 1, INTEL, ESCR, ESCR, ESCR, "MSR_P4_ESCR"),

	ONE(0x1c8, INTEL, LBR_SELECT, LBR_SELECT, LBR_SELECT, "MSR_LBR_SELECT"),
	ONE(0x1c9, INTEL, LBR_TOS, LBR_TOS, LBR_TOS, "MSR_LASTBRANCH_TOS"),
	ONE(0x1da, INTEL, LBR_TOS, LBR_TOS, LBR_TOS, "MSR_LASTBRANCH_TOS"),
	ONE(0x1db, BOTH, LAST_BRANCH, LAST_BRANCH, LAST_BRANCH, "LastBranchFromIP"),
	ONE(0x1dc, BOTH, LAST_BRANCH, LAST_BRANCH, LAST_BRANCH + 1, "LastBranchToIP"),
	ONE(0x1dd, BOTH, LAST_EXCEPTION, LAST_BRANCH, LAST_BRANCH + 2, "LastExceptionFromIP"),
	ONE(0x1de, BOTH, LAST_EXCEPTION, LAST_BRANCH, LAST_BRANCH + 3, "LastExceptionToIP"),
	ROW(0x1db, 4, 1, INTEL, LBR_ENTRY, LBR_FROM, LBR_FROM, "MSR_LASTBRANCH_#"),
	ROW(0x40, 8, 1, INTEL, LBR_ENTRY, LBR_FROM, LBR_FROM, "MSR_LASTBRANCH_#_FROM_IP"),
	ROW(0x60, 8, 1, INTEL, LBR_ENTRY, LBR_TO, LBR_TO, "MSR_LASTBRANCH_#_TO_IP"),
	ROW(0x680, 32, 1, INTEL, LBR_ENTRY, LBR_FROM, LBR_FROM, "MSR_LASTBRANCH_#_FROM_IP"),
	ROW(0x6c0, 32, 1, INTEL, LBR_ENTRY, LBR_TO, LBR_TO, "MSR_LASTBRANCH_#_TO_IP"),
	ROW(0xdc0, 32, 1, INTEL, LBR_ENTRY, LBR_INFO, LBR_INFO, "MSR_LBR_INFO_#"),
	ONE(0x14ce, INTEL, LBR_ARCHITECTURAL, LBR_CTL, LBR_CTL, "IA32_LBR_CTL"),
	ONE(0x14cf, INTEL, LBR_ARCHITECTURAL, LBR_DEPTH, LBR_DEPTH, "IA32_LBR_DEPTH"),
	ROW(0x1500, 32, 1, INTEL, LBR_ENTRY, LBR_FROM, LBR_FROM, "IA32_LBR_#_FROM_IP"),
	ROW(0x1600, 32, 1, INTEL, LBR_ENTRY, LBR_TO, LBR_TO, "IA32_LBR_#_TO_IP"),
	ROW(0x1200, 32, 1, INTEL, LBR_ENTRY, LBR_INFO, LBR_INFO, "IA32_LBR_#_INFO"),

	ROW(0xc0010000, 4, 1, AMD, AMD, SELECT, SELECT, "PERF_LEGACY_CTL#"),
	ROW(0xc0010004, 4, 1, AMD, AMD, COUNTER, COUNT, "PERF_LEGACY_CTR#"),
	ROW(0xc0010200, 16, 2, AMD, AMD_EXTENDED, SELECT, SELECT, "PERF_CTL#"),
	ROW(0xc0010201, 16, 2, AMD, AMD_EXTENDED, COUNTER, COUNT, "PERF_CTR#"),
	ONE(0xc0000300, AMD, AMD_V2, GLOBAL_STATUS, STATUS, "PerfCntrGlobalStatus"),
	ONE(0xc0000301, AMD, AMD_V2, GLOBAL_CTRL, GLOBAL_CTRL, "PerfCntrGlobalCtl"),
	ONE(0xc0000302, AMD, AMD_V2, STATUS_CLEAR, NONE, "PerfCntrGlobalStatusClr"),
	ONE(0xc0000303, AMD, AMD_V2, STATUS_SET, NONE, "PerfCntrGlobalStatusSet"),
	ONE(0xc00000e9, AMD, IRPERF, IRPERF, IRPERF, "IRPerfCount"),
	ONE(0xc0010015, AMD, AMD, HWCR, HWCR, "HWCR"),
	ONE(0xc0011020, AMD, AMD_CONFIG, AMD_CONFIG, AMD_CONFIG, "LS_CFG"),
	ONE(0xc0011029, AMD, AMD_CONFIG, AMD_CONFIG, AMD_CONFIG + 1, "DE_CFG"),
	ONE(0xc000010e, AMD, AMD_LBR, LBR_SELECT, LBR_SELECT, "LastBranchStackSelect"),
	ONE(0xc000010f, AMD, AMD_LBR, DEBUG_EXTN_CFG, DEBUG_EXTN, "DebugExtnCtl"),
	ROW(0xc0010300, 32, 2, AMD, LBR_ENTRY, LBR_FROM, LBR_FROM, "LastBranchStackFromIp#"),
	ROW(0xc0010301, 32, 2, AMD, LBR_ENTRY, LBR_TO, LBR_TO, "LastBranchStackToIp#"),

	ONE(0x1b, BOTH, APIC, APIC_BASE, APIC_BASE, "IA32_APIC_BASE"),
	ONE(0x834, BOTH, X2APIC, LVT, LVT, "IA32_X2APIC_LVT_PMI"),
	ONE(0x80b, BOTH, X2APIC, EOI, NONE, "IA32_X2APIC_EOI"),
	/* clang-format on */
};

static bool has_offcore(const struct model_cpu *cpu)
{
	return cpu->version >= 3 && cpu->vendor == MODEL_VENDOR_INTEL &&
	       cpu->core != MODEL_CORE_BONNELL;
}

static bool is_lbr_entry(const struct model_cpu *cpu, const struct row *row, uint32_t index)
{
	return cpu->lbr != MODEL_LBR_PAIR && index < cpu->lbr_depth &&
	       (row->msr == cpu->lbr_from_msr || row->msr == cpu->lbr_to_msr ||
		row->msr == cpu->lbr_info_msr);
}

static bool meets_counter_condition(const struct model_cpu *cpu, const struct row *row,
				    uint32_t index)
{
	bool general = has_bit(cpu->general_mask, index), fixed = has_bit(cpu->fixed_mask, index);

	switch (row->condition) {
	case IF_GENERAL:
		return general && (cpu->pmu == MODEL_PMU_P6 || cpu->pmu == MODEL_PMU_ARCHITECTURAL);
	case IF_FULL_WIDTH:
		return general && (cpu->perf_capabilities & CAPABILITY_FULL_WIDTH);
	case IF_V6_GENERAL:
		return general && cpu->version >= 6;
	case IF_FIXED:
		return fixed;
	case IF_V6_FIXED:
		return fixed && cpu->version >= 6;
	case IF_PENTIUM:
		return cpu->pmu == MODEL_PMU_PENTIUM;
	case IF_PENTIUM4:
		return cpu->pmu == MODEL_PMU_PENTIUM4;
	case IF_ESCR:
		return cpu->pmu == MODEL_PMU_PENTIUM4 && model_escr_exists(cpu, row->msr + index);
	case IF_AMD:
		return general && cpu->pmu == MODEL_PMU_AMD;
	case IF_AMD_EXTENDED:
		return general && cpu->has_amd_extended;
	default:
		return false;
	}
}

static bool meets_condition(const struct model_cpu *cpu, const struct row *row, uint32_t index)
{
	switch (row->condition) {
	case IF_V2:
	case IF_AMD_V2:
		return has_globals(cpu);
	case IF_V4:
		return cpu->version >= 4;
	case IF_CAPABILITIES:
		return cpu->has_perf_capabilities;
	case IF_METRICS:
		return cpu->perf_capabilities & CAPABILITY_METRICS;
	case IF_MISC_ENABLE:
		return cpu->has_misc_enable;
	case IF_DEBUGCTL:
		return cpu->debugctl_bits;
	case IF_DS:
		return cpu->has_ds;
	case IF_PEBS:
		return cpu->has_ds && !(cpu->misc_enable & MISC_NO_PEBS);
	case IF_OFFCORE:
		return has_offcore(cpu);
	case IF_LOAD_LATENCY:
		return has_offcore(cpu) && cpu->core != MODEL_CORE_SILVERMONT &&
		       cpu->core != MODEL_CORE_GOLDMONT;
	case IF_FRONTEND:
		return cpu->core >= MODEL_CORE_SKYLAKE && cpu->core <= MODEL_CORE_GOLDEN_COVE;
	case IF_PEBS_BASELINE:
		return cpu->perf_capabilities & CAPABILITY_PEBS_BASELINE;
	case IF_FORCE_ABORT:
		return cpu->has_tsx_force_abort;
	case IF_LBR_ENTRY:
		return is_lbr_entry(cpu, row, index);
	case IF_LBR_TOS:
		return row->msr == cpu->lbr_tos_msr;
	case IF_LBR_SELECT:
		return cpu->lbr_select_bits;
	case IF_LBR_ARCHITECTURAL:
		return cpu->lbr == MODEL_LBR_ARCHITECTURAL;
	case IF_LAST_BRANCH:
		return cpu->lbr == MODEL_LBR_PAIR || cpu->lbr == MODEL_LBR_AMD_V2;
	case IF_LAST_EXCEPTION:
		return cpu->lbr != MODEL_LBR_NONE && cpu->pmu != MODEL_PMU_PENTIUM4;
	case IF_AMD_LBR:
		return cpu->lbr == MODEL_LBR_AMD_V2;
	case IF_AMD_CONFIG:
		return cpu->family >= 0x10;
	case IF_IRPERF:
		return cpu->has_irperf;
	case IF_APIC:
		return cpu->has_apic && cpu->family >= 6;
	case IF_X2APIC:
		return cpu->has_x2apic;
	default:
		return meets_counter_condition(cpu, row, index);
	}
}

static enum model_cause check(const struct model *model, const struct row *row, uint32_t index)
{
	const struct model_cpu *cpu = &model->cpu;

	if (row->maker != BOTH && (row->maker == AMD) != is_amd(cpu))
		return MODEL_CAUSE_OTHER_VENDOR;
	if (!meets_condition(cpu, row, index))
		return MODEL_CAUSE_ABSENT;
	if (row->condition == IF_X2APIC && !(model->stored[SLOT_APIC_BASE] & APIC_BASE_X2APIC))
		return MODEL_CAUSE_APIC_MODE;
	return MODEL_CAUSE_NONE;
}

static bool row_has(const struct row *row, uint32_t msr, uint32_t *index)
{
	uint32_t offset = msr - row->msr;

	if (offset >= (uint32_t)row->count * row->stride || offset % row->stride)
		return false;
	*index = offset / row->stride;
	return true;
}

static uint32_t slot_of(const struct row *row, uint32_t index)
{
	return row->slot == SLOT_NONE ? SLOT_NONE : row->slot + index;
}

/* Fills in all but the name, and returns the row that has it. */
static const struct row *look_up(const struct model *model, uint32_t msr,
				 struct model_register *found, enum model_cause *cause)
{
	const struct row *best = NULL;

	found->msr = msr;
	found->kind = MODEL_REG_UNKNOWN;
	found->index = 0;
	found->name[0] = '\0';
	found->read_only = false;
	found->valid_bits = found->kept_bits = found->value = 0;
	*cause = MODEL_CAUSE_UNKNOWN;
	for (const struct row *row = rows; row < rows + COUNT_OF(rows) && *cause; row++) {
		uint32_t index;

		if (!row_has(row, msr, &index))
			continue;

		enum model_cause verdict = check(model, row, index);
		if (best && verdict)
			continue;
		best = row;
		*cause = verdict;
		found->kind = row->kind;
		found->index = index;
	}
	if (*cause)
		return best;
	model_find_bits(&model->cpu, found);
	found->value = found->kind == MODEL_REG_GLOBAL_INUSE
			       ? model_counters_in_use(model)
			       : model->stored[slot_of(best, found->index)];
	return best;
}

enum model_cause model_locate(const struct model *model, uint32_t msr, struct model_register *found,
			      uint32_t *slot)
{
	enum model_cause cause;
	const struct row *row = look_up(model, msr, found, &cause);

	*slot = cause ? SLOT_NONE : slot_of(row, found->index);
	return cause;
}

enum model_cause model_find_register(const struct model *model, uint32_t msr,
				     struct model_register *found)
{
	enum model_cause cause;
	const struct row *row = look_up(model, msr, found, &cause);
	char letter[2];

	letter[1] = '\0';
	for (const char *at = row ? row->name : ""; *at; at++) {
		letter[0] = *at;
		if (*at == '#')
			model_append_number(found->name, sizeof(found->name), found->index, 10);
		else
			model_append(found->name, sizeof(found->name), letter);
	}
	return cause;
}

bool model_next_register(const struct model *model, uint32_t *cursor, struct model_register *next)
{
	/* The cursor is a row's number, then a byte for the index in it. */
	while (*cursor >> 8 < COUNT_OF(rows)) {
		const struct row *row = &rows[*cursor >> 8];
		uint32_t index = *cursor & 0xff;

		*cursor = index + 1 < row->count ? *cursor + 1 : (*cursor | 0xff) + 1;
		if (row->kind != MODEL_REG_EOI && !check(model, row, index))
			return !model_find_register(model, row->msr + index * row->stride, next);
	}
	return false;
}

/* From a CPU's leaves to what it has: its identity, and the PMUs of AMD and Zhaoxin. */
#include "model_private.h"

static void copy_register_text(char *text, uint32_t value)
{
	for (uint32_t i = 0; i < 4; i++) {
		uint32_t c = value >> 8 * i & 0xff;

		/* A dump may hold anything, and hosts print these names. */
		text[i] = (char)(c == 0 || (c >= ' ' && c <= '~') ? c : '?');
	}
}

static void read_brand(struct model_cpu *cpu)
{
	char text[sizeof(cpu->brand)];
	size_t length = 0;

	for (uint32_t i = 0; i < 3; i++) {
		const struct model_leaf *leaf = model_leaf_or_zeros(cpu, LEAF_EXTENDED + 2 + i, 0);
		char *part = &text[16 * i];

		copy_register_text(part, leaf->eax);
		copy_register_text(part + 4, leaf->ebx);
		copy_register_text(part + 8, leaf->ecx);
		copy_register_text(part + 12, leaf->edx);
	}
	/* Vendors pad it at either end, and in the middle. */
	for (size_t i = 0; i < sizeof(text) - 1 && text[i]; i++)
		if (text[i] != ' ' || (length && cpu->brand[length - 1] != ' '))
			cpu->brand[length++] = text[i];
	if (length && cpu->brand[length - 1] == ' ')
		cpu->brand[length - 1] = '\0';
}

static void read_vendor(struct model_cpu *cpu)
{
	static const struct {
		char id[13];
		enum model_vendor vendor;
	} vendors[] = {
		{ "GenuineIntel", MODEL_VENDOR_INTEL },	  { "AuthenticAMD", MODEL_VENDOR_AMD },
		{ "HygonGenuine", MODEL_VENDOR_HYGON },	  { "CentaurHauls", MODEL_VENDOR_ZHAOXIN },
		{ "  Shanghai  ", MODEL_VENDOR_ZHAOXIN },
	};
	const struct model_leaf *leaf = model_leaf_or_zeros(cpu, 0, 0);

	copy_register_text(cpu->vendor_id, leaf->ebx);
	copy_register_text(cpu->vendor_id + 4, leaf->edx);
	copy_register_text(cpu->vendor_id + 8, leaf->ecx);
	for (size_t i = 0; i < COUNT_OF(vendors); i++)
		if (model_same_text(cpu->vendor_id, vendors[i].id))
			cpu->vendor = vendors[i].vendor;
}

static void read_features(struct model_cpu *cpu)
{
	const struct model_leaf *basic = model_leaf_or_zeros(cpu, 1, 0);
	const struct model_leaf *structured = model_leaf_or_zeros(cpu, 7, 0);
	uint32_t sizes = model_leaf_or_zeros(cpu, LEAF_EXTENDED + 8, 0)->eax;
	uint32_t physical = sizes & 0xff, linear = sizes >> 8 & 0xff;

	cpu->stepping = basic->eax & 0xf;
	cpu->model = basic->eax >> 4 & 0xf;
	cpu->family = basic->eax >> 8 & 0xf;
	if (cpu->family == 0xf)
		cpu->family += basic->eax >> 20 & 0xff;
	if (cpu->family >= 6)
		cpu->model |= basic->eax >> 12 & 0xf0;

	cpu->hypervisor = has_bit(basic->ecx, 31);
	cpu->hybrid = has_bit(structured->edx, 15);
	cpu->core_type = model_leaf_or_zeros(cpu, 0x1a, 0)->eax >> 24;
	cpu->has_apic = has_bit(basic->edx, 9);
	cpu->has_x2apic = cpu->has_apic && has_bit(basic->ecx, 21);
	cpu->has_ds = has_bit(basic->edx, 21);
	cpu->has_dtes64 = has_bit(basic->ecx, 2);
	cpu->has_ds_cpl = has_bit(basic->ecx, 4);
	cpu->has_perf_capabilities = has_bit(basic->ecx, 15);
	cpu->has_tsx = has_bit(structured->ebx, 4) || has_bit(structured->ebx, 11);
	cpu->has_tsx_force_abort = has_bit(structured->edx, 13);
	/* CMPXCHG16B implies long mode, even in a dump without the extended leaves. */
	cpu->has_long_mode = has_bit(model_leaf_or_zeros(cpu, LEAF_EXTENDED + 1, 0)->edx, 29) ||
			     has_bit(basic->ecx, 13);
	cpu->physical_address_bits = physical >= 32 && physical <= 52 ? physical : 36;
	cpu->linear_address_bits = !cpu->has_long_mode ? 32 : linear == 57 ? 57 : 48;
}

static enum model_core amd_core(uint32_t family, uint32_t model)
{
	if (family == 0x15)
		return MODEL_CORE_BULLDOZER;
	if (family < 0x17)
		return MODEL_CORE_K7;
	if (family == 0x17)
		return model < 0x30 || (model >= 0x50 && model < 0x60) ? MODEL_CORE_ZEN1
								       : MODEL_CORE_ZEN2;
	if (family == 0x18)
		return MODEL_CORE_ZEN1;
	if (family == 0x19 && (model < 0x10 || (model >= 0x20 && model < 0x60)))
		return MODEL_CORE_ZEN2;
	return MODEL_CORE_ZEN4;
}

static void describe_amd_branches(struct model_cpu *cpu, const struct model_leaf *perfmon)
{
	uint32_t depth = perfmon->ebx >> 4 & 0x3f;

	cpu->debugctl_bits = DEBUGCTL_LBR | DEBUGCTL_BTF | DEBUGCTL_PINS;
	if (has_bit(perfmon->eax, 2))
		cpu->debugctl_bits |= DEBUGCTL_FREEZE_LBRS | DEBUGCTL_FREEZE_COUNTERS;
	if (has_bit(perfmon->eax, 1) && depth) {
		cpu->lbr = MODEL_LBR_AMD_V2;
		cpu->lbr_depth = depth < MODEL_MAX_LBR ? depth : MODEL_MAX_LBR;
		cpu->lbr_from_msr = 0xc0010300;
		cpu->lbr_to_msr = 0xc0010301;
		cpu->lbr_select_bits = 0x1ff;
	} else {
		cpu->lbr = MODEL_LBR_PAIR;
		cpu->lbr_depth = 1;
		cpu->lbr_from_msr = 0x1db;
		cpu->lbr_to_msr = 0x1dc;
	}
}

static void describe_amd(struct model_cpu *cpu)
{
	const struct model_leaf *perfmon = model_leaf_or_zeros(cpu, LEAF_EXTENDED + 0x22, 0);
	uint32_t counters = 4;

	if (cpu->family < 6)
		return;
	cpu->pmu = MODEL_PMU_AMD;
	cpu->core = amd_core(cpu->family, cpu->model);
	cpu->has_rdpmc = true;
	cpu->has_irperf = has_bit(model_leaf_or_zeros(cpu, LEAF_EXTENDED + 8, 0)->ebx, 1);
	cpu->has_amd_extended = has_bit(model_leaf_or_zeros(cpu, LEAF_EXTENDED + 1, 0)->ecx, 23);
	if (has_bit(perfmon->eax, 0)) {
		cpu->version = 2;
		cpu->has_amd_extended = true;
		counters = perfmon->ebx & 0xf;
	} else if (cpu->has_amd_extended) {
		counters = 6;
	}
	cpu->pmu_uncertain = cpu->hypervisor && !cpu->has_amd_extended;
	cpu->general_mask = (uint32_t)low_bits(counters);
	cpu->general_width_bits = 48;
	cpu->select_bits = UINT32_MAX & ~SELECT_ANY_THREAD;
	if (cpu->family >= 0x10)
		cpu->select_bits = (cpu->select_bits & ~SELECT_PIN) | SELECT_AMD_EVENT |
				   SELECT_AMD_GUEST | SELECT_AMD_HOST;
	describe_amd_branches(cpu, perfmon);
}

static void describe_zhaoxin(struct model_cpu *cpu)
{
	model_describe_architectural(cpu);
	if (cpu->pmu == MODEL_PMU_NONE)
		return;
	if (cpu->family == 7 && cpu->model == 0x1b)
		cpu->core = MODEL_CORE_ZHAOXIN_1B;
	if (cpu->family == 7 && cpu->model == 0x3b)
		cpu->core = MODEL_CORE_ZHAOXIN_3B;
	cpu->has_rdpmc = true;
	cpu->has_misc_enable = true;
	cpu->misc_enable = MISC_PERFMON | MISC_NO_BTS | MISC_NO_PEBS;
	cpu->debugctl_bits =
		DEBUGCTL_LBR | DEBUGCTL_BTF | DEBUGCTL_FREEZE_LBRS | DEBUGCTL_FREEZE_COUNTERS;
}

void model_describe(struct model_cpu *cpu)
{
	read_vendor(cpu);
	read_brand(cpu);
	read_features(cpu);
	if (cpu->vendor == MODEL_VENDOR_INTEL)
		model_describe_intel(cpu);
	else if (cpu->vendor == MODEL_VENDOR_ZHAOXIN)
		describe_zhaoxin(cpu);
	else if (is_amd(cpu))
		describe_amd(cpu);
}

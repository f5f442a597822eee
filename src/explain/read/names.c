/* Names that code takes from its system's headers: registers, their bits, and integer types. */
#include "reader.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* Each is matched without a leading MSR_ and IA32_. A '#' stands for an index. */
static const struct constant {
	const char *names;
	uint64_t value;
	uint32_t stride;
} constants[] = {
	{ "PERFEVTSEL# PERF_EVTSEL# P6_EVNTSEL# ARCH_PERFMON_EVENTSEL# EVNTSEL#", 0x186, 1 },
	{ "PMC# PERFCTR# P6_PERFCTR# ARCH_PERFMON_PERFCTR#", 0xc1, 1 },
	{ "A_PMC#", 0x4c1, 1 },
	{ "FIXED_CTR# PERF_FIXED_CTR# CORE_PERF_FIXED_CTR# ARCH_PERFMON_FIXED_CTR#", 0x309, 1 },
	{ "FIXED_CTR_CTRL PERF_FIXED_CTR_CTRL CORE_PERF_FIXED_CTR_CTRL ARCH_PERFMON_FIXED_CTR_CTRL",
	  0x38d, 0 },
	{ "PERF_GLOBAL_STATUS CORE_PERF_GLOBAL_STATUS", 0x38e, 0 },
	{ "PERF_GLOBAL_CTRL CORE_PERF_GLOBAL_CTRL", 0x38f, 0 },
	{ "PERF_GLOBAL_OVF_CTRL CORE_PERF_GLOBAL_OVF_CTRL PERF_GLOBAL_STATUS_RESET", 0x390, 0 },
	{ "PERF_GLOBAL_STATUS_SET CORE_PERF_GLOBAL_STATUS_SET", 0x391, 0 },
	{ "PERF_GLOBAL_INUSE", 0x392, 0 },
	{ "PMC_GP#_CTR PMC_V6_GP#_CTR", 0x1900, 4 },
	{ "PMC_GP#_CFG_A PMC_V6_GP#_CFG_A", 0x1901, 4 },
	{ "PMC_FX#_CTR PMC_V6_FX#_CTR", 0x1980, 4 },
	{ "PERF_CAPABILITIES", 0x345, 0 },
	{ "PERF_METRICS", 0x329, 0 },
	{ "MISC_ENABLE", 0x1a0, 0 },
	{ "DEBUGCTL DEBUGCTLMSR DEBUGCTLA DEBUGCTLB", 0x1d9, 0 },
	{ "DS_AREA", 0x600, 0 },
	{ "PEBS_ENABLE", 0x3f1, 0 },
	{ "OFFCORE_RSP_# OFFCORE_RSP#", 0x1a6, 1 },
	{ "TSX_FORCE_ABORT", 0x10f, 0 },
	{ "LBR_SELECT", 0x1c8, 0 },
	{ "LBR_TOS LASTBRANCH_TOS", 0x1c9, 0 },
	{ "LBR_NHM_FROM", 0x680, 0 },
	{ "LBR_NHM_TO", 0x6c0, 0 },
	{ "LBR_CORE_FROM", 0x40, 0 },
	{ "LBR_CORE_TO", 0x60, 0 },
	{ "LBR_INFO_#", 0xdc0, 1 },
	{ "LBR_CTL ARCH_LBR_CTL", 0x14ce, 0 },
	{ "LBR_DEPTH ARCH_LBR_DEPTH", 0x14cf, 0 },
	{ "ARCH_LBR_FROM_# LBR_#_FROM_IP", 0x1500, 1 },
	{ "ARCH_LBR_TO_# LBR_#_TO_IP", 0x1600, 1 },
	{ "ARCH_LBR_INFO_# LBR_#_INFO", 0x1200, 1 },
	{ "LASTBRANCHFROMIP", 0x1db, 0 },
	{ "LASTBRANCHTOIP", 0x1dc, 0 },
	{ "TSC TIME_STAMP_COUNTER", 0x10, 0 },
	{ "APICBASE APIC_BASE", 0x1b, 0 },
	{ "X2APIC_LVT_PMI", 0x834, 0 },
	{ "X2APIC_EOI", 0x80b, 0 },
	{ "K7_EVNTSEL# PERF_LEGACY_CTL#", 0xc0010000, 1 },
	{ "K7_PERFCTR# PERF_LEGACY_CTR#", 0xc0010004, 1 },
	{ "F15H_PERF_CTL F15H_PERF_CTL# PERF_CTL#", 0xc0010200, 2 },
	{ "F15H_PERF_CTR F15H_PERF_CTR# PERF_CTR#", 0xc0010201, 2 },
	{ "AMD64_PERF_CNTR_GLOBAL_STATUS PerfCntrGlobalStatus", 0xc0000300, 0 },
	{ "AMD64_PERF_CNTR_GLOBAL_CTL PerfCntrGlobalCtl", 0xc0000301, 0 },
	{ "AMD64_PERF_CNTR_GLOBAL_STATUS_CLR PerfCntrGlobalStatusClr", 0xc0000302, 0 },
	{ "AMD64_PERF_CNTR_GLOBAL_STATUS_SET PerfCntrGlobalStatusSet", 0xc0000303, 0 },
	{ "F17H_IRPERF", 0xc00000e9, 0 },
	{ "K7_HWCR", 0xc0010015, 0 },
	{ "ARCH_PERFMON_EVENTSEL_EVENT", 0xff, 0 },
	{ "ARCH_PERFMON_EVENTSEL_UMASK", 0xff00, 0 },
	{ "ARCH_PERFMON_EVENTSEL_USR", BIT(16), 0 },
	{ "ARCH_PERFMON_EVENTSEL_OS", BIT(17), 0 },
	{ "ARCH_PERFMON_EVENTSEL_EDGE", BIT(18), 0 },
	{ "ARCH_PERFMON_EVENTSEL_PIN_CONTROL", BIT(19), 0 },
	{ "ARCH_PERFMON_EVENTSEL_INT", BIT(20), 0 },
	{ "ARCH_PERFMON_EVENTSEL_ANY", BIT(21), 0 },
	{ "ARCH_PERFMON_EVENTSEL_ENABLE", BIT(22), 0 },
	{ "ARCH_PERFMON_EVENTSEL_INV", BIT(23), 0 },
	{ "AMD64_EVENTSEL_GUESTONLY", BIT(40), 0 },
	{ "AMD64_EVENTSEL_HOSTONLY", BIT(41), 0 },
	{ "INTEL_PMC_IDX_FIXED", 32, 0 },
	{ "INTEL_PMC_FIXED_RDPMC_BASE", BIT(30), 0 },
	{ "DEBUGCTLMSR_LBR", BIT(0), 0 },
	{ "DEBUGCTLMSR_BTF", BIT(1), 0 },
	{ "DEBUGCTLMSR_TR", BIT(6), 0 },
	{ "DEBUGCTLMSR_BTS", BIT(7), 0 },
	{ "DEBUGCTLMSR_BTINT", BIT(8), 0 },
	{ "DEBUGCTLMSR_BTS_OFF_OS", BIT(9), 0 },
	{ "DEBUGCTLMSR_BTS_OFF_USR", BIT(10), 0 },
	{ "DEBUGCTLMSR_FREEZE_LBRS_ON_PMI", BIT(11), 0 },
	{ "DEBUGCTLMSR_FREEZE_PERFMON_ON_PMI", BIT(12), 0 },
	{ "X86_CR4_TSD CR4_TSD", BIT(2), 0 },
	{ "X86_CR4_PCE CR4_PCE", BIT(8), 0 },
	{ "APIC_EOI", 0xb0, 0 },
	{ "APIC_LVTPC", 0x340, 0 },
	{ "APIC_DM_NMI", 0x400, 0 },
	{ "APIC_LVT_MASKED", BIT(16), 0 },
	{ "UINT32_MAX U32_MAX", UINT32_MAX, 0 },
	{ "UINT64_MAX U64_MAX ULLONG_MAX", UINT64_MAX, 0 },
};

/* `pattern` ends at a space. */
static bool fits(const char *name, const char *pattern, uint32_t *index)
{
	for (*index = 0; *pattern && *pattern != ' '; pattern++) {
		if (*pattern == '#' && isdigit((unsigned char)*name)) {
			while (isdigit((unsigned char)*name) && *index < 10)
				*index = 10 * *index + (uint32_t)(*name++ - '0');
		} else if (tolower((unsigned char)*name++) != tolower((unsigned char)*pattern)) {
			return false;
		}
	}
	return !*name;
}

bool standard_constant(const char *name, uint64_t *value)
{
	bool is_linux = !strncasecmp(name, "MSR_IA32_", 9);
	uint32_t index;

	/* A short name is more likely the paste's own variable. */
	if (!strchr(name, '_') && strlen(name) < 10 && strncmp(name, "PMC", 3) != 0)
		return false;
	name += strncasecmp(name, "MSR_", 4) ? 0 : 4;
	name += strncasecmp(name, "IA32_", 5) ? 0 : 5;
	/* Linux gives this name to the full-width alias, and the manual to 0xc1. */
	if (is_linux && fits(name, "PMC#", &index)) {
		*value = 0x4c1 + index;
		return true;
	}
	for (size_t i = 0; i < ARRAY_COUNT(constants); i++) {
		for (const char *at = constants[i].names; at; at = strchr(at, ' ')) {
			at += *at == ' ';
			if (fits(name, at, &index)) {
				*value = constants[i].value + index * constants[i].stride;
				return true;
			}
		}
	}
	return false;
}

static const struct {
	const char *names;
	uint32_t width_bits;
	bool is_signed;
} types[] = {
	{ "u8 __u8 uint8_t uint8 uchar byte", 8, false },
	{ "u16 __u16 uint16_t uint16 ushort word", 16, false },
	{ "u32 __u32 uint32_t uint32 uint dword ulong32 u_int", 32, false },
	{ "s32 __s32 i32 int32_t int32", 32, true },
	{ "u64 __u64 uint64_t uint64 ulong64 ulonglong dword64 qword size_t uintptr_t ulong_ptr "
	  "u_int64_t ulong u_long",
	  64, false },
	{ "s64 __s64 i64 int64_t int64 long64 longlong off_t", 64, true },
};

bool is_type_word(const struct token *token)
{
	for (size_t i = 0; i < ARRAY_COUNT(types); i++)
		if (token_is_any(token, types[i].names))
			return true;
	return token_is_any(token, "unsigned signed char short int long __int64 void const "
				   "volatile static struct");
}

void type_add_word(const struct token *token, struct type *type)
{
	if (token_is_any(token, "unsigned int") && !type->width_bits)
		type->width_bits = 32;
	if (token_is(token, "unsigned"))
		type->is_unsigned = true;
	if (token_is_any(token, "long __int64 *"))
		type->width_bits = 64;
	if (token_is_any(token, "char short"))
		type->width_bits = token_is(token, "char") ? 8 : 16;
	for (size_t i = 0; i < ARRAY_COUNT(types); i++) {
		if (token_is_any(token, types[i].names)) {
			type->width_bits = types[i].width_bits;
			type->is_unsigned = !types[i].is_signed;
		}
	}
	/* In capitals it is Windows' type, which has 32 bits. */
	if (!strcmp(token->text, "ULONG"))
		type->width_bits = 32;
}

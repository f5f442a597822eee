#include "processor.h"

#include "soft/hosts/linux/kernel.h"

#include <cpuid.h>

#define BIT(number) (1u << (number))
#define EXTENDED 0x80000000u
#define LEVELS 4u
#define MAX_RECALLED 32u

struct answer {
	uint32_t eax, ebx, ecx, edx;
};

/* What each level of the x86-64 psABI adds. */
static const struct features {
	uint32_t leaf_1_ecx;
	uint32_t leaf_7_ebx;
	uint32_t extended_1_ecx;
	uint32_t state; /* the bits of XCR0 that it needs */
} levels[LEVELS + 1] = {
	[2] = { bit_SSE3 | bit_SSSE3 | bit_CMPXCHG16B | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT, 0,
		bit_LAHF_LM, 0 },
	[3] = { bit_FMA | bit_MOVBE | bit_XSAVE | bit_OSXSAVE | bit_AVX | bit_F16C,
		bit_BMI | bit_AVX2 | bit_BMI2, bit_LZCNT, 0x06 },
	[4] = { 0, bit_AVX512F | bit_AVX512DQ | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL, 0,
		0xe0 },
};

/* FPU, TSC, CX8, CMOV, CLFLUSH, MMX, FXSR, SSE and SSE2; then SYSCALL, NX and long mode. */
#define BASE_LEAF_1_EDX 0x07888111u
#define BASE_EXTENDED_1_EDX 0x20100800u

/*
 * Extensions newer than the decoder. They would run, but one slow step at a time. EAX: SHA512, SM3,
 * SM4, RAO-INT, CMPccXADD, AMX-FP16, AVX-IFMA, MOVRS. EDX: AVX-VNNI-INT8, AVX-NE-CONVERT,
 * AMX-COMPLEX, AVX-VNNI-INT16, AVX10, APX.
 */
#define UNDECODED_7_1_EAX (BIT(0) | BIT(1) | BIT(2) | BIT(3) | BIT(7) | BIT(21) | BIT(23) | BIT(31))
#define UNDECODED_7_1_EDX (BIT(4) | BIT(5) | BIT(8) | BIT(10) | BIT(19) | BIT(21))
#define SHADOW_STACK_7_0_ECX BIT(7)

static struct answer ask_host(uint32_t leaf, uint32_t subleaf)
{
	struct answer answer;

	__cpuid_count(leaf, subleaf, answer.eax, answer.ebx, answer.ecx, answer.edx);
	return answer;
}

/* glibc asks the same few things again and again, and each costs a virtual machine an exit. */
static struct answer recall_or_ask_host(uint32_t leaf, uint32_t subleaf)
{
	static struct {
		uint32_t leaf, subleaf;
		struct answer answer;
	} known[MAX_RECALLED];
	static uint32_t count;

	if (leaf < 4 || leaf - EXTENDED <= 8)
		subleaf = 0;
	for (uint32_t i = 0; i < count; i++)
		if (known[i].leaf == leaf && known[i].subleaf == subleaf)
			return known[i].answer;

	struct answer answer = ask_host(leaf, subleaf);
	if (count < MAX_RECALLED) {
		known[count].leaf = leaf;
		known[count].subleaf = subleaf;
		known[count++].answer = answer;
	}
	return answer;
}

static struct features features_up_to(uint32_t level)
{
	struct features sum = { 0, 0, 0, 0 };

	for (uint32_t i = 1; i <= level && i <= LEVELS; i++) {
		sum.leaf_1_ecx |= levels[i].leaf_1_ecx;
		sum.leaf_7_ebx |= levels[i].leaf_7_ebx;
		sum.extended_1_ecx |= levels[i].extended_1_ecx;
		sum.state |= levels[i].state;
	}
	return sum;
}

uint32_t soft_host_cpu_level(void)
{
	struct features host = { ask_host(1, 0).ecx,
				 ask_host(0, 0).eax >= 7 ? ask_host(7, 0).ebx : 0,
				 ask_host(EXTENDED + 1, 0).ecx, 0 };
	uint32_t level = 1;

	if (host.leaf_1_ecx & bit_OSXSAVE)
		__asm__("xgetbv" : "=a"(host.state) : "c"(0) : "rdx");
	for (; level < LEVELS; level++) {
		const struct features *next = &levels[level + 1];

		if (next->leaf_1_ecx & ~host.leaf_1_ecx || next->leaf_7_ebx & ~host.leaf_7_ebx ||
		    next->extended_1_ecx & ~host.extended_1_ecx || next->state & ~host.state)
			break;
	}
	return level;
}

/* Leaf 4: 32 KB L1d and L1i, 256 KB L2 and 8 MB L3, all with 64-byte lines. */
static struct answer describe_cache(uint32_t index)
{
	static const struct answer caches[] = { { 0x121, 7u << 22 | 63, 63, 0 },
						{ 0x122, 7u << 22 | 63, 63, 0 },
						{ 0x143, 7u << 22 | 63, 511, 0 },
						{ 0x163, 15u << 22 | 63, 8191, 0 },
						{ 0, 0, 0, 0 } };

	return caches[index < ARRAY_COUNT(caches) ? index : ARRAY_COUNT(caches) - 1];
}

/*
 * One made-up processor for all hosts, since libraries choose code by vendor, model and cache size
 * as well as by feature. It calls itself Intel's because glibc reads no features from a stranger.
 */
static struct answer ask_fixed(uint32_t leaf, uint32_t subleaf, uint32_t level)
{
	struct features features = features_up_to(level);
	struct answer answer = { 0, 0, 0, 0 };

	switch (leaf) {
	case 0:
		return (struct answer){ 0xd, signature_INTEL_ebx, signature_INTEL_ecx,
					signature_INTEL_edx };
	case 1:
		return (struct answer){ 0x506e3, 0x10800, features.leaf_1_ecx, BASE_LEAF_1_EDX };
	case 2: /* "see leaf 4" */
		return (struct answer){ 0xff01, 0, 0, 0 };
	case 4:
		return describe_cache(subleaf);
	case 7:
		answer.ebx = subleaf ? 0 : features.leaf_7_ebx;
		return answer;
	case 0xd: /* xsave really writes the host's state, so the sizes must be the host's */
		return features.state && subleaf != 1 ? ask_host(leaf, subleaf) : answer;
	case EXTENDED:
		return (struct answer){ EXTENDED + 8, 0, 0, 0 };
	case EXTENDED + 1:
		return (struct answer){ 0, 0, features.extended_1_ecx, BASE_EXTENDED_1_EDX };
	case EXTENDED + 8: /* 46 physical and 48 virtual address bits */
		return (struct answer){ 0x302e, 0, 0, 0 };
	default:
		return answer;
	}
}

uint32_t processor_highest_leaf(uint32_t leaf, uint32_t level)
{
	/* CPUID is slow in a virtual machine. */
	static uint32_t of_host[2];
	uint32_t first = leaf & EXTENDED;
	uint32_t *known = &of_host[first != 0];

	if (level)
		return ask_fixed(first, 0, level).eax;
	if (!*known)
		*known = ask_host(first, 0).eax;
	return *known;
}

void processor_identify(struct soft_cpu *cpu, uint32_t level, bool is_starting)
{
	uint32_t leaf = (uint32_t)cpu->gpr[SOFT_RAX];
	uint32_t subleaf = (uint32_t)cpu->gpr[SOFT_RCX];
	struct answer answer = level	     ? ask_fixed(leaf, subleaf, level)
			       : is_starting ? recall_or_ask_host(leaf, subleaf)
					     : ask_host(leaf, subleaf);

	if (leaf == 7 && subleaf == 0)
		answer.ecx &= ~SHADOW_STACK_7_0_ECX;
	if (leaf == 7 && subleaf == 1) {
		answer.eax &= ~UNDECODED_7_1_EAX;
		answer.edx &= ~UNDECODED_7_1_EDX;
	}
	cpu->gpr[SOFT_RAX] = answer.eax;
	cpu->gpr[SOFT_RBX] = answer.ebx;
	cpu->gpr[SOFT_RCX] = answer.ecx;
	cpu->gpr[SOFT_RDX] = answer.edx;
}

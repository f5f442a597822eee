/*
 * CPUID. The model's CPU gives its name and all that describes its PMU. Every feature that stands
 * for instructions or state stays as the translator has it, since the host must run them.
 */
#include "machine.h"

#define BIT(number) (1u << (number))
#define ALL UINT32_MAX
#define EXTENDED 0x80000000u
#define ANY_SUBLEAF UINT32_MAX
#define LEAF_1_EDX_HTT BIT(28)
#define LEAF_AMD_L1_CACHES (EXTENDED + 5)
#define LEAF_AMD_OTHER_CACHES (EXTENDED + 6)

/* The bits of EAX, EBX, ECX and EDX that are the model's. */
static const struct {
	uint32_t leaf, subleaf;
	uint32_t masks[4];
} overlays[] = {
	{ 0, ANY_SUBLEAF, { 0, ALL, ALL, ALL } },
	/* DTES64, DS-CPL, PDCM, x2APIC and the hypervisor; MSR, APIC and DS. */
	{ 1,
	  ANY_SUBLEAF,
	  { ALL, 0, BIT(2) | BIT(4) | BIT(15) | BIT(21) | BIT(31), BIT(5) | BIT(9) | BIT(21) } },
	/* TSX_FORCE_ABORT, hybrid and architectural LBR; then whether leaf 0x23 is valid. */
	{ 7, 0, { 0, 0, 0, BIT(13) | BIT(15) | BIT(19) } },
	{ 7, 1, { BIT(8), 0, 0, 0 } },
	{ 0xa, ANY_SUBLEAF, { ALL, ALL, ALL, ALL } },
	{ 0x1a, ANY_SUBLEAF, { ALL, ALL, ALL, ALL } },
	{ 0x1c, ANY_SUBLEAF, { ALL, ALL, ALL, ALL } },
	{ 0x23, ANY_SUBLEAF, { ALL, ALL, ALL, ALL } },
	{ EXTENDED, ANY_SUBLEAF, { 0, ALL, ALL, ALL } },
	/* IBS, and the core's, the northbridge's and the last-level cache's counters. */
	{ EXTENDED + 1, ANY_SUBLEAF, { ALL, 0, BIT(10) | BIT(23) | BIT(24) | BIT(28), 0 } },
	{ EXTENDED + 2, ANY_SUBLEAF, { ALL, ALL, ALL, ALL } },
	{ EXTENDED + 3, ANY_SUBLEAF, { ALL, ALL, ALL, ALL } },
	{ EXTENDED + 4, ANY_SUBLEAF, { ALL, ALL, ALL, ALL } },
	/* IRPERF. */
	{ EXTENDED + 8, ANY_SUBLEAF, { 0, BIT(1), 0, 0 } },
	{ EXTENDED + 0x22, ANY_SUBLEAF, { ALL, ALL, ALL, ALL } },
};

static void lay_over(uint32_t answer[4], const struct model_cpu *cpu, uint32_t leaf,
		     uint32_t subleaf)
{
	const struct model_leaf own = model_cpu_leaf(cpu, leaf, subleaf);
	const uint32_t words[4] = { own.eax, own.ebx, own.ecx, own.edx };
	uint32_t highest = model_cpu_leaf(cpu, leaf & EXTENDED, 0).eax;
	bool has_leaf = leaf <= highest && (highest & EXTENDED) == (leaf & EXTENDED);

	for (size_t row = 0; row < ARRAY_COUNT(overlays); row++) {
		if (overlays[row].leaf != leaf ||
		    (overlays[row].subleaf != ANY_SUBLEAF && overlays[row].subleaf != subleaf))
			continue;
		for (uint32_t i = 0; i < 4; i++)
			answer[i] = (answer[i] & ~overlays[row].masks[i]) |
				    (has_leaf ? words[i] & overlays[row].masks[i] : 0);
	}
	if (leaf == (leaf & EXTENDED) && has_leaf && highest > answer[0])
		answer[0] = highest;
	/* Leaf 7's EAX is its highest subleaf. */
	if (leaf == 7 && !subleaf && has_leaf && own.eax && !answer[0])
		answer[0] = 1;
}

void processor_disguise(struct soft_thread *thread, uint32_t leaf, uint32_t subleaf,
			uint32_t highest_leaf)
{
	static const uint8_t registers[4] = { SOFT_RAX, SOFT_RBX, SOFT_RCX, SOFT_RDX };
	const struct model_cpu *cpu = &machine_of(thread)->header.setup.cpu;
	bool is_in_range = (leaf & ~EXTENDED) <= UINT16_MAX;
	/* Raising the highest leaf must not expose Intel's repeats of its last one. */
	bool is_new = is_in_range && leaf > highest_leaf;
	uint32_t answer[4];

	for (uint32_t i = 0; i < 4; i++)
		answer[i] = is_new ? 0 : (uint32_t)thread->cpu->gpr[registers[i]];
	lay_over(answer, cpu, leaf, subleaf);
	/* The model's Pentium 4 has one thread. */
	if (leaf == 1 && cpu->pmu == MODEL_PMU_PENTIUM4)
		answer[3] &= ~LEAF_1_EDX_HTT;
	/* libc asks an AMD for its caches here: 32 KB at the first level, 256 KB and 8 MB. */
	if (leaf == LEAF_AMD_L1_CACHES && !answer[2] && cpu->vendor != MODEL_VENDOR_INTEL)
		answer[2] = answer[3] = 0x20080140;
	if (leaf == LEAF_AMD_OTHER_CACHES && !answer[2]) {
		answer[2] = 0x01006140;
		answer[3] = cpu->vendor == MODEL_VENDOR_INTEL ? 0 : 0x00408140;
	}
	for (uint32_t i = 0; i < 4; i++)
		thread->cpu->gpr[registers[i]] = answer[i];
}

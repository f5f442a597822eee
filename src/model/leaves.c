/* A CPU's table of CPUID leaves: which are kept, and how CPUID answers from them. */
#include "model_private.h"

#define HYPERVISOR_BIT 31

static const struct {
	uint32_t leaf, subleaves;
} kept[] = {
	{ 0, 1 },	   { 1, 1 },	      { 7, 2 },		 { 0xa, 1 },
	{ 0x15, 1 },	   { 0x16, 1 },	      { 0x1a, 1 },	 { 0x1c, 1 },
	{ 0x23, 4 },	   { 0x40000000, 1 }, { 0x40000001, 1 }, { 0x40000010, 1 },
	{ 0x80000000, 1 }, { 0x80000001, 1 }, { 0x80000002, 1 }, { 0x80000003, 1 },
	{ 0x80000004, 1 }, { 0x80000007, 1 }, { 0x80000008, 1 }, { 0x80000021, 1 },
	{ 0x80000022, 1 },
};

static uint32_t subleaves_of(uint32_t leaf)
{
	for (size_t i = 0; i < COUNT_OF(kept); i++)
		if (kept[i].leaf == leaf)
			return kept[i].subleaves;
	return 0;
}

bool model_keeps_leaf(uint32_t leaf, uint32_t subleaf)
{
	return subleaf < subleaves_of(leaf);
}

static const struct model_leaf zeros;

static const struct model_leaf *stored(const struct model_cpu *cpu, uint32_t leaf, uint32_t subleaf)
{
	for (uint32_t i = 0; i < cpu->leaf_count; i++)
		if (cpu->leaves[i].leaf == leaf && cpu->leaves[i].subleaf == subleaf)
			return &cpu->leaves[i];
	return &zeros;
}

static bool is_announced(const struct model_cpu *cpu, uint32_t leaf)
{
	uint32_t first = leaf & (LEAF_HYPERVISOR | LEAF_EXTENDED);
	uint32_t last = stored(cpu, first, 0)->eax;

	if (first == LEAF_HYPERVISOR)
		return has_bit(stored(cpu, 1, 0)->ecx, HYPERVISOR_BIT) &&
		       (leaf == first || leaf <= last);
	/* A CPU without extended leaves answers 0x80000000 with some basic leaf's data. */
	return leaf <= last && (first == 0 || last >> 16 == first >> 16);
}

void model_add_leaf(struct model_cpu *cpu, const struct model_leaf *leaf)
{
	bool is_highest = leaf->leaf == stored(cpu, 0, 0)->eax && leaf->subleaf == 0;

	if ((is_highest || model_keeps_leaf(leaf->leaf, leaf->subleaf)) &&
	    stored(cpu, leaf->leaf, leaf->subleaf) == &zeros && cpu->leaf_count < MODEL_MAX_LEAVES)
		model_copy(&cpu->leaves[cpu->leaf_count++], leaf, sizeof(*leaf));
}

const struct model_leaf *model_leaf_or_zeros(const struct model_cpu *cpu, uint32_t leaf,
					     uint32_t subleaf)
{
	if (!is_announced(cpu, leaf))
		return &zeros;
	return stored(cpu, leaf, subleaves_of(leaf) > 1 ? subleaf : 0);
}

static const struct model_leaf *answer(const struct model_cpu *cpu, uint32_t leaf, uint32_t subleaf)
{
	if (cpu->vendor == MODEL_VENDOR_INTEL && !is_announced(cpu, leaf))
		leaf = stored(cpu, 0, 0)->eax;
	return model_leaf_or_zeros(cpu, leaf, subleaf);
}

struct model_leaf model_cpu_leaf(const struct model_cpu *cpu, uint32_t leaf, uint32_t subleaf)
{
	const struct model_leaf *found = answer(cpu, leaf, subleaf);

	return (struct model_leaf){ leaf, subleaf, found->eax, found->ebx, found->ecx, found->edx };
}

void model_cpuid(const struct model *model, uint32_t leaf, uint32_t subleaf, uint32_t registers[4])
{
	const struct model_leaf *found = answer(&model->cpu, leaf, subleaf);

	registers[0] = found->eax;
	registers[1] = found->ebx;
	registers[2] = found->ecx;
	registers[3] = found->edx;
}

static void ask(struct model_cpu *cpu, model_cpuid_function *cpuid, void *context, uint32_t number,
		uint32_t subleaf)
{
	struct model_leaf leaf;

	model_clear(&leaf, sizeof(leaf));
	leaf.leaf = number;
	leaf.subleaf = subleaf;
	cpuid(context, &leaf);
	leaf.leaf = number;
	leaf.subleaf = subleaf;
	model_add_leaf(cpu, &leaf);
}

void model_cpu_from_cpuid(struct model_cpu *cpu, model_cpuid_function *cpuid, void *context)
{
	model_clear(cpu, sizeof(*cpu));
	for (size_t i = 0; i < COUNT_OF(kept); i++) {
		uint32_t leaf = kept[i].leaf;

		if (leaf != LEAF_EXTENDED && !is_announced(cpu, leaf))
			continue;
		for (uint32_t subleaf = 0; subleaf < kept[i].subleaves; subleaf++)
			ask(cpu, cpuid, context, leaf, subleaf);
	}
	ask(cpu, cpuid, context, stored(cpu, 0, 0)->eax, 0);
	model_describe(cpu);
}

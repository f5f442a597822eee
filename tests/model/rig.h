/* One model under test. Addresses and values are the manuals' numbers, not the model's names. */
#ifndef TESTS_MODEL_RIG_H
#define TESTS_MODEL_RIG_H

#include "counting.h"
#include "model/model.h"

#include <string.h>

#define BIT(n) (UINT64_C(1) << (n))

static struct model model;

static inline void start(const char *profile)
{
	struct model_cpu cpu;

	assert_true(model_cpu_from_profile(&cpu, profile));
	model_init(&model, &cpu);
}

/* Flips these bits of a profile's leaves. A leaf that is listed twice is flipped twice. */
struct edit {
	const struct model_cpu *cpu;
	const struct model_leaf *flips;
	size_t count;
};

static inline void answer_edited(void *context, struct model_leaf *leaf)
{
	const struct edit *edit = context;

	*leaf = model_cpu_leaf(edit->cpu, leaf->leaf, leaf->subleaf);
	for (const struct model_leaf *flip = edit->flips; flip < edit->flips + edit->count;
	     flip++) {
		if (flip->leaf == leaf->leaf && flip->subleaf == leaf->subleaf) {
			leaf->eax ^= flip->eax;
			leaf->ebx ^= flip->ebx;
			leaf->ecx ^= flip->ecx;
			leaf->edx ^= flip->edx;
		}
	}
}

static inline void start_edited(const char *profile, const struct model_leaf *flips, size_t count)
{
	struct model_cpu cpu;
	struct edit edit = { &model.cpu, flips, count };

	start(profile);
	model_cpu_from_cpuid(&cpu, answer_edited, &edit);
	model_init(&model, &cpu);
}

/* A profile's features under another family and model. */
static inline void start_as(const char *profile, uint32_t signature)
{
	start(profile);

	struct model_leaf flip = { 1, .eax = model_cpu_leaf(&model.cpu, 1, 0).eax ^ signature };
	start_edited(profile, &flip, 1);
}

#define put(msr, value) assert_int_equal(model_wrmsr(&model, msr, value), MODEL_OK)

static inline uint64_t get(uint32_t msr)
{
	uint64_t value;

	assert_int_equal(model_rdmsr(&model, msr, &value), MODEL_OK);
	return value;
}

#endif

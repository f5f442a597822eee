/* The Pentium 4, where a counter's CCCR picks one of the ESCRs wired to it, which picks the event.
 */
#include "model_private.h"

#define ESCR_USR BIT(2)
#define ESCR_OS BIT(3)
#define ESCR_CODE UINT64_C(0x7ffffe00)
#define CCCR_ENABLE BIT(12)
#define CCCR_ANY_THREAD UINT64_C(0x30000)
#define CCCR_COMPARE BIT(18)
#define CCCR_COMPLEMENT BIT(19)
#define CCCR_THRESHOLD UINT64_C(0xf00000)
#define CCCR_EDGE BIT(24)
#define CCCR_PMI BIT(26)

#define IQ_ESCR0 0x3bau
#define SSU_ESCR0 0x3beu

/* ESCRs come in pairs: the first feeds half of a group's counters, and the second the rest. */
static const struct group {
	uint32_t counters[2];
	uint16_t escrs[8]; /* the first of each pair, by the CCCR's select field */
} groups[] = {
	{ { 0x3, 0xc }, { 0x3b2, 0x3b4, 0x3aa, 0x3b6, 0x3ac, 0x3c8, 0x3a2, 0x3a0 } },
	{ { 0x30, 0xc0 }, { 0x3c0, 0x3c4, 0x3c2 } },
	{ { 0x300, 0xc00 }, { 0x3a6, 0x3a4, 0x3ae, 0x3b0, 0, 0x3a8 } },
	{ { 0x13000, 0x2c000 }, { IQ_ESCR0, 0x3ca, 0x3bc, SSU_ESCR0, 0x3b8, 0x3cc, 0x3e0 } },
};

/* The pair that has the event in a code that the model knows. */
static uint32_t escr_pair_of(uint64_t code)
{
	switch (code >> 25) {
	case 0x02:
	case 0x03:
		return 0x3b8;
	case 0x04:
		return 0x3c2;
	case 0x06:
		return 0x3cc;
	case 0x0c:
		return 0x3a0;
	default:
		return 0x3a2;
	}
}

static const struct group *group_with_pair(uint32_t pair)
{
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		for (size_t select = 0; select < COUNT_OF(groups[i].escrs); select++)
			if (groups[i].escrs[select] == pair)
				return &groups[i];
	return NULL;
}

bool model_escr_exists(const struct model_cpu *cpu, uint32_t msr)
{
	uint32_t pair = msr & ~1u;

	return msr >= FIRST_ESCR && group_with_pair(pair) && msr != SSU_ESCR0 + 1 &&
	       (pair != IQ_ESCR0 || cpu->model <= 2);
}

uint32_t model_pentium4_code_counters(uint64_t code)
{
	const struct group *group = group_with_pair(escr_pair_of(code));

	return group ? group->counters[0] | group->counters[1] : 0;
}

static uint32_t chosen_escr(const struct model_cpu *cpu, uint32_t number, uint32_t select)
{
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		for (uint32_t half = 0; half < 2; half++)
			if (has_bit(groups[i].counters[half], number) &&
			    model_escr_exists(cpu, groups[i].escrs[select] + half))
				return groups[i].escrs[select] + half;
	return 0;
}

void model_pentium4_counter(const struct model *model, uint32_t number,
			    struct model_counter *counter)
{
	const uint64_t every_cycle = CCCR_COMPARE | CCCR_COMPLEMENT | CCCR_THRESHOLD;
	uint64_t cccr = model->stored[SLOT_SELECT + number];
	uint32_t msr = chosen_escr(&model->cpu, number, cccr >> 13 & 0x7);
	uint64_t escr = msr ? model->stored[SLOT_ESCR + (msr - FIRST_ESCR)] : 0;

	counter->control_msr = 0x360 + number;
	counter->count_msr = 0x300 + number;
	counter->escr_msr = msr;
	counter->code = escr & ESCR_CODE;
	counter->event = model_code_event(&model->cpu, counter->code);
	/* The model is thread 0. */
	counter->rings =
		(escr & ESCR_OS ? MODEL_RING_KERNEL : 0) | (escr & ESCR_USR ? RINGS_USER : 0);
	counter->interrupts = cccr & CCCR_PMI;
	/* With no active-thread bit, it counts only while both threads are halted. */
	if (!(cccr & CCCR_ENABLE) || !(cccr & CCCR_ANY_THREAD))
		counter->idle |= MODEL_IDLE_DISABLED;
	/* "At most 15 events" is true of every cycle, whatever the event. */
	if (msr && (cccr & (every_cycle | CCCR_EDGE)) == every_cycle)
		counter->event = MODEL_CYCLES;
	else if (!msr ||
		 (counter->event != MODEL_NO_EVENT && (msr & ~1u) != escr_pair_of(counter->code)))
		counter->idle |= MODEL_IDLE_MISPLACED;
	else if (cccr & CCCR_COMPARE)
		counter->idle |= MODEL_IDLE_UNMODELLED;
}

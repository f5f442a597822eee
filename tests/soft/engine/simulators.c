/* The simulated caches against a plain LRU model, and generated code against the engine's own C. */
#include "counting.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ARENA_BYTES (4u << 20)
#define ACCESSES 20000u
#define MAX_LINES 4096u
#define SIM_EVENTS                                                                                 \
	"sim.l1i-misses,sim.l1d-misses,sim.llc-references,sim.llc-misses,sim.branch-misses"

struct model {
	uint32_t sets, ways, line_bytes;
	uint64_t lines[MAX_LINES]; /* each set from the most recently used */
	int64_t misses;
};

static uint8_t arena[ARENA_BYTES];
static const uint8_t *addresses[ACCESSES];

static void touch(struct model *model, const void *address, uint32_t bytes)
{
	uint64_t last = ((uintptr_t)address + bytes - 1) / model->line_bytes;

	for (uint64_t line = (uintptr_t)address / model->line_bytes; line <= last; line++) {
		uint64_t *set = &model->lines[line % model->sets * model->ways];
		uint32_t way = 0;

		while (way < model->ways - 1 && set[way] != line)
			way++;
		model->misses += set[way] != line;
		memmove(set + 1, set, way * sizeof(*set));
		set[0] = line;
	}
}

static int64_t last_simulated(tare *set, uint32_t event)
{
	uint32_t quality;
	int64_t value;

	assert_int_equal(tare_read(set, TARE_LAST, event, &value, &quality), 0);
	assert_int_equal(quality, TARE_SIMULATED);
	return value;
}

/* The markers are plain calls in the same statement, so the compiler adds no access of its own. */
static void follow_addresses(tare *set)
{
	register const uint8_t **next __asm__("rbx") = addresses;
	register const uint8_t **end __asm__("r12") = addresses + ACCESSES;

	__asm__ volatile("lea -128(%%rsp), %%rsp\n"
			 "call tare_begin@PLT\n"
			 "1: mov (%0), %%rax\n"
			 "mov (%%rax), %%rcx\n"
			 "mov 12(%%rax), %%ecx\n"
			 "mov -20(%%rax), %%cx\n"
			 "mov $5, %%ecx\n"
			 "mov 64(%%rax, %%rcx, 8), %%rcx\n"
			 "add $8, %0\n"
			 "cmp %2, %0\n"
			 "jne 1b\n"
			 "call tare_end@PLT\n"
			 "lea 128(%%rsp), %%rsp"
			 : "+r"(next), "+D"(set)
			 : "r"(end)
			 : "rax", "rcx", "memory", "cc");
}

static void data_misses_equal_a_plain_model(void **state)
{
	static const uint32_t geometries[][3] = {
		{ 64, 8, 64 }, { 64, 12, 64 }, { 128, 1, 32 }, { 2, 64, 16 }, { 16, 3, 128 }
	};
	static struct model model;
	uint64_t seed = 1;
	char options[80];

	(void)state;
	for (size_t g = 0; g < COUNT_OF(geometries); g++) {
		model = (struct model){ .sets = geometries[g][0],
					.ways = geometries[g][1],
					.line_bytes = geometries[g][2] };
		/* Addresses a multiple of 256 KB apart contend for a set in any geometry. */
		for (uint32_t i = 0; i < ACCESSES; i++) {
			addresses[i] = arena + 64 +
				       ((size_t)random_below(&seed, 1 + i % 14) << 18) +
				       random_below(&seed, i % 3 ? 600 : 6000);
			touch(&model, (const void *)&addresses[i], 8);
			touch(&model, addresses[i], 8);
			touch(&model, addresses[i] + 12, 4);
			touch(&model, addresses[i] - 20, 2);
			touch(&model, addresses[i] + 104, 8);
		}
		snprintf(options, sizeof(options), SOFT ",sim-l1d=%u:%u:%u",
			 model.sets * model.ways * model.line_bytes, model.ways, model.line_bytes);

		tare *set = open_set("sim.l1d-misses", options);
		for (int run = 0; run < 2; run++) {
			follow_addresses(set);
			assert_int_equal(last_simulated(set, 0), model.misses);
		}
		tare_close(set);
	}
}

static int compare_bytes(const void *a, const void *b)
{
	return *(const uint8_t *)a - *(const uint8_t *)b;
}

static __attribute__((noinline)) void sort_and_format(tare *set)
{
	uint64_t seed = 2;

	for (uint32_t i = 0; i < 1000; i++)
		arena[i] = (uint8_t)random_below(&seed, 256);
	tare_begin(set);
	qsort(arena, 1000, 1, compare_bytes);
	snprintf((char *)arena + 4096, 100, "%g %s", 0.1 * arena[500], "text");
	tare_end();
}

/* The first pass through an exit is simulated in C, and later ones by generated code. */
static void a_cold_and_a_warm_translator_agree(void **state)
{
	tare *set = open_set(SIM_EVENTS, SOFT);
	int64_t cold[5];

	(void)state;
	/* Natively first, so that libc has set itself up. */
	sort_and_format(NULL);
	sort_and_format(set);
	for (uint32_t event = 0; event < COUNT_OF(cold); event++)
		cold[event] = last_simulated(set, event);
	sort_and_format(set);
	for (uint32_t event = 0; event < COUNT_OF(cold); event++) {
		assert_true(cold[event] > 0);
		assert_int_equal(last_simulated(set, event), cold[event]);
	}
	tare_close(set);
}

static void a_warm_start_keeps_what_was_loaded(void **state)
{
	tare *set = open_set("sim.llc-misses", SOFT ",sim-start=warm");

	(void)state;
	for (int run = 0; run < 3; run++)
		sort_and_format(set);
	assert_int_equal(last_simulated(set, 0), 0);
	tare_close(set);
}

static void an_empty_region_has_no_misses(void **state)
{
	tare *set = open_set(SIM_EVENTS, SOFT);

	(void)state;
	for (int run = 0; run < 2; run++) {
		tare_begin(set);
		tare_end();
		for (uint32_t event = 0; event < tare_event_count(set); event++)
			assert_int_equal(last_simulated(set, event), 0);
	}
	tare_close(set);
}

static void a_nested_region_cannot_change_the_geometry(void **state)
{
	tare *outer = open_set("sim.l1d-misses", SOFT);
	tare *inner = open_set("sim.l1d-misses", SOFT ",sim-l1d=16K:4:64");

	(void)state;
	tare_begin(outer);
	tare_begin(inner);
	tare_end();
	tare_end();
	assert_invalid(inner, 0, "same geometry");
	assert_in_range(last_simulated(outer, 0), 0, 1);
	tare_close(inner);
	tare_close(outer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(data_misses_equal_a_plain_model),
		cmocka_unit_test(a_cold_and_a_warm_translator_agree),
		cmocka_unit_test(a_warm_start_keeps_what_was_loaded),
		cmocka_unit_test(an_empty_region_has_no_misses),
		cmocka_unit_test(a_nested_region_cannot_change_the_geometry),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

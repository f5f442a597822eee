/* The markers keep every register, even on first use, when they open sets and call libc. */
#include "counting.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* As cross_markers.S lays it out. */
struct registers {
	tare *rdi;
	const char *r11;
	uint64_t general[13];
	uint64_t unused;
	uint8_t vectors[32][64];
	uint16_t masks[8];
};

struct registers registers_before, registers_inside, registers_after;

void cross_markers_xmm(void);
void cross_markers_ymm(void);
void cross_markers_zmm(void);

struct width {
	void (*cross)(void);
	uint32_t vectors;
	uint32_t vector_bytes;
	uint32_t masks;
};

static void fill_registers(const struct width *width, tare *set)
{
	uint64_t seed = 1;

	registers_before = (struct registers){ .rdi = set, .r11 = "named" };
	for (size_t i = 0; i < COUNT_OF(registers_before.general); i++)
		registers_before.general[i] = random_next(&seed);
	for (uint32_t i = 0; i < width->vectors; i++)
		for (uint32_t byte = 0; byte < width->vector_bytes; byte++)
			registers_before.vectors[i][byte] = (uint8_t)random_below(&seed, 256);
	for (uint32_t i = 0; i < width->masks; i++)
		registers_before.masks[i] = (uint16_t)random_below(&seed, 65536);
}

static void *cross_twice(void *argument)
{
	const struct width *width = argument;

	for (uint32_t i = 0; i < 2; i++) {
		width->cross();
		if (memcmp(&registers_before, &registers_inside, sizeof(struct registers)) != 0 ||
		    memcmp(&registers_before, &registers_after, sizeof(struct registers)) != 0)
			return NULL;
	}
	return argument;
}

/* In a new process and a new thread, so that nothing has been set up yet. */
static bool keeps_registers(struct width *width, const char *events, const char *options)
{
	pthread_t thread;
	uint64_t calls = 0;
	void *success;
	tare *set;

	setenv("TARE_EVENTS", events, 1);
	setenv("TARE_OPTIONS", options, 1);
	if (tare_open(&set, NULL, NULL))
		return false;
	fill_registers(width, set);
	return !pthread_create(&thread, NULL, cross_twice, width) &&
	       !pthread_join(thread, &success) && success && !tare_calls(set, TARE_ALL, &calls) &&
	       calls == 2;
}

static void assert_keeps_registers(struct width width)
{
	static const char *const sets[][2] = { { EXACT_EVENTS, SOFT },
					       { EXACT_EVENTS, SOFT ",force-far" },
					       { "time,tsc", "" } };

	for (size_t i = 0; i < COUNT_OF(sets); i++) {
		pid_t child = fork();

		if (!child)
			_exit(!keeps_registers(&width, sets[i][0], sets[i][1]));
		assert_int_equal(wait_for(child), 0);
	}
}

static void general_and_sse_registers_are_kept(void **state)
{
	(void)state;
	assert_keeps_registers((struct width){ cross_markers_xmm, 16, 16, 0 });
}

static void avx_registers_are_kept(void **state)
{
	(void)state;
	if (!__builtin_cpu_supports("avx"))
		SKIP_BECAUSE("this CPU has no AVX");
	assert_keeps_registers((struct width){ cross_markers_ymm, 16, 32, 0 });
}

static void avx512_registers_are_kept(void **state)
{
	(void)state;
	if (!__builtin_cpu_supports("avx512f"))
		SKIP_BECAUSE("this CPU has no AVX-512");
	assert_keeps_registers((struct width){ cross_markers_zmm, 32, 64, 8 });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(general_and_sse_registers_are_kept),
		cmocka_unit_test(avx_registers_are_kept),
		cmocka_unit_test(avx512_registers_are_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Regions around library code equal the single-stepping oracle. */
#include "oracle.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

extern int unwound_frames, caught_exceptions;
void throw_and_catch(void);

static void assert_region_counts(tare *set, void (*function)(void), const int64_t expected[])
{
	run_in_region(function, set);
	for (uint32_t event = 0; event < LOADS; event++)
		assert_int_equal(last_exact(set, event), expected[event]);
}

static void assert_equals_oracle(void (*function)(void))
{
	static const char *const options[] = { SOFT, SOFT ",code-cache=64K", SOFT ",force-far" };
	int64_t expected[EXACT_EVENT_COUNT];

	for (size_t i = 0; i < COUNT_OF(options); i++) {
		tare *set = open_set(EXACT_EVENTS, options[i]);

		/* A first marker calls malloc, and first runs bind symbols and fill its caches. */
		count_loop(set, 1);
		for (uint32_t run = 0; run < 10; run++)
			run_natively(function);
		oracle_count(&(struct subject){ .function = function }, expected);
		assert_region_counts(set, function, expected);
		storm_start(0);
		do
			assert_region_counts(set, function, expected);
		while (storm_signals < 200);
		storm_stop();
		tare_close(set);
	}
}

static z_stream stream;
static Bytef plain[1000], packed[2000];

static void deflate_text(void)
{
	deflateReset(&stream);
	stream.next_in = plain;
	stream.avail_in = sizeof(plain);
	stream.next_out = packed;
	stream.avail_out = sizeof(packed);
	deflate(&stream, Z_FINISH);
}

static void zlib_equals_the_oracle(void **state)
{
	Bytef unpacked[sizeof(plain)];
	uLongf length = sizeof(unpacked);
	uint64_t seed = 1;

	(void)state;
	for (size_t i = 0; i < sizeof(plain); i++)
		plain[i] = (Bytef) "tare weight "[random_below(&seed, 4) ? i % 12 : i % 7];
	/* Small tables, since clearing them with a rep takes a step for each byte. */
	assert_int_equal(deflateInit2(&stream, 6, Z_DEFLATED, 10, 3, Z_DEFAULT_STRATEGY), Z_OK);
	assert_equals_oracle(deflate_text);
	assert_int_equal(uncompress(unpacked, &length, packed, stream.total_out), Z_OK);
	assert_memory_equal(unpacked, plain, sizeof(plain));
	deflateEnd(&stream);
}

static int numbers[200];

static int compare_numbers(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static void sort_numbers(void)
{
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		numbers[i] = (int)(i * 77 % COUNT_OF(numbers));
	qsort(numbers, COUNT_OF(numbers), sizeof(*numbers), compare_numbers);
}

static void qsort_equals_the_oracle(void **state)
{
	(void)state;
	assert_equals_oracle(sort_numbers);
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		assert_int_equal(numbers[i], i);
}

static char text[64];

static void format_text(void)
{
	snprintf(text, sizeof(text), "%d %-6s|%.3f %#x %Lg", -42, "tare", 3.14159, 255, 1e100L);
}

static void snprintf_equals_the_oracle(void **state)
{
	(void)state;
	assert_equals_oracle(format_text);
	assert_string_equal(text, "-42 tare  |3.142 0xff 1e+100");
}

static void throw_equals_the_oracle(void **state)
{
	(void)state;
	assert_equals_oracle(throw_and_catch);
	assert_int_equal(unwound_frames, 3);
	assert_true(caught_exceptions > 10);
}

static void allocate_and_free(void)
{
	void *volatile block = malloc(100);

	free(block);
}

static void malloc_equals_the_oracle(void **state)
{
	(void)state;
	assert_equals_oracle(allocate_and_free);
}

static jmp_buf landing;

static __attribute__((noinline)) void jump_back(void)
{
	_longjmp(landing, 1);
}

static void set_and_jump(void)
{
	if (!_setjmp(landing))
		jump_back();
}

static void longjmp_equals_the_oracle(void **state)
{
	(void)state;
	assert_equals_oracle(set_and_jump);
}

static const int32_t addends[16] = { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16 };
static int32_t sums[16];

/* One load and one store, besides those of the call and the return. */
static void add_with_avx512(void)
{
	__asm__ volatile("kxnorw %%k1, %%k1, %%k1\n"
			 "vmovdqu32 %1, %%zmm17\n"
			 "vpaddd %%zmm17, %%zmm17, %%zmm30%{%%k1%}\n"
			 "vmovdqu32 %%zmm30, %0"
			 : "=m"(sums)
			 : "m"(addends));
}

static void avx512_equals_the_oracle(void **state)
{
	if (!__builtin_cpu_supports("avx512f"))
		SKIP_BECAUSE("this CPU has no AVX-512");
	assert_equals_oracle(add_with_avx512);
	memset(sums, 0, sizeof(sums));
	run_in_region(add_with_avx512, *state);
	assert_int_equal(last_exact(*state, LOADS), 2);
	assert_int_equal(last_exact(*state, STORES), 2);
	for (size_t i = 0; i < COUNT_OF(sums); i++)
		assert_int_equal(sums[i], 2 * addends[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(zlib_equals_the_oracle),
		cmocka_unit_test(qsort_equals_the_oracle),
		cmocka_unit_test(snprintf_equals_the_oracle),
		cmocka_unit_test(throw_equals_the_oracle),
		cmocka_unit_test(malloc_equals_the_oracle),
		cmocka_unit_test(longjmp_equals_the_oracle),
		TEST_WITH_SET(avx512_equals_the_oracle),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

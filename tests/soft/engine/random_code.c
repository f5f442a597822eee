/* Random code counts as the oracle says, and ends in the state that it does natively. */
#include "generator.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <tare_profile.h>

struct arena {
	uint8_t code[CODE_BYTES];
	struct machine machine;
};

struct trial {
	const char *options;
	bool has_storm;
	bool is_watched; /* it is recorded, and calls back */
};

#define CALLBACK_PERIOD 13
#define PROGRAMS 16

static uint64_t next_seed;
static struct program program;

/* Every program goes to the same address, so a stale translation would show. */
static struct arena *arena;
static struct machine expected_machine;
static int64_t expected_counts[EXACT_EVENT_COUNT];

static void place_in_writable_memory(void)
{
	assert_ptr_equal(mmap(arena, CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
			 arena);
	memcpy(arena->code, program.code, program.length);
}

/* The file is in the build folder, since /tmp may forbid running code. */
static void place_in_read_only_file(void)
{
	char path[] = "random-code-XXXXXX";
	FILE *file = fdopen(mkstemp(path), "w");

	assert_non_null(file);
	assert_int_equal(fwrite(program.code, CODE_BYTES, 1, file), 1);
	assert_int_equal(fflush(file), 0);
	assert_ptr_equal(mmap(arena, CODE_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED,
			      fileno(file), 0),
			 arena);
	fclose(file);
	remove(path);
}

static void (*restart(void))(void)
{
	arena->machine = program.start;
	return (void (*)(void))(uintptr_t)arena->code;
}

static void find_expectations(void)
{
	place_in_writable_memory();
	run_natively(restart());
	expected_machine = arena->machine;
	oracle_count(&(struct subject){ restart(), program.accesses }, expected_counts);
	assert_memory_equal(&arena->machine, &expected_machine, sizeof(expected_machine));
}

static void check_run(tare *set, uint32_t events)
{
	uint32_t position = 0;

	run_in_region(restart(), set);
	if (memcmp(&arena->machine, &expected_machine, sizeof(expected_machine)) != 0)
		print_error("seed %ju\n", (uintmax_t)next_seed);
	assert_memory_equal(&arena->machine, &expected_machine, sizeof(expected_machine));
	for (uint32_t event = 0; event < EXACT_EVENT_COUNT; event++) {
		if (!(events >> event & 1))
			continue;
		if (last_exact(set, position) != expected_counts[event])
			print_error("seed %ju, %s\n", (uintmax_t)next_seed,
				    tare_event_name(set, position));
		assert_int_equal(last_exact(set, position++), expected_counts[event]);
	}
}

static void count_callback(void *calls, uint64_t address, uint64_t count)
{
	(void)address, (void)count;
	++*(int64_t *)calls;
}

static void check_runs(const struct trial *trial, tare *set, uint32_t events)
{
	int64_t callbacks = 0;

	if (trial->is_watched) {
		assert_int_equal(tare_record(set, "/dev/null", next_seed % 2 ? "call-paths" : NULL),
				 0);
		assert_int_equal(tare_every(set, 0, CALLBACK_PERIOD, count_callback, &callbacks),
				 0);
	}
	if (trial->has_storm)
		storm_start(SA_ONSTACK);
	for (uint32_t run = 0; run < 3 || (trial->has_storm && storm_signals < 100); run++)
		check_run(set, events);
	storm_stop();
	if (!trial->is_watched)
		return;
	assert_int_equal(tare_finish_recording(), 0);
	assert_int_equal(callbacks, read_exact(set, TARE_THREAD, 0) / CALLBACK_PERIOD);
}

/* `events` has a bit for each exact event, since the choice changes the translation. */
static void check_program(const struct trial *trial, uint32_t events)
{
	static const char *const names[] = { "instructions",   "branches",
					     "taken-branches", "conditional-branches",
					     "calls",	       "loads",
					     "stores" };
	static void (*const placings[])(void) = { place_in_writable_memory,
						  place_in_read_only_file };
	char list[sizeof(EXACT_EVENTS) + 1];
	size_t length = 0;

	for (uint32_t event = 0; event < EXACT_EVENT_COUNT; event++)
		if (events >> event & 1)
			length += (size_t)snprintf(list + length, sizeof(list) - length, "%s,",
						   names[event]);
	for (size_t i = 0; i < COUNT_OF(placings); i++) {
		tare *set = open_set(list, trial->options);

		placings[i]();
		check_runs(trial, set, events);
		tare_close(set);
	}
}

static void check_programs(const struct trial *trial)
{
	const uint32_t all_events = (1u << EXACT_EVENT_COUNT) - 1;

	for (uint64_t i = 0; i < PROGRAMS; i++, next_seed++) {
		uint64_t seed = next_seed;

		/* The long ones overflow the smallest code cache. */
		generate_program(&program, next_seed, next_seed % 8 ? 200 : 2500);
		find_expectations();
		check_program(trial, all_events);
		check_program(trial, 1 + random_below(&seed, all_events));
	}
}

static void equals_the_oracle(void **state)
{
	(void)state;
	check_programs(&(struct trial){ .options = SOFT });
}

static void equals_the_oracle_with_a_tiny_code_cache(void **state)
{
	(void)state;
	check_programs(&(struct trial){ .options = SOFT ",code-cache=64K" });
}

static void equals_the_oracle_with_far_addressing(void **state)
{
	(void)state;
	check_programs(&(struct trial){ .options = SOFT ",force-far" });
}

static void equals_the_oracle_in_a_storm_of_signals(void **state)
{
	(void)state;
	check_programs(&(struct trial){ SOFT, .has_storm = true });
}

static void equals_the_oracle_while_recorded_and_calling_back(void **state)
{
	(void)state;
	check_programs(&(struct trial){ SOFT ",code-cache=128K", .is_watched = true });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equals_the_oracle),
		cmocka_unit_test(equals_the_oracle_with_a_tiny_code_cache),
		cmocka_unit_test(equals_the_oracle_with_far_addressing),
		cmocka_unit_test(equals_the_oracle_in_a_storm_of_signals),
		cmocka_unit_test(equals_the_oracle_while_recorded_and_calling_back),
	};

	next_seed = first_seed();
	arena = mmap(NULL, sizeof(*arena), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		     0);
	return arena == MAP_FAILED || cmocka_run_group_tests(tests, NULL, NULL);
}

/* The parsers accept seeded random and mutated input or refuse it with a message, and no more. */
#include "counting.h"

/* The library has a `fail` of its own. */
#undef fail
#include "base/error.h"
#include "count/ledger/sum.h"
#include "count/options.h"
#include "results/write/write.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEXT_BYTES 1024u

/* Pieces joined at random, then damaged. On the heap and of its exact size, so overruns show. */
static char *random_text(const char *const pieces[], size_t count)
{
	char text[TEXT_BYTES] = "";
	size_t length = 0;

	for (uint32_t words = pick(4) ? pick(5) : pick(30); words; words--)
		length += (size_t)snprintf(text + length, sizeof(text) - length, "%s%s",
					   pieces[pick(count)], pick(5) ? "," : "");
	for (uint32_t changes = pick(2) ? pick(4) : 0; changes && length; changes--) {
		size_t start = pick(length);

		memset(text + start, (int)pick(256), pick(8) ? 1 : pick(length - start));
	}
	return strdup(text);
}

static void assert_refused_with_a_message(int error)
{
	assert_in_range(-error, -TARE_EINVAL, -TARE_ERANGE);
	assert_true(strlen(tare_last_error()) > 0);
}

static void event_lists(void **state)
{
	static const char *const presets[PRESETS] = { "instructions,calls", "branches", "loads" };
	static const char *const pieces[] = { "instructions",
					      "cycles:u",
					      "branches:uk",
					      "cs",
					      "time",
					      "sim.llc-misses",
					      "r412e",
					      "r0xffffffffffffffff",
					      "@basic",
					      "@cache",
					      ":k",
					      ":",
					      "::",
					      " ",
					      "r",
					      "@" };
	uint32_t accepted = 0;

	(void)state;
	for (uint32_t round = 0; round < 5000; round++) {
		char *text = random_text(pieces, COUNT_OF(pieces));
		struct event_list list;

		error_set("%s", "");
		int error = events_parse(&list, text, presets);
		free(text);
		if (error) {
			assert_refused_with_a_message(error);
			continue;
		}
		accepted++;
		assert_in_range(list.count, 1, TARE_MAX_EVENTS);
		for (uint32_t i = 0; i < list.count; i++)
			assert_in_range(strlen(list.events[i].name), 1, EVENT_NAME_BYTES - 1);
	}
	assert_in_range(accepted, 100, 4900);
}

static void option_lists(void **state)
{
	static const char *const pieces[] = { "backend=soft",
					      "backend=auto",
					      "pin",
					      "pin=3",
					      "pin=9999999999G",
					      "rdpmc=off",
					      "force-far",
					      "code-cache=64K",
					      "code-cache=512M",
					      "code-cache=",
					      "=",
					      "18446744073709551616",
					      "-1",
					      " " };
	uint32_t accepted = 0;

	(void)state;
	for (uint32_t round = 0; round < 30000; round++) {
		char *text = random_text(pieces, COUNT_OF(pieces));
		struct options options;

		error_set("%s", "");
		int error = options_parse(&options, text);
		free(text);
		if (error) {
			assert_refused_with_a_message(error);
			continue;
		}
		accepted++;
		assert_in_range(options.pin_cpu - PIN_HERE, 0, 65535 - PIN_HERE);
		if (options.code_cache_bytes)
			assert_in_range(options.code_cache_bytes, 64u << 10, 512u << 20);
	}
	assert_in_range(accepted, 1000, 29000);
}

static void *append_record(struct chunk *chunk, enum record_kind kind, size_t bytes)
{
	struct record *record = (void *)((char *)chunk + chunk->used_bytes);

	*record = (struct record){ (uint32_t)bytes, kind };
	chunk->used_bytes += (uint32_t)bytes;
	return record;
}

/* Two tallies of one region, each with three calls of 5 branches, all taken. */
static struct chunk *make_chunk(void)
{
	static const char *const names[] = { "branches", "taken-branches" };
	struct chunk *chunk = calloc(1, LEDGER_CHUNK_BYTES);

	*chunk = (struct chunk){ .magic = LEDGER_MAGIC,
				 .version = LEDGER_VERSION,
				 .used_bytes = sizeof(*chunk) };
	for (uint32_t number = 0; number < 2; number++) {
		struct tally *tally = append_record(chunk, RECORD_TALLY,
						    sizeof(*tally) + 2 * sizeof(*tally->events));

		tally->number = number;
		tally->calls = 3;
		tally->event_count = 2;
		snprintf(tally->name, sizeof(tally->name), "region");
		snprintf(tally->backend, sizeof(tally->backend), "soft");
		for (uint16_t event = 0; event < 2; event++) {
			struct octave *octave =
				append_record(chunk, RECORD_OCTAVE, sizeof(*octave));

			snprintf(tally->events[event].name, EVENT_NAME_BYTES, "%s", names[event]);
			tally->events[event].total = 15;
			octave->tally_number = number;
			octave->event = event;
			octave->buckets[5] = (struct bucket){ 3, 5, 5 };
		}
	}
	return chunk;
}

static void damage(uint32_t *words, size_t count)
{
	static const uint32_t edges[] = { 0, 1, 2, 8, 25, INT32_MAX, 1u << 31, UINT32_MAX };
	size_t place = pick(count);

	/* Most of a chunk is empty buckets, so aim near something that is not. */
	for (bool aims = pick(4); aims && !words[place];)
		place = pick(count);
	place = (place + pick(4)) % count;
	words[place] = pick(3) ? edges[pick(COUNT_OF(edges))] : pick(UINT32_MAX);
}

static void assert_writes_every_format(struct ledger_sum *sum)
{
	struct result result = EMPTY_RESULT;
	struct text text = { 0 };

	assert_int_equal(ledger_sum_finish(sum, &result), 0);
	result_write(&(struct result_writer){ .format = &result_as_json, .text = &text }, &result);

	/* As reals, since a damaged count of calls may pass what jansson takes for an integer. */
	json_t *json = json_loads(text.data, JSON_DECODE_INT_AS_REAL, NULL);
	assert_non_null(json);
	json_decref(json);
	result_write(&(struct result_writer){ .format = &result_as_text, .text = &text }, &result);
	result_write(&(struct result_writer){ .format = &result_as_csv, .text = &text }, &result);
	assert_false(text.has_failed);
	text_free(&text);
	result_free(&result);
}

static void ledger_chunks(void **state)
{
	struct chunk *whole = make_chunk();
	struct ledger_sum sum = { 0 };

	(void)state;
	assert_int_equal(ledger_sum_add_chunk(&sum, whole, whole->used_bytes, NULL), 0);
	assert_int_equal(sum.regions->calls, 6);
	assert_int_equal(sum.regions->events[1].total, 30);
	ledger_sum_free(&sum);
	for (uint32_t round = 0; round < 10000; round++) {
		size_t bytes = pick(8) ? whole->used_bytes : 4 + pick(whole->used_bytes - 4);
		struct chunk *chunk = memcpy(malloc(bytes), whole, bytes);

		if (bytes >= sizeof(*chunk) && pick(2))
			chunk->used_bytes = (uint32_t)bytes;
		for (uint32_t changes = bytes > 100 ? 1 + pick(6) : 0; changes; changes--)
			damage((uint32_t *)chunk, bytes / sizeof(uint32_t));
		error_set("%s", "");

		int error = ledger_sum_add_chunk(&sum, chunk, bytes, pick(8) ? NULL : "region");
		free(chunk);
		if (error)
			assert_refused_with_a_message(error);
		assert_writes_every_format(&sum);
	}
	free(whole);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(event_lists),
		cmocka_unit_test(option_lists),
		cmocka_unit_test(ledger_chunks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What is written is read back. Traces are checked against a plain list of their branches. */
#include "examples.h"

#include <stdlib.h>
#include <string.h>

#define THREADS 3u
#define ROUTES 300u
#define LONGEST_ROUTE 5u
#define MOST_BRANCHES 400000u

static void every_kind_of_item_comes_back(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 40; seed++) {
		struct text written = { 0 }, read = { 0 };
		const char *path = example_path();

		example_write(path, seed, seed == 1 ? 9000 : 30, &written);
		assert_int_equal(example_read(path, &read), 1);
		assert_true(!strcmp(written.data, read.data));
		text_free(&written);
		text_free(&read);
	}
}

/* What each thread really did, and what came out of the file. */
static struct history {
	size_t count;
	uint64_t overwritten;
	bool is_open;
	struct recording_branch branches[MOST_BRANCHES];
} truth[THREADS + 1], found[THREADS + 1];

static struct route_model {
	struct recording_route route;
	struct recording_branch branches[LONGEST_ROUTE];
} models[ROUTES];

static void define_route(struct recording_writer *writer, uint64_t *seed, uint32_t id)
{
	struct route_model *model = &models[id];
	uint32_t count = random_below(seed, LONGEST_ROUTE + 1);

	model->route = (struct recording_route){ 1, id, random_next(seed), count, model->branches };
	for (uint32_t i = 0; i < count; i++)
		model->branches[i] = (struct recording_branch){
			random_next(seed) >> 8, random_next(seed) >> 8, BRANCH_JUMP,
			i == count - 1 && random_below(seed, 2) ? BRANCH_TO_NEXT_ROUTE : 0, 0
		};
	assert_int_equal(recording_write(writer, &(struct recording_item){ ITEM_ROUTE,
									   .route = model->route }),
			 0);
}

static void remember(struct history *history, uint64_t entry,
		     const struct recording_branch *branches, size_t count)
{
	if (history->is_open)
		history->branches[history->count - 1].to = entry;
	history->is_open = count && branches[count - 1].flags;
	for (size_t i = 0; i < count; i++)
		history->branches[history->count++] = branches[i];
}

static void write_stretch(struct recording_writer *writer, uint64_t *seed)
{
	static uint32_t ids[5000];
	const struct recording_origin origin = { 0, random_below(seed, THREADS) + 1, 0 };
	const struct recording_branch single = { random_next(seed) >> 8, 7, BRANCH_SIGNAL, 0, 0 };
	struct recording_item item = { ITEM_BRANCHES, .branches = { origin, 1, &single } };
	size_t count = random_below(seed, random_below(seed, 4) ? 8 : COUNT_OF(ids));

	for (size_t i = 0; i < count; i++) {
		const struct recording_route *route =
			&models[ids[i] = random_below(seed, ROUTES)].route;

		remember(&truth[origin.thread], route->entry, route->branches, route->count);
	}
	if (count)
		item = (struct recording_item){ ITEM_STEPS, .steps = { origin, 1, count, ids } };
	else
		remember(&truth[origin.thread], 0, &single, 1);
	assert_int_equal(recording_write(writer, &item), 0);
}

static void read_trace(const char *path)
{
	struct recording_reader *reader;
	struct recording_item item;
	int result;

	assert_int_equal(recording_open(&reader, path, path), 0);
	while ((result = recording_next(reader, &item)) > 0) {
		if (item.kind == ITEM_BRANCHES)
			remember(&found[item.branches.origin.thread], 0, item.branches.branches,
				 item.branches.count);
		if (item.kind == ITEM_LOSS)
			found[item.loss.thread].overwritten += item.loss.count;
	}
	assert_int_equal(result, 0);
	assert_null(recording_shortfall(reader));
	recording_release(reader);
}

static bool wants_a_few(void *context, const struct recording_origin *origin, uint64_t address)
{
	(void)context, (void)origin;
	return address % 15 == 1;
}

static void compare_thread(uint32_t thread, uint64_t last, bool is_filtered)
{
	struct history *expected = &truth[thread];
	size_t count = 0;

	remember(expected, 0, NULL, 0);
	for (size_t i = 0; i < expected->count; i++)
		if (!is_filtered || expected->branches[i].from % 15 == 1 ||
		    expected->branches[i].to % 15 == 1)
			expected->branches[count++] = expected->branches[i];

	size_t dropped = last && count > last ? count - last : 0;
	assert_int_equal(found[thread].overwritten, dropped);
	assert_int_equal(found[thread].count, count - dropped);
	for (size_t i = dropped; i < count; i++) {
		const struct recording_branch *branch = &found[thread].branches[i - dropped];

		assert_int_equal(branch->from, expected->branches[i].from);
		assert_int_equal(branch->to, expected->branches[i].to);
		assert_int_equal(branch->kind, expected->branches[i].kind);
	}
}

static void check_trace(uint64_t seed, uint64_t last, bool is_filtered)
{
	const char *path = example_path();
	struct recording_writer *writer = example_begin(path, last, THREADS);

	for (uint32_t thread = 1; thread <= THREADS; thread++) {
		truth[thread].count = found[thread].count = found[thread].overwritten = 0;
		truth[thread].is_open = false;
	}
	if (is_filtered)
		recording_set_filter(writer, &(struct recording_filter){ .wants = wants_a_few });
	for (uint32_t id = 0; id < ROUTES; id++)
		define_route(writer, &seed, id);
	for (uint32_t stretch = 0; stretch < 30; stretch++) {
		write_stretch(writer, &seed);
		define_route(writer, &seed, random_below(&seed, ROUTES));
	}
	example_end(writer);
	read_trace(path);
	for (uint32_t thread = 1; thread <= THREADS; thread++)
		compare_thread(thread, last, is_filtered);
}

static void traces_come_back_whole_filtered_or_as_tails(void **state)
{
	static const uint64_t lasts[] = { 0, 1, 2, 7, 1000, RECORDING_MAX_LAST };

	(void)state;
	for (uint64_t seed = 0; seed < 6 * COUNT_OF(lasts); seed++)
		check_trace(seed, lasts[seed % COUNT_OF(lasts)], seed / COUNT_OF(lasts) % 2);
}

static void more_distinct_branches_than_the_writer_remembers(void **state)
{
	const char *path = example_path();
	struct recording_writer *writer = example_begin(path, 0, 1);
	struct recording_item item = { ITEM_BRANCHES,
				       .branches = { { 0, 1, 0 }, 200000, truth[1].branches } };

	(void)state;
	truth[1].count = item.branches.count;
	found[1].count = found[1].overwritten = truth[1].is_open = 0;
	for (uint64_t i = 0; i < item.branches.count; i++)
		truth[1].branches[i] = (struct recording_branch){ .from = i % 70001, .to = i % 2 };
	assert_int_equal(recording_write(writer, &item), 0);
	assert_int_equal(recording_tally(writer)->branches, 200000);
	example_end(writer);
	read_trace(path);
	compare_thread(1, 0, false);
}

static void ids_of_every_length_come_back(void **state)
{
	const char *path = example_path();
	struct recording_writer *writer = example_begin(path, 0, 1);
	uint32_t ids[2 * 24];

	(void)state;
	truth[1].count = found[1].count = found[1].overwritten = truth[1].is_open = 0;
	for (uint32_t i = 0; i < COUNT_OF(ids); i++) {
		const struct recording_branch branch = { .from = i };

		ids[i] = i ? (1u << (i + 1) / 2) - i % 2 : 0;
		remember(&truth[1], 0, &branch, 1);
		recording_write(writer,
				&(struct recording_item){ ITEM_ROUTE,
							  .route = { 1, ids[i], 0, 1, &branch } });
	}
	recording_write(writer,
			&(struct recording_item){
				ITEM_STEPS, .steps = { { 0, 1, 0 }, 1, COUNT_OF(ids), ids } });
	example_end(writer);
	read_trace(path);
	compare_thread(1, 0, false);
}

static void items_that_name_nothing_are_refused_for_good(void **state)
{
	static const uint32_t undefined = 5;
	struct recording_item items[] = {
		{ ITEM_RUN, .run.mode = RECORDING_TRACE },
		{ ITEM_THREAD, .thread.space = 2 },
		{ ITEM_SAMPLE, .sample.origin.thread = 2 },
		{ ITEM_SAMPLE, .sample = { .origin.thread = 1, .path = 1 } },
		{ ITEM_MAPPING, .mapping = { .space = 1, .kind = MAPPING_FILE } },
		{ ITEM_STEPS, .steps = { { 0, 1, 0 }, 1, 1, &undefined } },
		{ ITEM_ROUTE, .route.table = 0 },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(items); i++) {
		struct recording_writer *writer = example_begin(example_path(), 0, 1);

		assert_int_equal(recording_write(writer, &items[i]), TARE_EINVAL);
		assert_int_equal(
			recording_write(writer, &(struct recording_item){ .kind = ITEM_NOTE }),
			TARE_EINVAL);
		assert_int_equal(recording_close(writer), TARE_EINVAL);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_item_comes_back),
		cmocka_unit_test(traces_come_back_whole_filtered_or_as_tails),
		cmocka_unit_test(more_distinct_branches_than_the_writer_remembers),
		cmocka_unit_test(ids_of_every_length_come_back),
		cmocka_unit_test(items_that_name_nothing_are_refused_for_good),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "examples.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define EVENTS 3u
#define MOST_ROWS 10000u
#define ITEMS 40u

const char *example_path(void)
{
	static char path[64];
	static int fd = -1;

	if (fd < 0)
		fd = memfd_create("recording", MFD_CLOEXEC);
	assert_int_equal(ftruncate(fd, 0), 0);
	/* Such a name is written through the descriptor, from where that stands. */
	assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}

static void add_line(struct text *text, const char *label, const uint64_t *numbers, size_t count)
{
	text_add(text, label);
	for (size_t i = 0; i < count; i++)
		text_printf(text, " %" PRIx64, numbers[i]);
	text_add(text, "\n");
}

#define LINE(text, label, ...)                                                                     \
	add_line(text, label, (const uint64_t[]){ __VA_ARGS__ },                                   \
		 COUNT_OF(((const uint64_t[]){ __VA_ARGS__ })))
#define ORIGIN(item) (item).origin.space, (item).origin.thread, (item).origin.stamp

static void describe_run(struct text *text, const struct recording_run *run)
{
	text_printf(text, "%s|%s|%s|%s|%s|", run->backend, run->host, run->cpu, run->directory,
		    run->tare_version);
	LINE(text, "run", run->mode, run->flags, (uint64_t)run->rank, (uint64_t)run->start_unix_ns,
	     run->period, run->last);
	for (uint32_t i = 0; i < run->word_count; i++)
		LINE(text, run->command[i], i);
	for (uint32_t i = 0; i < run->event_count; i++)
		LINE(text, run->event_names[i], run->event_qualities[i]);
}

static void describe_branches(struct text *text, const struct recording_origin *origin,
			      const struct recording_branch *branch, size_t count)
{
	for (; count--; branch++)
		LINE(text, "branch", origin->thread, origin->stamp, branch->from, branch->to,
		     branch->kind, branch->flags, branch->cycles);
}

/* A line for each row, so that it does not matter how the rows are split into items. */
static void describe_rows(struct text *text, const struct recording_item *item, uint32_t events)
{
	bool has_costs = item->kind == ITEM_COSTS || item->kind == ITEM_PATH_COSTS;

	for (size_t i = 0; has_costs && i < item->costs.count; i++) {
		LINE(text, "cost", ORIGIN(item->costs), item->costs.addresses[i],
		     item->kind == ITEM_PATH_COSTS ? item->costs.paths[i] : UINT64_MAX);
		add_line(text, "values", &item->costs.values[i * events], events);
	}
	for (size_t i = 0; item->kind == ITEM_EDGES && i < item->edges.count; i++) {
		const struct recording_edge *edge = &item->edges.edges[i];

		LINE(text, "edge", ORIGIN(item->edges), edge->from, edge->to, edge->executed,
		     edge->taken, edge->kind);
	}
	for (size_t i = 0; item->kind == ITEM_PATHS && i < item->paths.count; i++) {
		const struct recording_path *path = &item->paths.paths[i];

		LINE(text, "path", ORIGIN(item->paths), item->paths.first + i, path->parent,
		     path->kind, path->call_site, path->callee, path->calls);
	}
	for (size_t i = 0; item->kind == ITEM_MARKS && i < item->marks.count; i++) {
		const struct recording_mark *mark = &item->marks.marks[i];

		LINE(text, item->marks.axis, item->marks.thread, item->marks.quality, mark->kind,
		     mark->region, (uint64_t)mark->position);
	}
	if (item->kind == ITEM_BRANCHES)
		describe_branches(text, &item->branches.origin, item->branches.branches,
				  item->branches.count);
}

static void describe_mapping(struct text *text, const struct recording_mapping *mapping)
{
	LINE(text, mapping->path, mapping->space, mapping->kind, mapping->stamp, mapping->start,
	     mapping->end, mapping->file_offset, mapping->file_bytes,
	     (uint64_t)mapping->file_changed_ns);
	for (uint32_t i = 0; i < mapping->build_id_bytes; i++)
		text_printf(text, "%02x", mapping->build_id[i]);
	for (uint32_t i = 0; i < mapping->image_bytes; i++)
		text_printf(text, " %02x", mapping->image[i]);
	text_add(text, "\n");
}

static void describe_sample(struct text *text, const struct recording_sample *sample)
{
	LINE(text, "sample", ORIGIN(*sample), sample->event, sample->flags, sample->address,
	     sample->period, sample->path);
	add_line(text, "chain", sample->chain, sample->chain_count);
	describe_branches(text, &sample->origin, sample->branches, sample->branch_count);
}

static void describe(struct text *text, const struct recording_item *item, uint32_t events)
{
	switch (item->kind) {
	case ITEM_END:
		LINE(text, "end", item->end.has_status, item->end.exit_status, item->end.signal);
		for (uint32_t i = 0; i < events; i++)
			LINE(text, item->end.totals[i].reason, (uint64_t)item->end.totals[i].value,
			     item->end.totals[i].quality);
		break;
	case ITEM_NOTE:
		LINE(text, item->note, 0);
		break;
	case ITEM_SPACE:
		LINE(text, item->space.executable, item->space.number,
		     (uint64_t)item->space.process_id, item->space.parent, item->space.fork_stamp);
		break;
	case ITEM_THREAD:
	case ITEM_THREAD_NAME:
		LINE(text, item->thread.name, item->thread.number, item->thread.space,
		     (uint64_t)item->thread.thread_id);
		break;
	case ITEM_THREAD_END:
		LINE(text, "exit", ORIGIN(item->thread_end), item->thread_end.signal,
		     item->thread_end.address);
		break;
	case ITEM_MAPPING:
		describe_mapping(text, &item->mapping);
		break;
	case ITEM_SAMPLE:
		describe_sample(text, &item->sample);
		break;
	case ITEM_LOSS:
		LINE(text, "loss", item->loss.thread, item->loss.kind, item->loss.count);
		break;
	case ITEM_REGION:
		LINE(text, item->region.name, item->region.number);
		break;
	case ITEM_JIT_NAMES:
		LINE(text, item->jit_names.lines, item->jit_names.space);
		break;
	default:
		describe_rows(text, item, events);
	}
}

int example_read(const char *path, struct text *description)
{
	struct recording_reader *reader;
	struct recording_item item;
	int result = recording_open(&reader, path, path);

	text_add(description, "");
	if (result)
		return result;
	describe_run(description, recording_run_of(reader));
	while ((result = recording_next(reader, &item)) > 0)
		describe(description, &item, recording_run_of(reader)->event_count);
	if (!result && recording_shortfall(reader))
		error_set("%s", recording_shortfall(reader));
	else if (!result)
		result = 1;
	recording_release(reader);
	return result;
}

static const char *const command[] = { "./solver", "", "\xff\n\"two words\"" };
static const struct recording_run example_run = {
	.mode = RECORDING_EXACT,
	.flags = RUN_HAS_CALL_PATHS,
	.backend = "soft",
	.host = "node7",
	.cpu = "A CPU",
	.directory = "/home/u",
	.tare_version = "0.1.0",
	.rank = RECORDING_NO_RANK,
	.start_unix_ns = INT64_MAX,
	.period = 1000,
	.word_count = COUNT_OF(command),
	.command = command,
	.event_count = EVENTS,
	.event_names = { "instructions", "sim.l1d-misses", "time" },
	.event_qualities = { TARE_EXACT, TARE_SIMULATED, TARE_INVALID },
};
static const struct recording_end example_totals = {
	.has_status = true,
	.exit_status = 3,
	.totals = { { INT64_MAX, TARE_EXACT, "" },
		    { -1, TARE_ESTIMATED, "scaled" },
		    { TARE_NO_VALUE, TARE_INVALID, "translated" } },
};

static void write_item(struct recording_writer *writer, struct recording_item item)
{
	if (recording_write(writer, &item))
		fail_msg("%s", tare_last_error());
}

struct recording_writer *example_begin(const char *path, uint64_t last, uint32_t threads)
{
	struct recording_item item = { ITEM_RUN, .run = example_run };
	struct recording_writer *writer;

	assert_int_equal(recording_create(&writer, path), 0);
	item.run.last = last;
	write_item(writer, item);
	if (threads)
		write_item(writer, (struct recording_item){ ITEM_SPACE, .space.process_id = 9 });
	while (threads--)
		write_item(writer, (struct recording_item){ ITEM_THREAD, .thread.space = 1 });
	return writer;
}

void example_end(struct recording_writer *writer)
{
	write_item(writer, (struct recording_item){ ITEM_END, .end = example_totals });
	assert_int_equal(recording_close(writer), 0);
}

struct maker {
	uint64_t seed;
	uint32_t spaces, threads, paths, regions;
	uint64_t numbers[MOST_ROWS * (EVENTS + 1)];
	uint32_t path_numbers[MOST_ROWS];
	struct recording_edge edges[MOST_ROWS];
	struct recording_path nodes[MOST_ROWS];
	struct recording_branch branches[MOST_ROWS];
	struct recording_mark marks[MOST_ROWS];
};

static uint32_t below(struct maker *maker, uint32_t limit)
{
	return random_below(&maker->seed, limit);
}

/* Of every width, and often at the edge of one. */
static uint64_t any(struct maker *maker)
{
	uint64_t bits = below(maker, 4) ? random_next(&maker->seed) : UINT64_MAX;

	return bits >> below(maker, 64);
}

static void fill_rows(struct maker *maker, uint32_t rows)
{
	for (uint32_t i = 0; i < (rows + 2) * (EVENTS + 1); i++)
		maker->numbers[i] = any(maker);
	for (uint32_t i = 0; i < rows; i++) {
		const uint64_t *n = &maker->numbers[(size_t)i * (EVENTS + 1)];
		uint8_t kind = (uint8_t)below(maker, BRANCH_KINDS);

		maker->path_numbers[i] = below(maker, maker->paths + 1);
		maker->edges[i] = (struct recording_edge){ n[0], n[1], n[2] | n[3], n[3], kind };
		maker->nodes[i] = (struct recording_path){ below(maker, maker->paths + i + 1), kind,
							   n[0], n[1], n[2] };
		maker->branches[i] =
			(struct recording_branch){ n[0], n[1], kind, (uint8_t)(n[2] % 3),
						   (uint16_t)n[3] };
		maker->marks[i] = (struct recording_mark){
			(uint32_t)(n[1] % 3) + 1,
			(uint32_t)(n[2] % (maker->regions | !maker->regions)) + 1, (int64_t)n[0]
		};
	}
}

static struct recording_item make_item(struct maker *maker, enum item_kind kind, uint32_t rows)
{
	const struct recording_origin origin = { 0,
						 below(maker, maker->threads | !maker->threads) + 1,
						 any(maker) };
	const uint32_t space = below(maker, maker->spaces | !maker->spaces) + 1;
	const uint32_t few = rows % RECORDING_MAX_CHAIN;
	const uint64_t *n = maker->numbers;

	fill_rows(maker, rows);
	maker->spaces += kind == ITEM_SPACE;
	maker->threads += kind == ITEM_THREAD;
	maker->regions += kind == ITEM_REGION;
	maker->paths += kind == ITEM_PATHS ? rows : 0;

	const struct recording_item items[] = {
		{ ITEM_NOTE, .note = "A note." },
		{ ITEM_SPACE, .space = { 0, (int32_t)n[0], maker->spaces / 2, n[1], "/bin/a" } },
		{ ITEM_THREAD, .thread = { 0, space, (int32_t)n[0], "worker" } },
		{ ITEM_THREAD_NAME, .thread = { .number = origin.thread, .name = "\xc3" } },
		{ ITEM_THREAD_END, .thread_end = { origin, SIGSEGV, n[0] } },
		{ ITEM_MAPPING, .mapping = { space,
					     MAPPING_FILE,
					     n[0],
					     n[1] / 2,
					     n[1] | 1,
					     n[2],
					     "/a",
					     3,
					     { 1, 0, 255 },
					     n[3],
					     (int64_t)n[4],
					     rows,
					     (const uint8_t *)n } },
		{ ITEM_COSTS, .costs = { { space, 0, n[0] }, rows, n, NULL, n + rows } },
		{ ITEM_PATH_COSTS, .costs = { origin, rows, n, maker->path_numbers, n + rows } },
		{ ITEM_EDGES, .edges = { origin, rows, maker->edges } },
		{ ITEM_PATHS, .paths = { origin, 0, rows, maker->nodes } },
		{ ITEM_SAMPLE, .sample = { origin, few % EVENTS, SAMPLE_NO_SKID, n[0], n[1],
					   maker->paths, few, n, few / 2, maker->branches } },
		{ ITEM_BRANCHES, .branches = { origin, rows, maker->branches } },
		{ ITEM_LOSS, .loss = { origin.thread, few % (LOSS_KINDS - 1) + 1, n[0] } },
		{ ITEM_REGION, .region.name = "physics" },
		{ ITEM_MARKS,
		  .marks = { origin.thread, "time", TARE_MEASURED, rows, maker->marks } },
		{ ITEM_JIT_NAMES, .jit_names = { space, "1000 20 jitted\n" } },
	};
	return items[kind - ITEM_NOTE];
}

/* A call, a return to wherever the next step begins, and that step. */
static void write_routes(struct recording_writer *writer, struct text *description)
{
	static const struct recording_branch taken[] = { { 0x1005, 0x2000, BRANCH_CALL, 0, 0 },
							 { 0x2003, 0x100a, BRANCH_RETURN, 0, 0 } };
	static const uint32_t ids[] = { 200, 0 };
	const struct recording_branch open[] = {
		taken[0], { 0x2003, 0, BRANCH_RETURN, BRANCH_TO_NEXT_ROUTE, 0 }
	};
	const struct recording_origin origin = { 1, 1, 7 };

	write_item(writer,
		   (struct recording_item){ ITEM_ROUTE, .route = { 2, 200, 0x1000, 2, open } });
	write_item(writer,
		   (struct recording_item){ ITEM_ROUTE, .route = { 2, 0, 0x100a, 0, NULL } });
	write_item(writer, (struct recording_item){ ITEM_STEPS, .steps = { origin, 2, 2, ids } });
	write_item(writer, (struct recording_item){ ITEM_TABLE_END, .route.table = 2 });
	describe_branches(description, &origin, taken, COUNT_OF(taken));
}

void example_write(const char *path, uint64_t seed, uint32_t rows, struct text *description)
{
	static const enum item_kind first[] = { ITEM_SPACE, ITEM_THREAD, ITEM_REGION };
	const uint32_t kinds = ITEM_JIT_NAMES - ITEM_NOTE + 1;
	struct recording_writer *writer = example_begin(path, 0, 0);
	struct maker *maker = calloc(1, sizeof(*maker));

	assert_non_null(maker);
	assert_true(rows + 2 <= MOST_ROWS);
	maker->seed = seed;
	describe_run(description, &example_run);
	for (uint32_t i = 0; i < ITEMS; i++) {
		enum item_kind kind = i < COUNT_OF(first)
					      ? first[i]
					      : (enum item_kind)(ITEM_NOTE + (i + seed) % kinds);
		struct recording_item item = make_item(maker, kind, below(maker, rows + 1));

		if (recording_write(writer, &item))
			fail_msg("%s", tare_last_error());
		describe(description, &item, EVENTS);
		if (!below(maker, 6))
			assert_int_equal(recording_flush(writer), 0);
	}
	write_routes(writer, description);
	describe(description, &(struct recording_item){ ITEM_END, .end = example_totals }, EVENTS);
	example_end(writer);
	free(maker);
}

/*
 * Writes the recording that standard input describes, so that tests can have what this machine
 * cannot record. Each line is a word and then its numbers; a string is the rest of the line.
 *
 *	run MODE FLAGS RANK EVENT...		space PID PARENT FORK_STAMP
 *	thread SPACE TID NAME			map SPACE STAMP START END OFFSET [PATH]
 *	cost THREAD STAMP ADDRESS VALUE...	path_cost THREAD PATH ADDRESS VALUE...
 *	path THREAD PARENT SITE CALLEE CALLS	edge THREAD FROM TO EXECUTED TAKEN KIND
 *	branch THREAD FROM TO KIND		loss THREAD KIND COUNT
 *	sample THREAD STAMP FLAGS ADDRESS PERIOD CHAIN_COUNT RETURN... {FROM TO FLAGS}...
 *	region NAME				mark THREAD KIND REGION POSITION
 *	end TOTAL...
 */
#include "recording/writer/writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST 64u

static char *rest;
static struct recording_run run = { .backend = "forged" };
static uint64_t numbers[MOST];
static struct recording_branch branches[MOST];

static uint64_t number(void)
{
	uint64_t value = strtoull(rest, &rest, 0);

	rest += *rest == ' ';
	return value;
}

static uint32_t small(void)
{
	return (uint32_t)number();
}

static struct recording_origin origin(bool has_stamp)
{
	uint32_t thread = small();

	return (struct recording_origin){ 0, thread, has_stamp ? number() : RECORDING_LATEST };
}

static const uint64_t *list(uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		numbers[i] = number();
	return numbers;
}

static void read_run(struct recording_item *item)
{
	recording_describe_host(&run);
	run.mode = small();
	run.flags = small();
	run.rank = (int64_t)number();
	for (; rest && *rest; run.event_count++) {
		run.event_qualities[run.event_count] = TARE_MEASURED;
		run.event_names[run.event_count] = strsep(&rest, " ");
	}
	item->run = run;
}

static void read_space(struct recording_item *item)
{
	item->space.process_id = (int32_t)small();
	item->space.parent = small();
	item->space.fork_stamp = number();
}

static void read_thread(struct recording_item *item)
{
	item->thread.space = small();
	item->thread.thread_id = (int32_t)small();
	item->thread.name = rest;
}

static void read_mapping(struct recording_item *item)
{
	list(5);
	item->mapping =
		(struct recording_mapping){ .space = (uint32_t)numbers[0],
					    .kind = *rest ? MAPPING_FILE : MAPPING_ANONYMOUS,
					    .stamp = numbers[1],
					    .start = numbers[2],
					    .end = numbers[3],
					    .file_offset = numbers[4],
					    .path = rest };
	recording_identify_mapping(&item->mapping);
}

static void read_cost(struct recording_item *item)
{
	static uint32_t path;
	struct recording_origin where = origin(item->kind == ITEM_COSTS);

	path = item->kind == ITEM_COSTS ? 0 : small();
	list(1 + run.event_count);
	item->costs =
		(struct recording_costs){ where, 1, numbers,
					  item->kind == ITEM_COSTS ? NULL : &path, numbers + 1 };
}

static void read_path(struct recording_item *item)
{
	static struct recording_path path;

	item->paths = (struct recording_paths){ origin(false), 0, 1, &path };
	list(4);
	path = (struct recording_path){ (uint32_t)numbers[0], BRANCH_CALL, numbers[1], numbers[2],
					numbers[3] };
}

static void read_edge(struct recording_item *item)
{
	static struct recording_edge edge;

	item->edges = (struct recording_edges){ origin(false), 1, &edge };
	list(5);
	edge = (struct recording_edge){ numbers[0], numbers[1], numbers[2], numbers[3],
					(uint32_t)numbers[4] };
}

static void read_branch(struct recording_item *item)
{
	item->branches = (struct recording_branches){ origin(false), 1, branches };
	list(3);
	branches[0] =
		(struct recording_branch){ numbers[0], numbers[1], .kind = (uint8_t)numbers[2] };
}

static void read_loss(struct recording_item *item)
{
	list(3);
	item->loss =
		(struct recording_loss){ (uint32_t)numbers[0], (uint32_t)numbers[1], numbers[2] };
}

static void read_sample(struct recording_item *item)
{
	struct recording_sample *sample = &item->sample;

	sample->origin = origin(true);
	sample->flags = small();
	sample->address = number();
	sample->period = number();
	sample->chain_count = small();
	sample->chain = list(sample->chain_count);
	for (sample->branches = branches; *rest; sample->branch_count++) {
		branches[sample->branch_count].from = number();
		branches[sample->branch_count].to = number();
		branches[sample->branch_count].flags = (uint8_t)number();
	}
}

static void read_region(struct recording_item *item)
{
	item->region.name = rest;
}

static void read_mark(struct recording_item *item)
{
	static struct recording_mark mark;

	list(4);
	mark = (struct recording_mark){ (uint32_t)numbers[1], (uint32_t)numbers[2],
					(int64_t)numbers[3] };
	item->marks =
		(struct recording_marks){ (uint32_t)numbers[0], "time", TARE_MEASURED, 1, &mark };
}

static void read_end(struct recording_item *item)
{
	item->end.has_status = true;
	for (uint32_t i = 0; i < run.event_count; i++)
		item->end.totals[i] =
			(struct recording_total){ (int64_t)number(), TARE_MEASURED, "" };
}

static const struct {
	const char *word;
	void (*read)(struct recording_item *item);
} lines[ITEM_KINDS] = {
	[ITEM_RUN] = { "run", read_run },
	[ITEM_SPACE] = { "space", read_space },
	[ITEM_THREAD] = { "thread", read_thread },
	[ITEM_MAPPING] = { "map", read_mapping },
	[ITEM_COSTS] = { "cost", read_cost },
	[ITEM_PATH_COSTS] = { "path_cost", read_cost },
	[ITEM_PATHS] = { "path", read_path },
	[ITEM_EDGES] = { "edge", read_edge },
	[ITEM_BRANCHES] = { "branch", read_branch },
	[ITEM_LOSS] = { "loss", read_loss },
	[ITEM_SAMPLE] = { "sample", read_sample },
	[ITEM_REGION] = { "region", read_region },
	[ITEM_MARKS] = { "mark", read_mark },
	[ITEM_END] = { "end", read_end },
};

int main(int count, char **words)
{
	struct recording_writer *writer;
	char line[4096];

	if (count != 2 || recording_create(&writer, words[1]))
		return 2;
	while ((rest = fgets(line, sizeof(line), stdin))) {
		struct recording_item item;

		line[strcspn(line, "\n")] = '\0';
		memset(&item, 0, sizeof(item));

		const char *word = strsep(&rest, " ");
		while (item.kind < ITEM_KINDS &&
		       !(lines[item.kind].word && !strcmp(lines[item.kind].word, word)))
			item.kind++;
		if (item.kind == ITEM_KINDS)
			return 2;
		rest = rest ? rest : line + strlen(line);
		lines[item.kind].read(&item);
		recording_write(writer, &item);
	}
	return recording_close(writer) ? (fprintf(stderr, "%s\n", tare_last_error()), 1) : 0;
}

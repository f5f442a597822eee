#include "walk.h"

#include "os/file.h"
#include "recording/reader/reader.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>

static void add_space(struct walk *walk, const struct recording_space *space)
{
	struct walk_space added = { .space = *space };

	added.space.executable = profile_keep_string(walk->profile, space->executable);
	memory_note(ARRAY_ADD(walk->spaces, added));
}

static void add_thread(struct walk *walk, const struct recording_thread *thread)
{
	struct walk_thread added = { thread->space, thread->thread_id,
				     profile_keep_string(walk->profile, thread->name), 0 };

	walk->profile->has_wanted_thread |= thread->thread_id == walk->profile->request->thread_id;
	memory_note(ARRAY_ADD(walk->threads, added));
}

/* Raw records read as a trace of one thread. */
static int open_bts(struct walk *walk)
{
	static const struct recording_run run = { .mode = RECORDING_TRACE,
						  .backend = "bts",
						  .host = "",
						  .rank = RECORDING_NO_RANK,
						  .event_count = 1,
						  .event_names = { "taken-branches" },
						  .event_qualities = { TARE_MEASURED } };
	const struct profile_request *request = walk->profile->request;
	int error = 0;

	walk->run = &run;
	walk->bts = calloc(1, sizeof(*walk->bts));
	add_space(walk, &(struct recording_space){ .number = 1, .executable = "" });
	add_thread(walk, &(struct recording_thread){ .number = 1, .space = 1, .name = "" });
	if (!walk->bts || memory_has_run_out())
		return fail_out_of_memory();
	walk->bts->input = walk->input;
	walk->bts->file = fopen(input_path(walk->input), "re");
	if (!walk->bts->file)
		return input_fail_to_read(walk->input, errno);
	for (size_t i = 0; !error && i < request->binaries.count; i++)
		error = walk_add_binary(walk, &request->binaries.items[i]);
	return error;
}

int walk_open(struct walk *walk, struct profile *profile, const struct input *input)
{
	*walk = (struct walk){ .profile = profile, .input = input };
	/* Number 0 means none. */
	add_space(walk, &(struct recording_space){ .executable = "" });
	add_thread(walk, &(struct recording_thread){ .name = "" });
	if (input->kind == INPUT_BTS)
		return open_bts(walk);

	int error = recording_open(&walk->reader, input_path(input), input->name);
	if (error)
		return error;
	walk->run = recording_run_of(walk->reader);
	return memory_has_run_out() ? fail_out_of_memory() : 0;
}

void walk_close(struct walk *walk)
{
	foreach (space, walk->spaces)
		free(space->mappings.items);
	foreach (names, walk->jit_names)
		free_checked(names);
	free(walk->jit_names.items);
	free(walk->spaces.items);
	free(walk->threads.items);
	recording_release(walk->reader);
	if (walk->bts && walk->bts->file)
		fclose(walk->bts->file);
	free(walk->bts);
}

static int next_item(struct walk *walk, struct recording_item *item)
{
	if (walk->reader)
		return recording_next(walk->reader, item);

	int count = bts_read(walk->bts);
	item->kind = ITEM_BRANCHES;
	item->branches = (struct recording_branches){ { 1, 1, RECORDING_LATEST },
						      count > 0 ? (size_t)count : 0,
						      walk->bts->branches };
	return count;
}

/* An export has no place for a quality, so it goes among the notes. */
static void note_qualities(const struct walk *walk, const struct recording_end *end)
{
	const struct recording_run *run = walk->run;

	if (run->mode != RECORDING_EXACT && run->mode != RECORDING_TRACE)
		return;
	for (uint32_t i = 0; i < run->event_count; i++) {
		const struct recording_total *total = &end->totals[i];

		if (total->quality == TARE_ESTIMATED || (!i && total->quality == TARE_INVALID))
			profile_note(walk->profile, "In '%s', counts are %s: %s.",
				     walk->input->name,
				     total->quality == TARE_ESTIMATED ? "estimated" : "incomplete",
				     total->reason);
	}
}

static void observe(struct walk *walk, const struct recording_item *item)
{
	if (item->kind == ITEM_SPACE)
		add_space(walk, &item->space);
	else if (item->kind == ITEM_THREAD)
		add_thread(walk, &item->thread);
	else if (item->kind == ITEM_THREAD_NAME)
		walk_thread(walk, item->thread.number)->name =
			profile_keep_string(walk->profile, item->thread.name);
	else if (item->kind == ITEM_MAPPING)
		walk_add_mapping(walk, &item->mapping);
	else if (item->kind == ITEM_NOTE)
		profile_note(walk->profile, "%s", item->note);
	else if (item->kind == ITEM_END)
		note_qualities(walk, &item->end);
	else if (item->kind == ITEM_LOSS)
		count_add(&walk->losses[item->loss.kind], item->loss.count ? item->loss.count : 1);
}

uint32_t item_thread(const struct recording_item *item)
{
	switch (item->kind) {
	case ITEM_COSTS:
	case ITEM_PATH_COSTS:
	case ITEM_EDGES:
	case ITEM_SAMPLE:
	case ITEM_BRANCHES:
	case ITEM_THREAD_END:
		return item->origin.thread;
	case ITEM_MARKS:
		return item->marks.thread;
	case ITEM_LOSS:
		return item->loss.thread;
	default:
		return 0;
	}
}

/* Gives 1 if the item is wanted, 0 if not, or an error. */
static int is_wanted(const struct walk *walk, const struct recording_item *item)
{
	int32_t wanted = walk->profile->request->thread_id;
	uint32_t thread = wanted ? item_thread(item) : 0;

	if (wanted && !thread && item->kind == ITEM_COSTS)
		return fail(TARE_EINVAL,
			    "'%s' has the sum of each process's threads; leave out --thread, or "
			    "sample with 'tare record -c N'",
			    walk->input->name);
	return !thread || walk_thread(walk, thread)->thread_id == wanted;
}

static void note_losses(const struct walk *walk)
{
	static const char *const what[LOSS_KINDS] = {
		[LOSS_SAMPLES] = "samples were lost; they are in no function's cost",
		[LOSS_BRANCHES] = "or more branches were lost, so the trace has gaps",
		[LOSS_THROTTLED] = "times the kernel paused sampling; take fewer samples",
		[LOSS_MARKS] = "marks of regions or frames were lost",
	};
	char number[NUMBER_BYTES];

	for (size_t kind = 0; kind < LOSS_KINDS; kind++)
		if (what[kind] && walk->losses[kind])
			profile_note(walk->profile, "In '%s', %s %s.", walk->input->name,
				     text_number(number, (int64_t)walk->losses[kind]), what[kind]);
}

static void conclude(struct walk *walk)
{
	const char *shortfall = walk->reader ? recording_shortfall(walk->reader) : NULL;

	walk->is_whole = walk->reader ? !shortfall : !walk->bts->stray_bytes;
	if (shortfall)
		profile_note(walk->profile, "%s", shortfall);
	else if (!walk->is_whole)
		profile_note(walk->profile,
			     "'%s' is cut short: its last %zu bytes are not a whole record of 24.",
			     walk->input->name, walk->bts->stray_bytes);
	note_losses(walk);
}

int walk_visit(struct walk *walk, walk_visitor *visit, void *context)
{
	struct recording_item item;
	int result;

	while ((result = next_item(walk, &item)) > 0) {
		observe(walk, &item);
		result = memory_has_run_out() ? fail_out_of_memory() : is_wanted(walk, &item);
		if (result > 0)
			result = visit(context, &item);
		if (result < 0)
			return result;
	}
	if (!result)
		conclude(walk);
	return result;
}

/* Else a user who had killed a recording would take the one before it for that one. */
static void note_later_attempt(struct profile *profile, const struct input *input)
{
	struct stat own, later;
	char path[PATH_MAX];

	if (snprintf(path, sizeof(path), "%s" OS_PARTIAL_ENDING, input->name) < PATH_MAX &&
	    !stat(input->name, &own) && !stat(path, &later) && later.st_mtime >= own.st_mtime)
		profile_note(
			profile,
			"A later recording to '%s' has not finished; what there is of it is in "
			"'%s'.",
			input->name, path);
}

void walk_note_limits(const struct walk *walk)
{
	struct profile *profile = walk->profile;
	char number[NUMBER_BYTES];

	note_later_attempt(profile, walk->input);
	if (walk->run->flags & RUN_IS_OF_REGION)
		profile_note(profile, "The program recorded only a region of itself.");
	else if (walk->run->flags & RUN_IS_FILTERED)
		profile_note(profile, "The trace was filtered, and has only some of the branches.");
	if (profile->request->wants_inlined && profile->mode == RECORDING_EXACT &&
	    profile->has_call_paths)
		profile_note(profile, "In call paths a block of code counts as one, so the totals "
				      "of inlined functions are rough; their own costs are exact.");
	if (walk->run->last)
		profile_note(profile, "The trace has only the last %s branches of each thread.",
			     text_number(number, (int64_t)walk->run->last));
}

int walk_require_trace(const struct walk *walk, const char *purpose)
{
	if (walk->run->mode == RECORDING_TRACE)
		return 0;
	return fail(TARE_EINVAL,
		    "%s needs branches in order, and '%s' has none; make it with 'tare trace'",
		    purpose, walk->input->name);
}

/* Raw records of the Branch Trace Store: from, to and flags, each 64 bits and little-endian. */
#include "report/formats.h"
#include "report/profile/walk.h"

#include <inttypes.h>

struct writer {
	struct walk walk;
	struct subject *subject;
	uint32_t thread; /* of the latest records */
	bool has_many_threads, has_hinted;
};

/* The records have no room for mappings, so whoever reads them back must be told. */
static void hint_at_binary(struct writer *writer, const struct recording_mapping *mapping)
{
	const struct walk_space *space = walk_space(&writer->walk, mapping->space);
	struct profile *profile = &writer->subject->profile;
	uint64_t offset;

	if (writer->has_hinted || strcmp(mapping->path, space->space.executable) != 0)
		return;

	const struct walk_mapping *added = &space->mappings.items[space->mappings.count - 1];
	const struct module *module = profile_open_module(profile, added->module);
	struct symbols_layout layout = symbols_layout(module->symbols);
	if (layout.is_relocatable &&
	    symbols_offset_of_address(module->symbols, layout.code_start, &offset))
		profile_note(profile,
			     "To read these records with symbols, give --binary %s@0x%" PRIx64,
			     module->path, added->shift + offset - layout.code_start);
	writer->has_hinted = true;
}

static int visit(void *context, const struct recording_item *item)
{
	struct writer *writer = context;

	if (item->kind == ITEM_MAPPING)
		hint_at_binary(writer, &item->mapping);
	if (item->kind != ITEM_BRANCHES)
		return 0;
	writer->has_many_threads |= writer->thread && writer->thread != item->origin.thread;
	writer->thread = item->origin.thread;
	for (size_t i = 0; i < item->branches.count; i++) {
		const struct recording_branch *branch = &item->branches.branches[i];
		struct bts_record record = { branch->from, branch->to,
					     branch->flags & BRANCH_PREDICTED ? BTS_PREDICTED : 0 };

		if (branch->kind != BRANCH_SIGNAL)
			fwrite_unlocked(&record, sizeof(record), 1, writer->subject->sink->stream);
	}
	return sink_check(writer->subject->sink);
}

int export_bts(struct subject *subject)
{
	int error = 0;

	for (size_t i = 0; !error && i < subject->input_count; i++) {
		struct writer writer = { .subject = subject };

		error = walk_open(&writer.walk, &subject->profile, &subject->inputs[i]);
		error = error ? error : walk_require_trace(&writer.walk, "bts");
		error = error ? error : walk_visit(&writer.walk, visit, &writer);
		if (writer.has_many_threads)
			profile_note(
				&subject->profile,
				"The records of several threads take turns; --thread picks one.");
		walk_close(&writer.walk);
	}
	return error;
}

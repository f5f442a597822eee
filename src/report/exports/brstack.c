/*
 * Branch stacks as `perf script -F ip,brstack --show-mmap-events` prints them, for llvm-profgen.
 * Each line has an address and then branches, newest first. Every branch is in one line.
 */
#include "base/units.h"
#include "report/formats.h"
#include "report/profile/walk.h"

#include <inttypes.h>

/*
 * A reader cannot see what ran between two lines. So lines are long, and a prime number keeps
 * their ends from falling on the same place in a loop each time.
 */
#define LINE_BRANCHES 1021u
#define SPARE_BASE (UINT64_C(1) << 44)
#define SPARE_SPACING (UINT64_C(1) << 32)

struct entry {
	uint32_t from, to; /* sites */
	uint16_t cycles;
	uint8_t flags;
};

typedef ARRAY(struct entry) entry_list;

struct writer {
	struct walk walk;
	struct subject *subject;
	ARRAY(entry_list) lines; /* by thread, oldest branch first */
};

static bool overlaps_earlier(const struct profile *profile, uint32_t number)
{
	const struct module *module = module_at(profile, number);
	struct symbols_layout own = symbols_layout(module->symbols);

	for (uint32_t i = 1; i < number; i++) {
		const struct module *other = module_at(profile, i);
		struct symbols_layout layout = symbols_layout(other->symbols);

		if (other->base + layout.code_start < module->base + own.code_end &&
		    module->base + own.code_start < other->base + layout.code_end)
			return true;
	}
	return false;
}

/* llvm-profgen keeps one address for a binary, so each is put where it was first met. */
static void put_mappings(struct subject *subject)
{
	for (uint32_t i = 1; i <= subject->profile.modules.count; i++) {
		struct module *module = module_at(&subject->profile, i);
		struct symbols_layout layout = symbols_layout(module->symbols);
		uint64_t offset, slack = layout.code_start % PAGE_BYTES;

		if (!symbols_offset_of_address(module->symbols, layout.code_start, &offset))
			continue;
		if (overlaps_earlier(&subject->profile, i))
			module->base = SPARE_BASE + i * SPARE_SPACING;
		fprintf(subject->sink->stream,
			"PERF_RECORD_MMAP2 1/1: [0x%" PRIx64 "(0x%" PRIx64 ") @ %#" PRIx64
			" 00:00 0 0]: r-xp ",
			module->base + layout.code_start - slack,
			layout.code_end - layout.code_start + slack, offset - slack);
		sink_put(subject->sink, text_add_visible, layout.path);
		fputc('\n', subject->sink->stream);
	}
}

static uint64_t address_of(const struct profile *profile, uint32_t number)
{
	const struct site *site = site_at(profile, number);

	return module_at(profile, site->module)->base + site->address;
}

/* printf would take most of the export's time. */
static char *add_hex(char *at, const char *prefix, uint64_t value)
{
	at = stpcpy(at, prefix);
	for (int shift = (63 - __builtin_clzll(value | 1)) & ~3; shift >= 0; shift -= 4)
		*at++ = "0123456789abcdef"[value >> shift & 15];
	return at;
}

static void put_line(struct writer *writer, entry_list *line)
{
	const struct profile *profile = &writer->subject->profile;
	FILE *stream = writer->subject->sink->stream;
	char word[64];

	if (!line->count)
		return;
	fprintf(stream, "%16" PRIx64, address_of(profile, line->items[line->count - 1].to));
	while (line->count) {
		const struct entry *entry = &line->items[--line->count];
		char *at = add_hex(word, " 0x", address_of(profile, entry->from));

		at = add_hex(at, "/0x", address_of(profile, entry->to));
		at = stpcpy(at, entry->flags & BRANCH_MISPREDICTED ? "/M"
				: entry->flags & BRANCH_PREDICTED  ? "/P"
								   : "/-");
		at = entry->cycles ? at + sprintf(at, "/-/-/%u", entry->cycles)
				   : stpcpy(at, "/-/-/0");
		fwrite_unlocked(word, 1, (size_t)(at - word), stream);
	}
	fputc('\n', stream);
}

/* Whether a reader would take code to have run, between these two, that may not have. */
static bool would_mislead(const struct profile *profile, const struct entry *earlier, uint32_t from)
{
	const struct site *source = site_at(profile, earlier->from),
			  *start = site_at(profile, earlier->to);

	/* A line that goes through a filtered-out library is kept whole, for the program's sake. */
	if (source->module != start->module || !symbols_of(profile, start))
		return false;

	const struct stretch *stretch = map_peek(&profile->stretches, pair_key(earlier->to, from),
						 source->home != start->home);
	return !stretch->count;
}

static void add_branch(struct writer *writer, entry_list *line,
		       const struct recording_origin *origin, const struct recording_branch *branch)
{
	if (branch->kind == BRANCH_SIGNAL || !branch->to) {
		put_line(writer, line);
		return;
	}

	struct entry entry = { walk_site(&writer->walk, origin, branch->from),
			       walk_site(&writer->walk, origin, branch->to), branch->cycles,
			       branch->flags };
	if (line->count == LINE_BRANCHES ||
	    (line->count &&
	     would_mislead(&writer->subject->profile, &line->items[line->count - 1], entry.from)))
		put_line(writer, line);
	memory_note(ARRAY_ADD(*line, entry));
}

static void end_line(struct writer *writer, entry_list *line)
{
	put_line(writer, line);
	free(line->items);
	*line = (entry_list){ 0 };
}

static int visit(void *context, const struct recording_item *item)
{
	struct writer *writer = context;
	entry_list *line =
		ITEM_AT(writer->lines, item->kind == ITEM_SAMPLE ? 0 : item_thread(item));

	if (item->kind == ITEM_BRANCHES) {
		for (size_t i = 0; i < item->branches.count && !memory_has_run_out(); i++)
			add_branch(writer, line, &item->origin, &item->branches.branches[i]);
	} else if (item->kind == ITEM_SAMPLE) {
		for (uint32_t i = item->sample.branch_count; i-- > 0 && !memory_has_run_out();)
			add_branch(writer, line, &item->origin, &item->sample.branches[i]);
		put_line(writer, line);
	} else if (item->kind == ITEM_LOSS || item->kind == ITEM_THREAD_END) {
		end_line(writer, line);
	}
	return sink_check(writer->subject->sink);
}

int export_brstack(struct subject *subject)
{
	int error = 0;

	if (!subject->profile.has_branches || subject->profile.mode == RECORDING_EXACT)
		return fail(TARE_EINVAL,
			    "brstack needs branches in order, and '%s' has none; make it with "
			    "'tare trace'",
			    subject->profile.first_file);
	put_mappings(subject);
	for (size_t i = 0; !error && i < subject->input_count; i++) {
		struct writer writer = { .subject = subject };

		error = walk_open(&writer.walk, &subject->profile, &subject->inputs[i]);
		error = error ? error : walk_visit(&writer.walk, visit, &writer);
		foreach (line, writer.lines)
			end_line(&writer, line);
		free(writer.lines.items);
		walk_close(&writer.walk);
	}
	return error;
}

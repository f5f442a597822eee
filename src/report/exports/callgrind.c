/* Callgrind's format, for callgrind_annotate and KCachegrind. */
#include "report/formats.h"

#include <inttypes.h>

#define UNKNOWN_FILE "???"

enum name_kind {
	NAME_OBJECT,
	NAME_FILE,
	NAME_FUNCTION
};

struct writer {
	const struct profile *profile;
	struct sink *sink;
	struct map names; /* by kind and hash; a row's number stands for the name from then on */
	const char *file; /* that the next cost is in */
};

static void put_name(struct writer *writer, const char *key, enum name_kind kind, const char *name)
{
	uint32_t known = writer->names.count;
	uint32_t number = map_add(&writer->names, kind, map_hash(name, strlen(name)));

	fprintf(writer->sink->stream, "%s=(%u)%s", key, number, number > known ? " " : "");
	if (number > known)
		sink_put(writer->sink, text_add_visible, name);
	fputc('\n', writer->sink->stream);
}

static void put_values(const struct writer *writer, const uint64_t *values)
{
	for (uint32_t i = 0; i < writer->profile->event_count; i++)
		if (is_column(writer->profile, i))
			fprintf(writer->sink->stream, " %" PRIu64, values[i]);
	fputc('\n', writer->sink->stream);
}

static const char *file_of(const struct writer *writer, const struct function *function)
{
	const char *file = function_source(writer->profile, function).file;

	return file ? file : UNKNOWN_FILE;
}

/*
 * Its line in the function's own file. Readers take code from another file for a function of its
 * own, whose cost is then missing from this one's; so inlined code is charged to its call.
 */
static uint32_t line_of(const struct writer *writer, const struct site *site)
{
	struct source_frame frames[SYMBOLS_MAX_FRAMES];
	size_t count = symbols_frames_at(symbols_of(writer->profile, site), site->address, frames);

	for (size_t i = 0; i < count; i++)
		if (frames[i].file && !strcmp(frames[i].file, writer->file))
			return frames[i].line;
	return 0;
}

static void put_position(const struct writer *writer, const struct site *site)
{
	fprintf(writer->sink->stream, "0x%" PRIx64 " %u", site->address, line_of(writer, site));
}

static void put_call(struct writer *writer, const struct arc *arc)
{
	const struct profile *profile = writer->profile;
	const struct function *callee = function_at(profile, arc->callee);
	const struct function *caller = function_at(profile, arc->caller);

	put_name(writer, "cob", NAME_OBJECT, module_at(profile, callee->module)->path);
	put_name(writer, "cfi", NAME_FILE, file_of(writer, callee));
	put_name(writer, "cfn", NAME_FUNCTION, callee->name);
	/* Samples do not tell the number, and after "calls=0" the cost would be read as self. */
	fprintf(writer->sink->stream, "calls=%" PRIu64 " 0x%" PRIx64 " %u\n",
		arc->calls ? arc->calls : 1, callee->symbol ? callee->symbol->start : 0,
		function_source(profile, callee).line);
	if (arc->call_site)
		put_position(writer, site_at(profile, arc->call_site));
	else
		fprintf(writer->sink->stream, "0x%" PRIx64 " %u",
			caller->symbol ? caller->symbol->start : 0,
			function_source(profile, caller).line);
	put_values(writer, arc->total);
}

static void put_function(struct writer *writer, const struct function *function)
{
	const struct profile *profile = writer->profile;

	writer->file = file_of(writer, function);
	fputc('\n', writer->sink->stream);
	put_name(writer, "ob", NAME_OBJECT, module_at(profile, function->module)->path);
	put_name(writer, "fl", NAME_FILE, writer->file);
	put_name(writer, "fn", NAME_FUNCTION, function->name);
	for (uint32_t i = 0; i < function->site_count; i++) {
		const struct site *site = function_site(profile, function, i);

		if (counts_are_zero(site->self, profile->event_count))
			continue;
		put_position(writer, site);
		put_values(writer, site->self);
	}
}

static void put_header(const struct writer *writer, const struct subject *subject)
{
	const struct profile *profile = writer->profile;
	FILE *stream = writer->sink->stream;
	uint64_t sums[TARE_MAX_EVENTS] = { 0 };
	struct text command = { 0 };

	subject_add_command(&command, subject);
	fputs("# callgrind format\nversion: 1\ncreator: tare " TARE_VERSION "\ncmd: ", stream);
	sink_put(writer->sink, text_add_visible, text_string(&command));
	free_checked(&command);
	for (uint32_t i = 0; i < profile->event_count; i++) {
		if (!is_column(profile, i))
			continue;
		fputs("\ndesc: ", stream);
		sink_put(writer->sink, text_add_visible, profile->events[i].name);
		fprintf(stream, ": %s", tare_quality_name(profile->events[i].quality));
		if (total_quality(profile, i) != profile->events[i].quality)
			fprintf(stream, "; totals %s",
				tare_quality_name(total_quality(profile, i)));
	}
	fputs("\npositions: instr line\nevents:", stream);
	for (uint32_t i = 0; i < profile->event_count; i++) {
		sums[i] = profile->events[i].charged;
		if (!is_column(profile, i))
			continue;
		fputc(' ', stream);
		sink_put(writer->sink, text_add_visible, profile->events[i].name);
	}
	fputs("\nsummary:", stream);
	put_values(writer, sums);
}

static int by_caller(const void *a, const void *b, const void *context)
{
	(void)context;
	return ORDER(((const struct arc *)a)->caller, ((const struct arc *)b)->caller);
}

int export_callgrind(struct subject *subject)
{
	const struct profile *profile = &subject->profile;
	struct writer writer = { profile, subject->sink, .names = { 0 } };
	number_list arcs = rows_sorted(&profile->site_arcs, by_caller, NULL);
	size_t next = 0;

	put_header(&writer, subject);
	for (uint32_t i = 1; i <= profile->functions.count && !sink_check(subject->sink); i++) {
		const struct function *function = function_at(profile, i);

		if (counts_are_zero(function->self, 2 * profile->event_count))
			continue;
		put_function(&writer, function);
		for (; next < arcs.count; next++) {
			const struct arc *arc = map_at(&profile->site_arcs, arcs.items[next]);

			if (arc->caller > i)
				break;
			if (arc->caller == i)
				put_call(&writer, arc);
		}
	}
	free(arcs.items);
	map_clear(&writer.names);
	return 0;
}

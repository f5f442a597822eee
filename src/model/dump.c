/* Reads a CPU from a dump: the lines, and whether anything was cut off. */
#include "dump_line.h"

#define LINE_BYTES 200 /* a longer line is all comment from here on */

struct source {
	const unsigned char *at, *end;
	uint32_t line;
};

/* What is known of the logical CPU being read. */
struct progress {
	uint32_t highest, highest_extended; /* as it announces them */
	uint32_t valid_subleaves;	    /* of leaf 0x23 */
	uint32_t leaf, subleaf, line;	    /* the latest */
	uint32_t furthest, furthest_subleaf;
	bool is_amd, has_leaf_1, is_whole;
};

/* Blanks, and all that is not ASCII, become spaces. */
static char plain(uint32_t c)
{
	if (c <= ' ' || c > '~')
		return ' ';
	return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* Returns whether the line has an ending. */
static bool next_line(struct source *source, char text[LINE_BYTES])
{
	size_t length = 0;
	uint32_t c = 0;

	source->line++;
	while (source->at < source->end && c != '\n' && c != '\r') {
		c = *source->at++;
		if (length < LINE_BYTES - 1 && (length || plain(c) != ' '))
			text[length++] = plain(c);
	}
	if (c == '\r' && source->at < source->end && *source->at == '\n')
		source->at++;
	text[length] = '\0';
	return c == '\n' || c == '\r' || length == LINE_BYTES - 1;
}

static void say(struct model_dump_report *report, const char *text)
{
	model_append(report->message, sizeof(report->message), text);
}

static void say_number(struct model_dump_report *report, uint32_t number, uint32_t base)
{
	model_append_number(report->message, sizeof(report->message), number, base);
}

static bool refuse(struct model_dump_report *report, enum model_dump_error error, uint32_t line,
		   const char *text)
{
	report->error = error;
	report->line = line;
	if (line) {
		say(report, "line ");
		say_number(report, line, 10);
		say(report, ": ");
	}
	say(report, text);
	return false;
}

static bool refuse_missing(struct model_dump_report *report, uint32_t line, uint32_t leaf)
{
	refuse(report, MODEL_DUMP_MISSING_LEAF, line, "the dump is truncated: CPUID leaf 0x");
	report->leaf = leaf;
	say_number(report, leaf, 16);
	say(report, " is missing; copy the whole file, or make a new one with 'cpuid -r -1'");
	return false;
}

/* The first leaf from `first` to `last` that matters and lies past the end of the list, or 0. */
static uint32_t first_cut_off(const struct progress *cpu, uint32_t first, uint32_t last)
{
	for (uint32_t leaf = first; leaf <= last && leaf - first <= 0x23; leaf++)
		if (leaf > cpu->furthest && model_keeps_leaf(leaf, 0))
			return leaf;
	return 0;
}

/* Dumps list leaves in order and some skip empty ones, so only the end of the list tells. */
static uint32_t missing_leaf(const struct progress *cpu)
{
	uint32_t leaf = first_cut_off(cpu, 0, cpu->highest);

	if (!cpu->has_leaf_1)
		return 1;
	if (cpu->is_whole)
		return 0;
	if (leaf)
		return leaf;
	if (cpu->furthest == 0x23 && cpu->furthest_subleaf < 3 &&
	    (cpu->valid_subleaves & 0xf) >> cpu->furthest_subleaf > 1)
		return 0x23;
	if (cpu->furthest < cpu->highest)
		return cpu->highest;
	if (cpu->furthest < LEAF_EXTENDED)
		return cpu->is_amd ? LEAF_EXTENDED : 0;
	if (cpu->highest_extended >> 16 != LEAF_EXTENDED >> 16)
		return 0;
	return first_cut_off(cpu, LEAF_EXTENDED, cpu->highest_extended);
}

static bool check_whole(const struct progress *cpu, struct model_dump_report *report)
{
	uint32_t leaf = missing_leaf(cpu);

	return !leaf || refuse_missing(report, cpu->line, leaf);
}

static void advance(struct progress *cpu, struct model_dump_line *line, uint32_t line_number)
{
	const uint32_t auth = 0x68747541, hygo = 0x6f677948; /* how the vendors' names begin */
	struct model_leaf *leaf = &line->leaf;

	if (leaf->leaf == 0) {
		model_clear(cpu, sizeof(*cpu));
		cpu->highest = leaf->eax;
		cpu->is_amd = leaf->ebx == auth || leaf->ebx == hygo;
		leaf->subleaf = 0;
	} else if (!line->has_subleaf) {
		leaf->subleaf = leaf->leaf == cpu->leaf ? cpu->subleaf + 1 : 0;
	}
	if (leaf->leaf == LEAF_EXTENDED)
		cpu->highest_extended = leaf->eax;
	if (leaf->leaf == 0x23 && leaf->subleaf == 0)
		cpu->valid_subleaves = leaf->eax;
	if (leaf->leaf >= cpu->furthest) {
		cpu->furthest = leaf->leaf;
		cpu->furthest_subleaf = leaf->subleaf;
	}
	cpu->has_leaf_1 |= leaf->leaf == 1;
	cpu->is_whole |= line->ends_table;
	cpu->leaf = leaf->leaf;
	cpu->subleaf = leaf->subleaf;
	cpu->line = line_number;
}

static bool check_line(enum model_line_shape shape, const struct model_dump_line *line,
		       bool has_ending, uint32_t number, struct model_dump_report *report)
{
	bool is_unfinished = shape == LINE_BROKEN || line->has_open_comment ||
			     (shape == LINE_BEGUN && report->cpus);

	if (!has_ending && is_unfinished)
		return refuse(report, MODEL_DUMP_CUT_LINE, number,
			      "the dump is truncated in the middle of this line; copy the whole "
			      "file, or make a new one with 'cpuid -r -1'");
	if (shape == LINE_BROKEN)
		return refuse(report, MODEL_DUMP_BAD_LINE, number,
			      "this CPUID line does not hold four registers of eight hex digits; "
			      "mend it, or make a new dump with 'cpuid -r -1'");
	if (shape == LINE_LEAF && line->leaf.leaf != 0 && !report->cpus)
		return refuse_missing(report, number, 0);
	return true;
}

static bool read_lines(struct model_cpu *cpu, struct source *source, uint32_t index,
		       struct model_dump_report *report)
{
	struct progress progress;
	bool has_text = false;

	model_clear(&progress, sizeof(progress));
	while (source->at < source->end) {
		char text[LINE_BYTES];
		struct model_dump_line line;
		bool has_ending = next_line(source, text);

		if (!text[0])
			continue;
		has_text = true;

		enum model_line_shape shape = model_read_dump_line(text, &line);
		if (!check_line(shape, &line, has_ending, source->line, report))
			return false;
		if (shape != LINE_LEAF)
			continue;
		if (line.leaf.leaf == 0) {
			if (report->cpus && report->cpus - 1 == index &&
			    !check_whole(&progress, report))
				return false;
			report->cpus++;
		}
		advance(&progress, &line, source->line);
		if (report->cpus - 1 == index)
			model_add_leaf(cpu, &line.leaf);
	}
	if (!has_text)
		return refuse(report, MODEL_DUMP_EMPTY, 0,
			      "the file is empty; make a CPUID dump with 'cpuid -r -1'");
	if (!report->cpus)
		return refuse(report, MODEL_DUMP_FOREIGN, 0,
			      "this is not a CPUID dump: no line holds a leaf and its registers; "
			      "make one with 'cpuid -r -1', AIDA64 or libcpuid");
	return check_whole(&progress, report);
}

bool model_cpu_from_dump(struct model_cpu *cpu, const void *text, size_t length, uint32_t index,
			 struct model_dump_report *report)
{
	struct source source;

	model_clear(report, sizeof(*report));
	model_clear(cpu, sizeof(*cpu));
	if (length > MODEL_MAX_DUMP_BYTES) {
		refuse(report, MODEL_DUMP_TOO_LARGE, 0, "a CPUID dump may be at most ");
		say_number(report, MODEL_MAX_DUMP_BYTES >> 20, 10);
		say(report, " MiB; make one of a single CPU with 'cpuid -r -1'");
		return false;
	}
	source.at = length ? text : "";
	source.end = source.at + length;
	source.line = 0;
	if (!read_lines(cpu, &source, index, report))
		return false;
	if (index >= report->cpus) {
		refuse(report, MODEL_DUMP_NO_SUCH_CPU, 0, "the dump has no logical CPU ");
		say_number(report, index, 10);
		say(report, "; choose one from 0 to ");
		say_number(report, report->cpus - 1, 10);
		return false;
	}
	model_describe(cpu);
	return true;
}

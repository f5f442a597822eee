/* tare report: views and exports of recordings. */
#include "cli/commands.h"

#include "base/exit_status.h"
#include "base/flags.h"
#include "base/words.h"
#include "report/report.h"

#include <errno.h>

#define DEFAULT_FILE "tare.rec"

/* The formats go in at the %s. */
static const char help[] =
	"Usage: tare report [FLAGS] [FILE...]\n"
	"\n"
	"Shows where the cost is, in files from 'tare record' and 'tare trace' (by default "
	"tare.rec)\n"
	"or in raw BTS records. Several files, or results of 'tare stat --format json', are "
	"summed,\n"
	"with the least, mean and most for each.\n"
	"\n"
	"Views (by default, the top functions):\n"
	"  --lines                 the top source lines\n"
	"  --callers FUNCTION      its callers and its callees (also --callees)\n"
	"  --annotate FUNCTION     its source, with counts\n"
	"  --disassemble FUNCTION  its instructions, with counts\n"
	"  --branches              the hot branches, and how often each was taken\n"
	"  --list                  a trace's branches, in order\n"
	"  --diff OLD NEW          what changed from one file to the other\n"
	"  --frames                the slowest frames, by region\n"
	"\n"
	"Flags:\n"
	"  -e, --event EVENT       the event to sort by or export; by default the first\n"
	"  -n, --top N|all         how many rows\n"
	"  --sort self|total       a function's own cost, or that with all that it calls\n"
	"  --inline                count inlined functions as functions\n"
	"  --module NAME           only this program or library\n"
	"  --thread TID            only this thread\n"
	"  --symbols PATH          a binary or debug file, or a folder of them; may be repeated\n"
	"  --source FOLDER         where the sources are now; may be repeated\n"
	"  --binary FILE[@BASE]    the ELF file of raw BTS records; may be repeated\n"
	"  --bts                   read raw BTS records even if they do not look like branches\n"
	"  --format FORMAT         %s\n"
	"  -o, --output FILE       write there; a name in .html or .json also sets the format\n"
	"\n"
	"Examples:\n"
	"  tare report --annotate parse_line\n"
	"  tare report -o profile.html\n"
	"  tare report --diff before.rec after.rec\n"
	"  tare report --format bolt -o app.preagg app.trace\n"
	"  tare report rank-*.rec\n";

/* The flags of the views come first, each at its view's number. */
enum report_flag {
	FLAG_CALLEES = VIEW_COUNT,
	FLAG_HELP,
	FLAG_EVENT,
	FLAG_TOP,
	FLAG_SORT,
	FLAG_INLINE,
	FLAG_MODULE,
	FLAG_THREAD,
	FLAG_SYMBOLS,
	FLAG_SOURCE,
	FLAG_BINARY,
	FLAG_BTS,
	FLAG_FORMAT,
	FLAG_OUTPUT,
	FLAG_COUNT
};

static const struct flag flags[FLAG_COUNT] = {
	[VIEW_FUNCTIONS] = { "--functions", 0, FLAG_PLAIN },
	[VIEW_LINES] = { "--lines", 0, FLAG_PLAIN },
	[VIEW_CALLERS] = { "--callers", 0, FLAG_WITH_VALUE },
	[VIEW_SOURCE] = { "--annotate", 0, FLAG_WITH_VALUE },
	[VIEW_DISASSEMBLY] = { "--disassemble", 0, FLAG_WITH_VALUE },
	[VIEW_BRANCHES] = { "--branches", 0, FLAG_PLAIN },
	[VIEW_LIST] = { "--list", 0, FLAG_PLAIN },
	[VIEW_DIFFERENCE] = { "--diff", 0, FLAG_PLAIN },
	[VIEW_FRAMES] = { "--frames", 0, FLAG_PLAIN },
	[FLAG_CALLEES] = { "--callees", 0, FLAG_WITH_VALUE },
	[FLAG_HELP] = { "--help", 'h', FLAG_PLAIN },
	[FLAG_EVENT] = { "--event", 'e', FLAG_WITH_VALUE },
	[FLAG_TOP] = { "--top", 'n', FLAG_WITH_VALUE },
	[FLAG_SORT] = { "--sort", 0, FLAG_WITH_VALUE },
	[FLAG_INLINE] = { "--inline", 0, FLAG_PLAIN },
	[FLAG_MODULE] = { "--module", 0, FLAG_WITH_VALUE },
	[FLAG_THREAD] = { "--thread", 0, FLAG_WITH_VALUE },
	[FLAG_SYMBOLS] = { "--symbols", 0, FLAG_WITH_VALUE },
	[FLAG_SOURCE] = { "--source", 0, FLAG_WITH_VALUE },
	[FLAG_BINARY] = { "--binary", 0, FLAG_WITH_VALUE },
	[FLAG_BTS] = { "--bts", 0, FLAG_PLAIN },
	[FLAG_FORMAT] = { "--format", 0, FLAG_WITH_VALUE },
	[FLAG_OUTPUT] = { "--output", 'o', FLAG_WITH_VALUE },
};

static int set_view(struct report_request *request, enum view view, const char *function)
{
	if (request->view &&
	    (request->view != view || (function && strcmp(function, request->function) != 0)))
		return fail(TARE_EINVAL, "%s and %s are two views; ask for one at a time",
			    request->view_flag, flags[view].name);
	request->view = view;
	request->view_flag = flags[view].name;
	request->function = function;
	return 0;
}

static int add_place(string_list *list, const char *flag, const char *path)
{
	if (access(path, F_OK))
		return fail(TARE_EINVAL, "%s cannot be '%s': %s; check the path", flag, path,
			    strerror(errno));
	/* The room after the last is zeroed, and so ends the list. */
	return ARRAY_RESERVE(*list, list->count + 2) && ARRAY_ADD(*list, path)
		       ? 0
		       : fail_out_of_memory();
}

static int add_binary(struct report_request *request, const char *word)
{
	const char *at = access(word, F_OK) ? strrchr(word, '@') : NULL;
	struct profile_binary binary = { 0 };
	char *end = NULL;

	errno = 0;
	binary.base = at ? strtoull(at + 1, &end, 16) : 0;
	if (at && (errno || *end || end == at + 1))
		return fail(TARE_EINVAL,
			    "--binary cannot be '%s'; give a file, or FILE@BASE with BASE in "
			    "hexadecimal",
			    word);
	binary.path = strndup(word, at ? (size_t)(at - word) : strlen(word));
	if (binary.path && ARRAY_ADD(request->profile.binaries, binary))
		return 0;
	free((char *)binary.path);
	return fail_out_of_memory();
}

static int take_flag(struct report_request *request, const struct flag_reader *reader, int flag)
{
	const char *value = reader->value;

	switch (flag) {
	case FLAG_EVENT:
		request->profile.event = value;
		return 0;
	case FLAG_TOP:
		request->top = UINT32_MAX;
		return words_equal(value, "all")
			       ? 0
			       : flags_number(reader, flag, UINT32_MAX, &request->top);
	case FLAG_SORT:
		request->sorts_by_total = words_equal(value, "total");
		if (request->sorts_by_total || words_equal(value, "self"))
			return 0;
		return fail(TARE_EINVAL,
			    "--sort cannot be '%s'; give self or total, and -e for the event",
			    value);
	case FLAG_INLINE:
		request->profile.wants_inlined = true;
		return 0;
	case FLAG_MODULE:
		request->module = value;
		return 0;
	case FLAG_THREAD:
		return flags_number(reader, flag, INT32_MAX,
				    (uint32_t *)&request->profile.thread_id);
	case FLAG_SYMBOLS:
		return add_place(&request->profile.symbol_places, flags[flag].name, value);
	case FLAG_SOURCE:
		return add_place(&request->source_folders, flags[flag].name, value);
	case FLAG_BINARY:
		return add_binary(request, value);
	case FLAG_BTS:
		request->has_raw_records = true;
		return 0;
	case FLAG_FORMAT:
		return report_set_format(request, value);
	case FLAG_OUTPUT:
		request->output.path = strcmp(value, "-") != 0 ? value : NULL;
		return 0;
	default:
		return set_view(request, flag == FLAG_CALLEES ? VIEW_CALLERS : (enum view)flag,
				value);
	}
}

static int print_help(void)
{
	struct text formats = { 0 }, text = { 0 };

	report_list_formats(&formats);
	text_printf(&text, help, text_string(&formats));

	int error = output_string(STDOUT_FILENO, text_string(&text));
	text_free(&formats);
	text_free(&text);
	return error;
}

static int read_and_run(struct report_request *request, char **words)
{
	struct flag_reader reader = { "report", flags, FLAG_COUNT, words, NULL };
	bool are_files = false;
	int error = 0;

	while (*reader.words && !error) {
		are_files |= !strcmp(*reader.words, "--") && reader.words++;

		int flag = are_files ? FLAG_COUNT : flags_next(&reader);
		if (flag == FLAG_HELP)
			return print_help();
		if (flag < FLAG_COUNT)
			error = flag < 0 ? flag : take_flag(request, &reader, flag);
		else if (*reader.words && !ARRAY_ADD(request->files, *reader.words++))
			error = fail_out_of_memory();
	}
	if (!error && !request->files.count && !ARRAY_ADD(request->files, DEFAULT_FILE))
		error = fail_out_of_memory();
	return error ? error : report_run(request);
}

int report_command(char **words)
{
	struct report_request request = { .output.fd = STDOUT_FILENO };
	int error = read_and_run(&request, words);

	foreach (binary, request.profile.binaries)
		free((char *)binary->path);
	free(request.profile.binaries.items);
	free(request.profile.symbol_places.items);
	free(request.source_folders.items);
	free(request.files.items);
	return error ? output_error(EXIT_USAGE) : 0;
}

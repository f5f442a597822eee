#include "formats.h"

#include "base/words.h"
#include "report/views/views.h"

/* The first is the default. */
static const struct report_format formats[] = {
	{ "text", NULL, TAKES_VIEWS, views_put },
	{ "json", ".json", TAKES_VIEWS | IS_JSON, views_put },
	{ "html", ".html", NEEDS_PROFILE, page_put },
	{ "callgrind", NULL, NEEDS_COSTS, export_callgrind },
	{ "folded", NULL, NEEDS_COSTS, export_folded },
	{ "brstack", NULL, NEEDS_PROFILE, export_brstack },
	{ "bolt", NULL, NEEDS_PROFILE | TAKES_MODULE, export_bolt },
	{ "bts", NULL, IS_BINARY, export_bts },
	{ "timeline", NULL, 0, export_timeline },
};

void report_list_formats(struct text *text)
{
	for (size_t i = 0; i < ARRAY_COUNT(formats); i++) {
		text_add(text, !i ? "" : i + 1 < ARRAY_COUNT(formats) ? ", " : " or ");
		text_add(text, formats[i].name);
	}
}

int report_set_format(struct report_request *request, const char *name)
{
	struct text names = { 0 };

	for (size_t i = 0; i < ARRAY_COUNT(formats); i++) {
		if (words_equal(name, formats[i].name)) {
			request->format = &formats[i];
			return 0;
		}
	}
	report_list_formats(&names);
	error_set("--format cannot be '%s'; give %s", name, text_string(&names));
	text_free(&names);
	return TARE_EINVAL;
}

const struct report_format *format_of_request(const struct report_request *request)
{
	const char *ending = request->output.path ? strrchr(request->output.path, '.') : NULL;

	if (request->format)
		return request->format;
	for (size_t i = 0; ending && i < ARRAY_COUNT(formats); i++)
		if (formats[i].ending && words_equal(ending, formats[i].ending))
			return &formats[i];
	return formats;
}

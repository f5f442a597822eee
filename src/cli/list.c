/* tare list: the events, and where each can be counted on this machine. */
#include "base/flags.h"
#include "commands.h"
#include "doctor/doctor.h"

#include "base/wording.h"

#include <stdio.h>
#include <string.h>

#define NAME_WIDTH 22
#define BACKENDS_WIDTH 11

static const char help[] =
	"Usage: tare list [WORD] [--format text|json] [-o FILE]\n"
	"\n"
	"Shows the events and presets, and the backends that can count each on this machine.\n"
	"WORD keeps those that have it in their name or description, or that are of that kind:\n"
	"exact, simulated, hardware, kernel, clock, model or preset.\n"
	"\n"
	"Examples:\n"
	"  tare list\n"
	"  tare list cache\n"
	"  tare list model --format json\n";

struct listing {
	const char *word; /* "" for all */
	json_t *events;
	json_t *presets;
	bool has_pmu;
	struct suggestion nearest;
};

static const struct kind {
	const char *name;
	uint32_t source;
	const char *heading;
} kinds[] = {
	{ "exact", FROM_TRACER, "Counted exactly on the " TRACER_NAME " backend" },
	{ "simulated", FROM_SIMULATOR, "Simulated" },
	{ "hardware", FROM_PMU, "Counted only by a PMU" },
	{ "kernel", FROM_KERNEL, "Counted by the kernel" },
	{ "clock", FROM_CLOCK, "Clocks" },
	{ "model", 0, "This CPU's own, from libpfm4" },
};

static bool is_wanted(const struct listing *listing, const char *kind, const char *name,
		      const char *description)
{
	return !listing->word[0] || words_equal(listing->word, kind) ||
	       words_contain(name, listing->word) || words_contain(description, listing->word);
}

static bool plan_on(struct plan *plan, const struct backend *backend, const char *events)
{
	char options[64];

	snprintf(options, sizeof(options), "backend=%s", backend->name);
	return !plan_make(plan, events, options) && plan->backend == backend;
}

static void add_named_event(struct listing *listing, const struct event_info *info)
{
	const struct kind *kind = kinds;
	struct plan plan;

	while (kind->source && !(kind->source & info->sources))
		kind++;
	suggestion_offer(&listing->nearest, info->name);
	if (!is_wanted(listing, kind->name, info->name, info->description) &&
	    !(info->alias && words_contain(info->alias, listing->word)))
		return;

	json_t *names = json_array();
	for (const struct backend *const *backend = backends; *backend; backend++)
		if (plan_on(&plan, *backend, info->name))
			json_array_append_new(names, json_string((*backend)->name));

	bool is_refused = !json_array_size(names) && plan_make(&plan, info->name, "backend=auto");
	json_array_append_new(listing->events,
			      json_pack("{s:s, s:s*, s:s, s:s, s:o, s:s*}", "name", info->name,
					"alias", info->alias, "kind", kind->name, "description",
					info->description, "backends", names, "reason",
					is_refused ? tare_last_error() : NULL));
}

static void add_model_event(void *context, const char *name, const char *description)
{
	struct listing *listing = context;

	description = description ? description : "";
	if (!is_wanted(listing, "model", name, description))
		return;
	json_array_append_new(listing->events,
			      json_pack("{s:o, s:s, s:o, s:[s*]}", "name", document_string(name),
					"kind", "model", "description",
					document_string(description), "backends",
					listing->has_pmu ? "perf" : NULL));
}

static void add_preset(struct listing *listing, enum preset preset)
{
	const char *name = preset_names[preset];
	struct plan plan;

	for (const struct backend *const *backend = backends; *backend; backend++) {
		if (!is_wanted(listing, "preset", name, "") || !plan_on(&plan, *backend, name))
			continue;

		json_t *members = json_array();
		for (uint32_t i = 0; i < plan.events.count; i++)
			json_array_append_new(members, json_string(plan.events.events[i].name));
		json_array_append_new(listing->presets,
				      json_pack("{s:s, s:s, s:o}", "name", name, "backend",
						(*backend)->name, "events", members));
	}
}

static void put_joined(struct text *text, const json_t *strings)
{
	for (size_t i = 0; i < json_array_size(strings); i++)
		text_printf(text, "%s%s", i ? "," : "",
			    json_string_value(json_array_get(strings, i)));
}

static void put_event(struct text *text, const struct output *output, const json_t *event)
{
	struct text names = { 0 };

	put_joined(&names, json_object_get(event, "backends"));
	text_printf(text, "  %-*s ", NAME_WIDTH, document_member(event, "name"));
	output_paint(text, output, names.length ? COLOUR_GREEN : COLOUR_DIM, -BACKENDS_WIDTH,
		     names.length ? names.data : "not here");
	text_add_visible(text, document_member(event, "description"));
	if (json_object_get(event, "alias"))
		text_printf(text, " (or '%s')", document_member(event, "alias"));
	text_add(text, "\n");
	text->has_failed |= names.has_failed;
	text_free(&names);
}

static void put_heading(struct text *text, const struct output *output, const char *heading)
{
	text_add(text, text->length ? "\n" : "");
	output_paint(text, output, COLOUR_BOLD, 0, heading);
	text_add(text, "\n");
}

static void put_kind(struct text *text, const struct output *output, const struct listing *listing,
		     const struct kind *kind)
{
	/* A CPU has hundreds of its own, which would push the rest off the screen. */
	bool is_folded = !kind->source && !listing->word[0];
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(listing->events); i++) {
		const json_t *event = json_array_get(listing->events, i);

		if (strcmp(document_member(event, "kind"), kind->name) != 0)
			continue;
		if (!count++)
			put_heading(text, output, kind->heading);
		if (!is_folded)
			put_event(text, output, event);
	}
	if (count && is_folded)
		text_printf(text, "  %zu names%s; see 'tare list model', or 'tare list WORD'\n",
			    count, listing->has_pmu ? "" : ", which need a PMU");
}

static void put_listing(struct text *text, const struct output *output,
			const struct listing *listing)
{
	for (size_t i = 0; i < ARRAY_COUNT(kinds); i++)
		put_kind(text, output, listing, &kinds[i]);
	for (size_t i = 0; i < json_array_size(listing->presets); i++) {
		const json_t *preset = json_array_get(listing->presets, i);

		if (!i)
			put_heading(text, output, "Presets");
		text_printf(text, "  %-*s %-*s", NAME_WIDTH, document_member(preset, "name"),
			    BACKENDS_WIDTH, document_member(preset, "backend"));
		put_joined(text, json_object_get(preset, "events"));
		text_add(text, "\n");
	}
	if (!listing->word[0])
		text_add(text,
			 "\nA PMU also takes raw codes, such as r412e, and ':u' or ':k' after a "
			 "name.\n'tare doctor' says why an event is not here.\n");
	if (text->length)
		return;
	text_add(text, "No event matches '");
	text_add_visible(text, listing->word);
	if (listing->nearest.best)
		text_printf(text, "'; did you mean '%s'?\n", listing->nearest.best);
	else
		text_add(text, "'; 'tare list' shows them all.\n");
}

int list_command(char **words)
{
	const char *word = NULL;
	struct text text = { 0 };
	struct output output;
	int status;

	if (!flags_read_for_report("list", words, help, &output, &word, &status))
		return status;

	json_t *document = document_new("tare-list");
	struct listing listing = { .word = word ? word : "",
				   .events = json_array(),
				   .presets = json_array(),
				   .has_pmu = doctor_counts_model_events() };
	listing.nearest.word = listing.word;
	for (uint32_t id = 0; id < NAMED_EVENTS; id++)
		add_named_event(&listing, &event_infos[id]);
	if (!model_events_visit(add_model_event, &listing))
		fputs("tare: this CPU's own events are left out, since libpfm4 cannot be loaded; "
		      "install it\n",
		      stderr);
	for (enum preset preset = 0; preset < PRESETS; preset++)
		add_preset(&listing, preset);
	if (output.format == FORMAT_TEXT)
		put_listing(&text, &output, &listing);
	json_object_set_new(document, "events", listing.events);
	json_object_set_new(document, "presets", listing.presets);
	return document_report(&output, document, &text) ? output_error(EXIT_USAGE) : 0;
}

/* The events and presets, and where each can be counted on this machine. */
#include "doctor.h"

#include "base/table.h"
#include "base/wording.h"
#include "base/words.h"
#include "count/count.h"
#include "doctor/machine/machine.h"

#include <stdio.h>

#define WIDEST_NAME 22u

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

#define MODEL_KIND (&kinds[ARRAY_COUNT(kinds) - 1])

/* Each list of names ends in NULL. */
struct listed_event {
	char name[EVENT_NAME_BYTES];
	const char *alias; /* may be NULL */
	const char *description;
	const struct kind *kind;
	const char *backends[MAX_BACKENDS + 1];
	struct text reason; /* why none can count it, or empty */
};

struct listed_preset {
	const char *name, *backend;
	const char *events[TARE_MAX_EVENTS + 1];
};

struct listing {
	const char *word; /* "" for all */
	ARRAY(struct listed_event) events;
	ARRAY(struct listed_preset) presets;
	bool has_pmu, has_failed;
	struct suggestion nearest;
};

static bool is_wanted(const struct listing *listing, const char *kind, const char *name,
		      const char *description)
{
	return !listing->word[0] || words_equal(listing->word, kind) ||
	       words_contain(name, listing->word) || words_contain(description, listing->word);
}

static bool plan_on(struct plan *plan, const struct backend *backend, const char *events)
{
	return !backend->is_on_request && !plan_make_on(plan, backend, events, "") &&
	       plan->backend == backend;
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

	struct listed_event event = { .alias = info->alias,
				      .description = info->description,
				      .kind = kind };
	const char **next = event.backends;
	snprintf(event.name, sizeof(event.name), "%s", info->name);
	for (const struct backend *const *backend = backends; *backend; backend++)
		if (plan_on(&plan, *backend, info->name))
			*next++ = (*backend)->name;
	if (!*event.backends && plan_make(&plan, info->name, "backend=auto"))
		text_add(&event.reason, tare_last_error());
	listing->has_failed |= !ARRAY_ADD(listing->events, event) || event.reason.has_failed;
}

/* libpfm4's descriptions are constants. */
static void add_model_event(void *context, const char *name, const char *description)
{
	struct listing *listing = context;
	struct listed_event event = { .description = description ? description : "",
				      .kind = MODEL_KIND,
				      .backends = { listing->has_pmu ? "perf" : NULL } };

	snprintf(event.name, sizeof(event.name), "%s", name);
	if (is_wanted(listing, MODEL_KIND->name, name, event.description))
		listing->has_failed |= !ARRAY_ADD(listing->events, event);
}

static void add_preset(struct listing *listing, const char *name)
{
	struct plan plan;

	for (const struct backend *const *backend = backends; *backend; backend++) {
		struct listed_preset preset = { .name = name, .backend = (*backend)->name };

		if (!is_wanted(listing, "preset", name, "") || !plan_on(&plan, *backend, name))
			continue;
		for (uint32_t i = 0; i < plan.events.count; i++)
			preset.events[i] = event_infos[plan.events.events[i].id].name;
		listing->has_failed |= !ARRAY_ADD(listing->presets, preset);
	}
}

static void put_joined(struct table *table, enum cell_kind kind, const char *const *names)
{
	struct text joined = { 0 };

	for (size_t i = 0; names[i]; i++)
		text_printf(&joined, "%s%s", i ? "," : "", names[i]);
	table->strings.has_failed |= joined.has_failed;
	table_printf(table, kind, "%s", joined.length ? joined.data : "not here");
	text_free(&joined);
}

static void put_event(struct table *table, const struct listed_event *event)
{
	/* A CPU's own names may be very long, and would push all else aside. */
	table_printf(table, strlen(event->name) > WIDEST_NAME ? CELL_LOOSE : CELL_LEFT, "  %s",
		     event->name);
	table->colour = *event->backends ? COLOUR_GREEN : COLOUR_DIM;
	put_joined(table, CELL_LEFT, event->backends);
	table->colour = COLOUR_NONE;
	if (event->alias)
		table_printf(table, CELL_LOOSE, "%s (or '%s')", event->description, event->alias);
	else
		table_printf(table, CELL_LOOSE, "%s", event->description);
	table_end_row(table);
}

static void put_heading(struct table *table, const char *heading)
{
	if (table->cells.count)
		table_end_row(table);
	table->colour = COLOUR_BOLD;
	table_printf(table, CELL_LOOSE, "%s", heading);
	table_end_row(table);
}

static void put_kind(struct table *table, const struct listing *listing, const struct kind *kind)
{
	/* A CPU has hundreds of its own, which would push the rest off the screen. */
	bool is_folded = kind == MODEL_KIND && !listing->word[0];
	size_t count = 0;

	foreach (event, listing->events) {
		if (event->kind == kind && !count++)
			put_heading(table, kind->heading);
		if (event->kind == kind && !is_folded)
			put_event(table, event);
	}
	if (!count || !is_folded)
		return;
	table_printf(table, CELL_LOOSE, "  %zu names%s; see 'tare list model', or 'tare list WORD'",
		     count, listing->has_pmu ? "" : ", which need a PMU");
	table_end_row(table);
}

static void write_text(struct text *text, const struct output *output,
		       const struct listing *listing)
{
	struct table table = { .has_colour = output_has_colour(output) };

	for (size_t i = 0; i < ARRAY_COUNT(kinds); i++)
		put_kind(&table, listing, &kinds[i]);
	if (listing->presets.count)
		put_heading(&table, "Presets");
	foreach (preset, listing->presets) {
		table_printf(&table, CELL_LEFT, "  %s", preset->name);
		table_printf(&table, CELL_LEFT, "%s", preset->backend);
		put_joined(&table, CELL_LOOSE, preset->events);
		table_end_row(&table);
	}
	table_finish(&table, text);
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

static void write_json(struct json *json, const struct listing *listing)
{
	json_open_document(json, "tare-list");
	json_open_array(json, "events");
	foreach (event, listing->events) {
		json_open_object(json, NULL);
		json_put_string(json, "name", event->name);
		if (event->alias)
			json_put_string(json, "alias", event->alias);
		json_put_string(json, "kind", event->kind->name);
		json_put_string(json, "description", event->description);
		json_put_strings(json, "backends", event->backends);
		if (event->reason.length)
			json_put_string(json, "reason", event->reason.data);
		json_close(json);
	}
	json_close(json);
	json_open_array(json, "presets");
	foreach (preset, listing->presets) {
		json_open_object(json, NULL);
		json_put_string(json, "name", preset->name);
		json_put_string(json, "backend", preset->backend);
		json_put_strings(json, "events", preset->events);
		json_close(json);
	}
	json_close(json);
	json_close(json);
}

bool doctor_list_events(struct text *text, const struct output *output, const char *word)
{
	struct listing listing = { .word = word,
				   .has_pmu = doctor_counts_model_events(),
				   .nearest.word = word };

	for (uint32_t id = 0; id < NAMED_EVENTS; id++)
		add_named_event(&listing, &event_infos[id]);

	bool has_library = model_events_visit(add_model_event, &listing);
	for (enum preset preset = 0; preset < PRESETS; preset++)
		add_preset(&listing, preset_names[preset]);
	text->has_failed |= listing.has_failed;
	if (output->format == FORMAT_JSON)
		write_json(&(struct json){ .text = text }, &listing);
	else
		write_text(text, output, &listing);
	foreach (event, listing.events)
		text_free(&event->reason);
	free(listing.events.items);
	free(listing.presets.items);
	return has_library;
}

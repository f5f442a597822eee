/* The events and presets, and where each can be counted on this machine. */
#include "doctor.h"

#include "base/table.h"
#include "base/wording.h"
#include "base/words.h"
#include "count/count.h"
#include "doctor/machine/machine.h"

#define WIDEST_NAME 22u
#define NO_NAME(backend) NULL,

/* In the order of event_infos. */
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

struct listing {
	const char *word; /* "" for all */
	bool has_pmu;
	struct suggestion nearest;
	struct draft draft;
	struct table table;
	const char *heading; /* the latest */
	size_t folded_count;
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

static void put_heading(struct listing *listing, const char *heading)
{
	if (listing->heading == heading)
		return;
	if (listing->heading)
		table_end_row(&listing->table);
	listing->heading = heading;
	listing->table.colour = COLOUR_BOLD;
	table_printf(&listing->table, CELL_LOOSE, "%s", heading);
	table_end_row(&listing->table);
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

static void put_row(struct table *table, const struct event_info *event, const char *const *able)
{
	/* A CPU's own names may be very long, and would push all else aside. */
	table_printf(table, strlen(event->name) > WIDEST_NAME ? CELL_LOOSE : CELL_LEFT, "  %s",
		     event->name);
	table->colour = *able ? COLOUR_GREEN : COLOUR_DIM;
	put_joined(table, CELL_LEFT, able);
	table->colour = COLOUR_NONE;
	if (event->alias)
		table_printf(table, CELL_LOOSE, "%s (or '%s')", event->description, event->alias);
	else
		table_printf(table, CELL_LOOSE, "%s", event->description);
	table_end_row(table);
}

/* `able` names the backends that can count it, up to a NULL. `reason` may say why none can. */
static void write_event(struct listing *listing, const struct kind *kind,
			const struct event_info *event, const char *const *able, const char *reason)
{
	struct json *json = &listing->draft.json;

	if (listing->draft.output->format == FORMAT_TEXT) {
		put_heading(listing, kind->heading);
		/* A CPU has hundreds of its own, which would push the rest off the screen. */
		if (kind == MODEL_KIND && !listing->word[0])
			listing->folded_count++;
		else
			put_row(&listing->table, event, able);
		return;
	}
	json_open_object(json, NULL);
	json_put_string(json, "name", event->name);
	if (event->alias)
		json_put_string(json, "alias", event->alias);
	json_put_string(json, "kind", kind->name);
	json_put_string(json, "description", event->description);
	json_put_strings(json, "backends", able);
	if (reason)
		json_put_string(json, "reason", reason);
	json_close(json);
}

static void add_named_event(struct listing *listing, const struct event_info *info)
{
	const char *able[] = { BACKENDS(NO_NAME) NULL }, **next = able;
	const struct kind *kind = kinds;
	struct plan plan;

	while (kind->source && !(kind->source & info->sources))
		kind++;
	suggestion_offer(&listing->nearest, info->name);
	if (!is_wanted(listing, kind->name, info->name, info->description) &&
	    !(info->alias && words_contain(info->alias, listing->word)))
		return;
	for (const struct backend *const *backend = backends; *backend; backend++)
		if (plan_on(&plan, *backend, info->name))
			*next++ = (*backend)->name;
	write_event(listing, kind, info, able,
		    !*able && plan_make(&plan, info->name, "backend=auto") ? tare_last_error()
									   : NULL);
}

static void add_model_event(void *context, const char *name, const char *description)
{
	struct listing *listing = context;
	const struct event_info info = { .name = name,
					 .description = description ? description : "" };
	const char *const able[] = { listing->has_pmu ? "perf" : NULL, NULL };

	if (is_wanted(listing, MODEL_KIND->name, name, info.description))
		write_event(listing, MODEL_KIND, &info, able, NULL);
}

static void add_preset(struct listing *listing, const char *name, const struct backend *backend)
{
	const char *events[TARE_MAX_EVENTS + 1] = { NULL };
	struct json *json = &listing->draft.json;
	struct plan plan;

	if (!is_wanted(listing, "preset", name, "") || !plan_on(&plan, backend, name))
		return;
	for (uint32_t i = 0; i < plan.events.count; i++)
		events[i] = plan.events.events[i].name;
	put_heading(listing, "Presets");
	table_printf(&listing->table, CELL_LEFT, "  %s", name);
	table_printf(&listing->table, CELL_LEFT, "%s", backend->name);
	put_joined(&listing->table, CELL_LOOSE, events);
	table_end_row(&listing->table);

	json_open_object(json, NULL);
	json_put_string(json, "name", name);
	json_put_string(json, "backend", backend->name);
	json_put_strings(json, "events", events);
	json_close(json);
}

static void put_advice(struct text *text, const struct listing *listing)
{
	if (!listing->word[0])
		text_add(text,
			 "\nA PMU also takes raw codes, such as r412e, and ':u' or ':k' after a "
			 "name.\n'tare doctor' says why an event is not here.\n");
	if (listing->heading)
		return;
	text_add(text, "No event matches '");
	text_add_visible(text, listing->word);
	if (listing->nearest.best)
		text_printf(text, "'; did you mean '%s'?\n", listing->nearest.best);
	else
		text_add(text, "'; 'tare list' shows them all.\n");
}

bool doctor_list_events(struct text *text, const struct output *output, const char *word)
{
	struct listing listing = { .word = word,
				   .has_pmu = doctor_counts_model_events(),
				   .nearest.word = word,
				   .table.has_colour = output_has_colour(output) };
	struct json *json = &listing.draft.json;

	draft_open(&listing.draft, text, output, "tare-list");
	json_open_array(json, "events");
	for (uint32_t id = 0; id < NAMED_EVENTS; id++)
		add_named_event(&listing, &event_infos[id]);

	bool has_library = model_events_visit(add_model_event, &listing);
	if (listing.folded_count) {
		table_printf(&listing.table, CELL_LOOSE,
			     "  %zu names%s; see 'tare list model', or 'tare list WORD'",
			     listing.folded_count, listing.has_pmu ? "" : ", which need a PMU");
		table_end_row(&listing.table);
	}
	json_close(json);
	json_open_array(json, "presets");
	for (enum preset preset = 0; preset < PRESETS; preset++)
		for (const struct backend *const *backend = backends; *backend; backend++)
			add_preset(&listing, preset_names[preset], *backend);
	json_close(json);
	table_finish(&listing.table, listing.draft.text);
	put_advice(listing.draft.text, &listing);
	draft_close(&listing.draft);
	return has_library;
}

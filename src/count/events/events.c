#include "events.h"

#include "base/error.h"
#include "base/wording.h"
#include "base/words.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_RAW_DIGITS 16u
#define HEX_DIGITS "0123456789abcdefABCDEF"
#define TIME_INSTEAD "'time' or 'tsc' for how long, or 'instructions' for how much work"

const struct event_info event_infos[NAMED_EVENTS] = {
	[EVENT_INSTRUCTIONS] = { "instructions", NULL, FROM_TRACER | FROM_PMU,
				 "instructions retired",
				 "'instructions' on the " TRACER_NAME " backend" },
	[EVENT_BRANCHES] = { "branches", "branch-instructions", FROM_TRACER | FROM_PMU,
			     "jumps, calls and returns, taken or not",
			     "'branches' on the " TRACER_NAME " backend" },
	[EVENT_TAKEN_BRANCHES] = { "taken-branches", NULL, FROM_TRACER, "branches that were taken",
				   NULL },
	[EVENT_CONDITIONAL_BRANCHES] = { "conditional-branches", NULL, FROM_TRACER,
					 "jcc, jrcxz and loop, taken or not", NULL },
	[EVENT_CALLS] = { "calls", NULL, FROM_TRACER, "direct and indirect calls", NULL },
	[EVENT_LOADS] = { "loads", NULL, FROM_TRACER, "memory operands read", NULL },
	[EVENT_STORES] = { "stores", NULL, FROM_TRACER, "memory operands written", NULL },
	[EVENT_SIM_BRANCH_MISSES] = { "sim.branch-misses", NULL, FROM_SIMULATOR,
				      "branches that a model predictor got wrong", NULL },
	[EVENT_SIM_L1I_MISSES] = { "sim.l1i-misses", NULL, FROM_SIMULATOR,
				   "misses in a model first-level instruction cache", NULL },
	[EVENT_SIM_L1D_MISSES] = { "sim.l1d-misses", NULL, FROM_SIMULATOR,
				   "misses in a model first-level data cache", NULL },
	[EVENT_SIM_LLC_REFERENCES] = { "sim.llc-references", NULL, FROM_SIMULATOR,
				       "accesses that reached a model last-level cache", NULL },
	[EVENT_SIM_LLC_MISSES] = { "sim.llc-misses", NULL, FROM_SIMULATOR,
				   "misses in a model last-level cache", NULL },
	[EVENT_CYCLES] = { "cycles", "cpu-cycles", FROM_PMU, "core clock cycles", TIME_INSTEAD },
	[EVENT_REF_CYCLES] = { "ref-cycles", NULL, FROM_PMU, "cycles at a fixed reference rate",
			       "'tsc'" },
	[EVENT_BRANCH_MISSES] = { "branch-misses", NULL, FROM_PMU, "mispredicted branches",
				  "'sim.branch-misses', from a model" },
	[EVENT_CACHE_REFERENCES] = { "cache-references", NULL, FROM_PMU,
				     "accesses to the last-level cache (the L2 on AMD)",
				     "'sim.llc-references', from a model" },
	[EVENT_CACHE_MISSES] = { "cache-misses", NULL, FROM_PMU,
				 "misses in the last-level cache (the L2 on AMD)",
				 "'sim.llc-misses', from a model" },
	[EVENT_PAGE_FAULTS] = { "page-faults", "faults", FROM_KERNEL, "page faults", NULL },
	[EVENT_MINOR_FAULTS] = { "minor-faults", NULL, FROM_KERNEL, "page faults with no I/O",
				 NULL },
	[EVENT_MAJOR_FAULTS] = { "major-faults", NULL, FROM_KERNEL,
				 "page faults that waited for I/O", NULL },
	[EVENT_CONTEXT_SWITCHES] = { "context-switches", "cs", FROM_KERNEL,
				     "times that the thread gave up or lost its CPU", NULL },
	[EVENT_CPU_MIGRATIONS] = { "cpu-migrations", "migrations", FROM_KERNEL,
				   "moves to another CPU", NULL },
	[EVENT_TASK_CLOCK] = { "task-clock", NULL, FROM_KERNEL, "time on a CPU, in ns", NULL },
	[EVENT_TIME] = { "time", "duration_time", FROM_CLOCK, "elapsed time, in ns", NULL },
	[EVENT_TSC] = { "tsc", NULL, FROM_CLOCK, "elapsed ticks of the time-stamp counter", NULL },
};

const char *const preset_names[PRESETS] = { "@basic", "@branch", "@cache" };

/* Cuts a final ":u", ":k" or ":uk" off the name. */
static uint32_t take_rings(char *name)
{
	char *colon = strrchr(name, ':');
	uint32_t rings = 0;

	if (!colon || strspn(colon + 1, "ukUK") != strlen(colon + 1))
		return 0;
	rings |= strpbrk(colon, "uU") ? RING_USER : 0;
	rings |= strpbrk(colon, "kK") ? RING_KERNEL : 0;
	if (rings)
		*colon = '\0';
	return rings;
}

static bool find_named(struct event *event, const char *base)
{
	static const char *const suffixes[] = { "", ":u", ":k", ":uk" };

	for (uint32_t id = 0; id < NAMED_EVENTS; id++) {
		const struct event_info *info = &event_infos[id];
		bool by_alias = info->alias && words_equal(base, info->alias);

		if (!by_alias && !words_equal(base, info->name))
			continue;
		event->id = (enum event_id)id;
		event->sources = info->sources;
		snprintf(event->name, sizeof(event->name), "%s%s",
			 by_alias ? info->alias : info->name, suffixes[event->rings]);
		return true;
	}
	return false;
}

static bool find_raw(struct event *event, const char *base)
{
	if (base[0] != 'r' && base[0] != 'R')
		return false;

	const char *digits = base + (strncmp(base + 1, "0x", 2) ? 1 : 3);
	size_t length = strlen(digits);

	if (!length || length > MAX_RAW_DIGITS || strspn(digits, HEX_DIGITS) != length)
		return false;
	event->id = EVENT_RAW;
	event->sources = FROM_PMU;
	event->codes[event->code_count++] =
		(struct event_code){ EVERY_CORE_TYPE, strtoull(digits, NULL, 16), 0 };
	return true;
}

struct nearest_name {
	struct suggestion suggestion;
	char copy[EVENT_NAME_BYTES];
};

static void offer_model_event(void *context, const char *name, const char *description)
{
	struct nearest_name *nearest = context;

	(void)description;
	suggestion_offer(&nearest->suggestion, name);
	if (nearest->suggestion.best != name)
		return;
	snprintf(nearest->copy, sizeof(nearest->copy), "%s", name);
	nearest->suggestion.best = nearest->copy;
}

static int fail_unknown(const char *word, const char *base)
{
	struct nearest_name nearest = { .suggestion.word = base };

	for (uint32_t id = 0; id < NAMED_EVENTS; id++)
		suggestion_offer(&nearest.suggestion, event_infos[id].name);
	for (uint32_t preset = 0; preset < PRESETS; preset++)
		suggestion_offer(&nearest.suggestion, preset_names[preset]);
	if (!nearest.suggestion.best)
		model_events_visit(offer_model_event, &nearest);
	if (nearest.suggestion.best)
		return fail(TARE_EUNKNOWN, "unknown event '%s'; did you mean '%s'?", word,
			    nearest.suggestion.best);
	return fail(
		TARE_EUNKNOWN,
		"unknown event '%s'; 'tare list' shows the names, and any event of this CPU can "
		"be given by its code, such as r412e",
		word);
}

static int parse_event(struct event *event, const char *word)
{
	char base[EVENT_NAME_BYTES];

	memset(event, 0, sizeof(*event));
	snprintf(event->name, sizeof(event->name), "%s", word);
	snprintf(base, sizeof(base), "%s", word);
	event->rings = take_rings(base);
	if (find_named(event, base)) {
		if (event->rings && event->sources == FROM_CLOCK)
			return fail(TARE_EINVAL, "'%s': a clock runs in every ring; use '%s'", word,
				    event_infos[event->id].name);
		return 0;
	}
	if (find_raw(event, base))
		return 0;

	int error = model_event_find(event, base);
	return error == TARE_EUNKNOWN ? fail_unknown(word, base) : error;
}

static int add_event(struct event_list *list, const char *word, bool is_from_preset)
{
	struct event event;
	int error = parse_event(&event, word);

	if (error)
		return error;
	/* Presets overlap. The user's own repeats stay, so that positions are as written. */
	for (uint32_t i = 0; i < list->count && is_from_preset; i++)
		if (!strcmp(list->events[i].name, event.name))
			return 0;
	if (list->count == TARE_MAX_EVENTS)
		return fail(TARE_ETOOMANY, "too many events: at most %u fit in one set; use two",
			    TARE_MAX_EVENTS);
	event.is_from_preset = is_from_preset;
	list->events[list->count++] = event;
	return 0;
}

static int add_word(struct event_list *list, const char *word, const char *const presets[PRESETS])
{
	char member[EVENT_NAME_BYTES];
	uint32_t preset = 0;
	int error = 0;

	while (preset < PRESETS && !words_equal(word, preset_names[preset]))
		preset++;
	if (preset == PRESETS)
		return add_event(list, word, false);
	for (const char *rest = presets[preset];
	     !error && words_next(&rest, member, sizeof(member));)
		error = add_event(list, member, true);
	return error;
}

int events_parse(struct event_list *list, const char *text, const char *const presets[PRESETS])
{
	char word[EVENT_NAME_BYTES];
	size_t length;

	list->count = 0;
	while ((length = words_next(&text, word, sizeof(word)))) {
		if (length >= sizeof(word))
			return fail(TARE_EINVAL,
				    "the event '%.32s...' is longer than %u bytes; separate events "
				    "with commas",
				    word, EVENT_NAME_BYTES - 1);

		int error = add_word(list, word, presets);
		if (error)
			return error;
	}
	if (!list->count)
		return fail(TARE_EINVAL,
			    "the list of events is empty; name one, such as 'instructions'");
	return 0;
}

void events_remove(struct event_list *list, uint32_t index)
{
	list->count--;
	memmove(&list->events[index], &list->events[index + 1],
		(list->count - index) * sizeof(*list->events));
}

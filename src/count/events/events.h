/* The names of events, and the reading of a user's list of them. */
#pragma once

#include "base/name_sizes.h"

#include <stdbool.h>
#include <tare.h>

enum event_id {
	/* What a tracer can count comes first, in the tracer's order. */
	EVENT_INSTRUCTIONS,
	EVENT_BRANCHES,
	EVENT_TAKEN_BRANCHES,
	EVENT_CONDITIONAL_BRANCHES,
	EVENT_CALLS,
	EVENT_LOADS,
	EVENT_STORES,
	EVENT_SIM_BRANCH_MISSES,
	EVENT_SIM_L1I_MISSES,
	EVENT_SIM_L1D_MISSES,
	EVENT_SIM_LLC_REFERENCES,
	EVENT_SIM_LLC_MISSES,
	TRACED_EVENTS,
	EVENT_CYCLES = TRACED_EVENTS,
	EVENT_REF_CYCLES,
	EVENT_BRANCH_MISSES,
	EVENT_CACHE_REFERENCES,
	EVENT_CACHE_MISSES,
	EVENT_PAGE_FAULTS,
	EVENT_MINOR_FAULTS,
	EVENT_MAJOR_FAULTS,
	EVENT_CONTEXT_SWITCHES,
	EVENT_CPU_MIGRATIONS,
	EVENT_TASK_CLOCK,
	EVENT_TIME,
	EVENT_TSC,
	NAMED_EVENTS,
	EVENT_RAW = NAMED_EVENTS,
	EVENT_MODEL, /* a name from libpfm4 */
};

/* Where an event can come from. */
#define FROM_TRACER 1u
#define FROM_SIMULATOR 2u
#define FROM_PMU 4u
#define FROM_KERNEL 8u
#define FROM_CLOCK 16u

struct event_info {
	const char *name;
	const char *alias;
	uint32_t sources;
	const char *description;
	const char *without_pmu; /* the nearest thing where there is no PMU */
};

extern const struct event_info event_infos[NAMED_EVENTS];

#define RING_USER 1u
#define RING_KERNEL 2u

/* A hybrid processor has a PMU for each kind of core, and one name may have a code for each. */
#define MAX_PMUS 3u
#define EVERY_CORE_TYPE UINT32_MAX

/* As perf_event_attr has it, except that the type may be EVERY_CORE_TYPE. */
struct event_code {
	uint32_t type;
	uint64_t config;
	uint64_t config1;
};

struct event {
	char name[EVENT_NAME_BYTES];
	enum event_id id;
	uint32_t sources;
	uint32_t rings; /* 0 if the name does not say */
	bool is_from_preset;
	uint8_t zero_flaw; /* see stuck.h */
	/* For EVENT_RAW and EVENT_MODEL. A PMU takes the first that suits it. */
	uint8_t code_count;
	struct event_code codes[MAX_PMUS];
};

struct event_list {
	uint32_t count;
	struct event events[TARE_MAX_EVENTS];
};

enum preset {
	PRESET_BASIC,
	PRESET_BRANCH,
	PRESET_CACHE,
	PRESETS
};

extern const char *const preset_names[PRESETS];

/* `presets` has the list that each one stands for. */
int events_parse(struct event_list *list, const char *text, const char *const presets[PRESETS]);
void events_remove(struct event_list *list, uint32_t index);

/* The names of this CPU's own events. These are the platform's, and may know none. */
/*
 * `base` is the event's name less the suffix that gave its rings. Gives 0, or TARE_EUNKNOWN with no
 * message, or another error with one.
 */
int model_event_find(struct event *event, const char *base);
typedef void model_event_visitor(void *context, const char *name, const char *description);
/* False if the library that has their names cannot be loaded. */
bool model_events_visit(model_event_visitor *visit, void *context);
/*
 * The same for libpfm4's table `pmu`, such as "skl", on any CPU, with the value of the register
 * that selects each event. Gives 0, TARE_ENOTSUP with no library, or TARE_ENOMEM, and sets no
 * message.
 */
typedef void model_code_visitor(void *context, const char *name, uint64_t select);
int model_codes_visit(const char *pmu, model_code_visitor *visit, void *context);

/* Events by name. */
#include "internal.h"

#define MAX_RAW_DIGITS 16u

static const char names[PMU_RAW][sizeof("cache-references")] = {
	[PMU_CYCLES] = "cycles",
	[PMU_INSTRUCTIONS] = "instructions",
	[PMU_REF_CYCLES] = "ref-cycles",
	[PMU_CACHE_REFERENCES] = "cache-references",
	[PMU_CACHE_MISSES] = "cache-misses",
	[PMU_BRANCHES] = "branches",
	[PMU_BRANCH_MISSES] = "branch-misses",
	[PMU_SLOTS] = "slots",
	[PMU_BACKEND_BOUND] = "backend-bound",
	[PMU_BAD_SPECULATION] = "bad-speculation",
	[PMU_FRONTEND_BOUND] = "frontend-bound",
	[PMU_RETIRING] = "retiring",
};

const char *pmu_event_name(uint32_t id)
{
	return id < PMU_RAW ? names[id] : NULL;
}

static int lower(char letter)
{
	return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool is_separator(char letter)
{
	return letter == ',' || letter == ' ' || (letter >= '\t' && letter <= '\r');
}

static bool ends_name(char letter)
{
	return !letter || letter == ':' || is_separator(letter);
}

/* Each of these gives the text after what it took, or NULL. */
static const char *take_name(const char *text, struct pmu_event *event)
{
	for (event->id = 0; event->id < PMU_RAW; event->id++) {
		const char *name = names[event->id];
		size_t same = 0;

		while (name[same] && lower(text[same]) == name[same])
			same++;
		if (!name[same] && ends_name(text[same]))
			return text + same;
	}
	return NULL;
}

static const char *take_raw(const char *text, struct pmu_event *event)
{
	uint32_t digits = 0;

	if (lower(*text++) != 'r')
		return NULL;
	if (text[0] == '0' && lower(text[1]) == 'x')
		text += 2;
	for (event->id = PMU_RAW; !ends_name(*text); text++) {
		int letter = lower(*text);
		bool is_decimal = letter >= '0' && letter <= '9';

		if ((!is_decimal && (letter < 'a' || letter > 'f')) || ++digits > MAX_RAW_DIGITS)
			return NULL;
		event->code = event->code << 4 |
			      (uint32_t)(is_decimal ? letter - '0' : letter - 'a' + 10);
	}
	return digits ? text : NULL;
}

static const char *take_rings(const char *text, struct pmu_event *event)
{
	if (*text != ':')
		return text;
	for (text++; lower(*text) == 'u' || lower(*text) == 'k'; text++)
		event->rings |= lower(*text) == 'u' ? PMU_USER : PMU_KERNEL;
	return event->rings && (!*text || is_separator(*text)) ? text : NULL;
}

int pmu_parse_events(struct pmu_request *request, const char *text)
{
	for (;; request->event_count++) {
		while (is_separator(*text))
			text++;
		if (!*text)
			return 0;
		if (request->event_count >= PMU_MAX_EVENTS)
			return PMU_EFULL;

		struct pmu_event *event = &request->events[request->event_count];
		pmu_zero(event, sizeof(*event));

		const char *rest = take_name(text, event);
		if (!rest)
			rest = take_raw(text, event);
		text = rest ? take_rings(rest, event) : NULL;
		if (!text)
			return PMU_ENAME;
	}
}

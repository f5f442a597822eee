/* The event codes of any CPU that libpfm4 knows. */
#include "base/error.h"
#include "count/events/events.h"
#include "count/events/libpfm.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Otherwise libpfm4 encodes events only for the CPU that it runs on. */
#define ENCODE_ANY "LIBPFM_ENCODE_INACTIVE"

struct walk {
	const char *pmu;
	model_code_visitor *visit;
	void *context;
	int error;
};

static bool open_library(void)
{
	bool was_set = getenv(ENCODE_ANY);
	bool is_loaded = !setenv(ENCODE_ANY, "1", false) && libpfm_load();

	if (!was_set)
		unsetenv(ENCODE_ANY);
	return is_loaded;
}

/* Even libpfm4's questions about an event allocate. */
static bool succeeds(struct walk *walk, int result)
{
	if (result == PFM_ERR_NOMEM)
		walk->error = TARE_ENOMEM;
	return result == PFM_SUCCESS;
}

static void visit_code(struct walk *walk, const char *event, const char *umask)
{
	char name[256];
	uint64_t codes[8];
	pfm_pmu_encode_arg_t argument = { .codes = codes,
					  .size = sizeof(argument),
					  .count = ARRAY_COUNT(codes) };

	snprintf(name, sizeof(name), "%s::%s%s%s", walk->pmu, event, umask ? ":" : "",
		 umask ? umask : "");
	/* Event 0 with a unit mask is libpfm4's way to ask Linux for a fixed counter. */
	if (succeeds(walk, pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_NONE, &argument)) &&
	    (codes[0] & 0xff || !strncmp(walk->pmu, "amd", 3)))
		walk->visit(walk->context, name + strlen(walk->pmu) + 2, codes[0]);
}

static void visit_event(struct walk *walk, int index)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	bool has_umask = false;

	if (!succeeds(walk, pfm_get_event_info(index, PFM_OS_NONE, &event)))
		return;
	/* An offcore event's masks are in another register, so they do not tell codes apart. */
	bool is_offcore = !strncmp(event.name, "OFFCORE_RESPONSE", 16);
	for (int i = 0; i < event.nattrs && !is_offcore; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (succeeds(walk, pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask)) &&
		    mask.type == PFM_ATTR_UMASK) {
			has_umask = true;
			visit_code(walk, event.name, mask.name);
		}
	}
	if (!has_umask)
		visit_code(walk, event.name, NULL);
}

int model_codes_visit(const char *pmu, model_code_visitor *visit, void *context)
{
	struct walk walk = { pmu, visit, context, 0 };

	if (!open_library())
		return TARE_ENOTSUP;
	for (int number = PFM_PMU_NONE; number < LIBPFM_PMU_LIMIT; number++) {
		pfm_pmu_info_t info = { .size = sizeof(info) };

		if (pfm_get_pmu_info((pfm_pmu_t)number, &info) != PFM_SUCCESS ||
		    strcmp(info.name, pmu) != 0)
			continue;
		for (int index = info.first_event; index != -1; index = pfm_get_event_next(index))
			visit_event(&walk, index);
	}
	return walk.error;
}

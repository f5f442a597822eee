/*
 * libpfm4 as it answers on Alder Lake, with a few of its events. A name with no PMU goes to the
 * first that has the event, whether or not that one has the mask.
 */
#include <perfmon/pfmlib_perf_event.h>
#include <string.h>

#define COUNT_OF(array) (int)(sizeof(array) / sizeof(*(array)))
/* Newer than the header's, as these are in the real one. */
#define GOLDEN_COVE (PFM_PMU_MAX + 1)
#define GRACEMONT (PFM_PMU_MAX + 2)

static const struct entry {
	int pmu;
	const char *pmu_name;
	uint32_t type;
	const char *event, *mask;
	uint64_t config;
} entries[] = {
	{ GOLDEN_COVE, "adl_glc", 4, "BR_INST_RETIRED", ":COND", 0x11c4 },
	{ GOLDEN_COVE, "adl_glc", 4, "BR_INST_RETIRED", ":COND_NTAKEN", 0x10c4 },
	{ GRACEMONT, "adl_grt", 10, "BR_INST_RETIRED", ":COND", 0x7ec4 },
	{ GRACEMONT, "adl_grt", 10, "BR_INST_RETIRED", ":INDIRECT_CALL", 0xfbc4 },
	{ PFM_PMU_INTEL_X86_ARCH, "ix86arch", PERF_TYPE_RAW, "LLC_MISSES", "", 0x412e },
};

pfm_err_t pfm_initialize(void)
{
	return PFM_SUCCESS;
}

pfm_err_t pfm_get_os_event_encoding(const char *name, int rings, pfm_os_t system, void *out)
{
	const char *separator = strstr(name, "::");
	const char *event = separator ? separator + 2 : name;
	pfm_perf_encode_arg_t *argument = out;
	int pmu = PFM_PMU_NONE;

	for (int i = 0; i < COUNT_OF(entries) && system == PFM_OS_PERF_EVENT; i++) {
		const struct entry *entry = &entries[i];
		size_t length = strlen(entry->event);

		if ((separator &&
		     strncmp(name, entry->pmu_name, (size_t)(separator - name)) != 0) ||
		    (pmu && pmu != entry->pmu) || strncmp(event, entry->event, length) != 0)
			continue;
		pmu = entry->pmu;
		if (strcmp(event + length, entry->mask) != 0)
			continue;
		argument->idx = i;
		argument->attr->type = entry->type;
		argument->attr->config = entry->config;
		argument->attr->exclude_user = !(rings & PFM_PLM3);
		argument->attr->exclude_kernel = !(rings & PFM_PLM0);
		return PFM_SUCCESS;
	}
	return pmu ? PFM_ERR_ATTR : PFM_ERR_NOTFOUND;
}

pfm_err_t pfm_get_pmu_info(pfm_pmu_t pmu, pfm_pmu_info_t *info)
{
	for (int i = 0; i < COUNT_OF(entries); i++) {
		if (entries[i].pmu != (int)pmu)
			continue;
		info->name = entries[i].pmu_name;
		info->type = PFM_PMU_TYPE_CORE;
		info->is_present = 1;
		info->first_event = i;
		return PFM_SUCCESS;
	}
	return PFM_ERR_NOTSUPP;
}

pfm_err_t pfm_get_event_info(int index, pfm_os_t system, pfm_event_info_t *info)
{
	(void)system;
	info->name = entries[index].event;
	info->pmu = (pfm_pmu_t)entries[index].pmu;
	return PFM_SUCCESS;
}

pfm_err_t pfm_get_event_attr_info(int index, int attribute, pfm_os_t system,
				  pfm_event_attr_info_t *info)
{
	(void)index, (void)attribute, (void)system, (void)info;
	return PFM_ERR_INVAL;
}

int pfm_get_event_next(int index)
{
	(void)index;
	return -1;
}

const char *pfm_strerror(int code)
{
	return code == PFM_ERR_ATTR ? "invalid event attribute" : "event not found";
}

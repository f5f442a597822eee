/*
 * libpfm4, loaded on first use: its 41,000 relocations would otherwise slow the start of every
 * program that links tare. Linux only.
 */
#ifndef COUNT_EVENTS_LIBPFM_H
#define COUNT_EVENTS_LIBPFM_H

#include <perfmon/pfmlib.h>

/* The installed library may know more processors than the header that tare was built with. */
#define LIBPFM_PMU_LIMIT (4 * PFM_PMU_MAX)

struct libpfm {
	__typeof__(pfm_get_os_event_encoding) *encode;
	__typeof__(pfm_get_pmu_info) *pmu_info;
	__typeof__(pfm_get_event_info) *event_info;
	__typeof__(pfm_get_event_attr_info) *attribute_info;
	__typeof__(pfm_get_event_next) *next_event;
	__typeof__(pfm_strerror) *describe;
};

/* NULL if it cannot be had. It reads its environment variables in the first call only. */
const struct libpfm *libpfm_load(void);

#endif

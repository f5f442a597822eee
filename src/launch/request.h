/*
 * What the user has asked of a run, by the flags that stat, record and trace share. What gives an
 * int gives 0 or a TARE_E* code, with the error set.
 */
#pragma once

#include "base/array.h"
#include "base/text.h"

#define LAUNCH_MAX_CPUS 1024u
#define CPU_LEVELS 5u

struct backend;
struct launch;

extern const char *const cpu_level_names[CPU_LEVELS];

struct run_settings {
	bool is_reproducible; /* the program does not get tare's environment either */
	/* For the translator. */
	uint32_t cpu_level;    /* 1 to 4 for x86-64-v1 to -v4, or 0 for all that the host has */
	uint32_t device_bytes; /* if not 0, it gets the virtual PMU, with that much shared memory */
	bool keeps_journals;   /* their reader must set them up, and work out the exact events */
	/* For a backend that counts per CPU. With none, it takes the plan's or the present one. */
	bool takes_all_cpus;
	bool cpus[LAUNCH_MAX_CPUS];
};

struct launch_request {
	char **command;
	struct text events, options;   /* empty for the environment's */
	ARRAY(const char *) variables; /* NAME=VALUE, or NAME to keep tare's own */
	struct run_settings settings;
	const char *soft_flag; /* one that only the soft backend can serve, or NULL */
};

/* NULL if neither it nor the environment names any. */
const char *launch_request_events(const struct launch_request *request);
/* The one that its options name, or NULL. */
int launch_request_backend(const struct launch_request *request, const struct backend **backend);
/* It wins over the options so far, or over the environment's. */
void launch_request_set_option(struct launch_request *request, const char *name, const char *value);
/* From a list such as "0,2-3", or "all" for those that this process may use. */
int launch_request_add_cpus(struct launch_request *request, const char *list);
int launch_request_put_variables(const struct launch_request *request, struct launch *launch);
void launch_request_free(struct launch_request *request);

/*
 * The flags of `tare stat`, many of which `tare record` has too. What gives an int gives 0 or a
 * TARE_E* code, with the error set.
 */
#ifndef STAT_REQUEST_H
#define STAT_REQUEST_H

#include "launch/linux/environment.h"
#include "launch/runs/msr.h"
#include "os/output.h"

/* What the user asked for. */
struct stat_request {
	char **command;
	struct text events;  /* empty for the default */
	struct text options; /* empty for the default */
	struct environment added_variables;
	struct output output;
	char *output_name;     /* with %p and the like filled in */
	const char *separator; /* NULL unless perf's columns are wanted */
	uint32_t repeats;      /* 0 without -r */
	uint32_t interval_ms;
	struct run_settings settings;
	cpu_set_t cpus;	       /* empty without --cpus */
	const char *soft_flag; /* one that only the soft backend can serve, or NULL */
	bool wants_help;
	bool wants_regions;
	bool wants_threads;
	bool wants_processes;
};

#define CPU_LEVELS 5u

extern const char stat_help[];
extern const char *const cpu_level_names[CPU_LEVELS];

int stat_request_read(struct stat_request *request, char **words);
/* From a list such as "0,2-3", or "all" for those that this process may use. */
int stat_read_cpus(cpu_set_t *cpus, const char *list);
/* It may add to the request's events and options. */
int stat_request_plan(struct stat_request *request, struct plan *plan);
void stat_request_free(struct stat_request *request);

#endif

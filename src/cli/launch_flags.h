/*
 * Reads the flags of stat, record and trace: those that they share into a launch_request, and each
 * one's own through a function of its own. What gives an int gives 0 or a TARE_E* code, with the
 * error set.
 */
#pragma once

#include "base/flags.h"
#include "launch/launch.h"

/* A command numbers its own from SHARED_FLAGS on. */
enum shared_flag {
	HELP,
	OUTPUT,
	OPTIONS,
	ENV,
	REPRODUCIBLE,
	CPU_LEVEL,
	BACKEND,
	/* These are for a command that takes events. */
	EVENT,
	SIM_CACHE,
	SIM_L1I,
	SIM_L1D,
	SIM_LLC,
	SHARED_FLAGS,
	MAX_LAUNCH_FLAGS = 32
};

struct flag_pair {
	int first, second;
};

struct launch_flags {
	/* Set by the command. */
	const char *command, *help;
	const char *example; /* the words that follow it */
	bool takes_events;
	const struct flag *own; /* by number; it takes those from `first` up to `end` */
	int first, end;
	int (*take)(void *context, int flag, const char *value); /* for those with a value */
	void *context;
	struct launch_request *request;

	/* The latest value of each: "" if it has none, and NULL if it was not given. */
	const char *given[MAX_LAUNCH_FLAGS];
};

const char *launch_flag_name(const struct launch_flags *flags, int flag);
/* It stops at --help, and shows that. */
int launch_flags_read(struct launch_flags *flags, char **words);
int launch_flags_check_conflicts(const struct launch_flags *flags, const struct flag_pair *pairs,
				 size_t count);
/* Completes the request, once the command has found no fault with its own flags. */
int launch_flags_settle(struct launch_flags *flags);

/* What a command exits with, and how a program that it ran has ended. */
#pragma once

#include <stdint.h>

#define EXIT_FINDING 1
#define EXIT_USAGE 2
/* A command that runs a program leaves the low statuses to it. */
#define EXIT_OWN_FAILURE 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define EXIT_INTERRUPTED 130
#define EXIT_SIGNAL_BASE 128

struct program_end {
	uint32_t exit_status; /* 0 after a signal */
	uint32_t signal;      /* that ended it, or 0; always 0 on Windows */
	/* "" if it exited; else "signal 11 (Segmentation fault)", or Windows's exception. */
	char cause[96];
};

/*
 * A write to a closed pipe, or past the limit on a file's size, raises a signal that would end the
 * program. Between these two calls such a write only fails, in this thread. Linux only.
 */
#pragma once

#include <signal.h>

struct write_signals {
	sigset_t former_mask;
	sigset_t were_pending;
};

void write_signals_hold(struct write_signals *held);
/* It keeps errno. */
void write_signals_release(const struct write_signals *held);

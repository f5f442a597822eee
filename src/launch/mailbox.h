/*
 * A folder in which a program's markers leave their pages, with the command's end of the lifeline
 * (count/ledger/lifeline.h) where the system has one. A process has one mailbox at a time. What
 * gives an int gives 0 or a TARE_E* code, with the error set.
 */
#pragma once

#include "count/count.h"

/* All zeros is none. */
struct mailbox {
	const char *variable; /* that leads the program to tare; the lifeline needs only this */
	char *path;	      /* of the folder that has the pages */
	const char *place;    /* where that is, for messages */
	struct lifeline_losses *losses; /* NULL without a lifeline */
};

/* Calls `visit` with the name of each page, in their order, until that gives an error. */
int mailbox_visit(const struct mailbox *mailbox, int (*visit)(void *context, const char *name),
		  void *context);
/* Whether some calls of that region could not be handed over; of any region, for NULL. */
bool mailbox_lacks_calls(const struct mailbox *mailbox, const char *name);
/* Once the program has ended: reads its regions' results, and notes what they lack. */
int mailbox_read_regions(const struct mailbox *mailbox, struct result *result);

/* The rest are each system's own. */

int mailbox_make(struct mailbox *mailbox);
/* Once the program has ended: turns the spare pages that it took into files like the others. */
int mailbox_gather(const struct mailbox *mailbox);
/* Reads up to `*bytes` of a page, and sets that to how many there were. */
int mailbox_read_page(const struct mailbox *mailbox, const char *name, void *page, size_t *bytes);
/* For the system's latest error. */
int mailbox_fail_to_read(const struct mailbox *mailbox);
/* Whether a process that has loaded the library is still running. */
bool mailbox_is_in_use(const struct mailbox *mailbox);
void mailbox_remove(struct mailbox *mailbox);

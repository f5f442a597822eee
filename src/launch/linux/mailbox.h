/* A folder in which a program's markers leave their pages, with the command's end of lifeline.h. */
#ifndef LAUNCH_LINUX_MAILBOX_H
#define LAUNCH_LINUX_MAILBOX_H

#include "count/ledger/lifeline.h"
#include "environment.h"
#include "os/linux/temporary_folder.h"

/* All zeros is none. */
struct mailbox {
	struct temporary_folder top;
	char *path;	      /* of the folder that has the pages */
	const char *variable; /* that tells the program of it */
	int spare_file;	      /* a descriptor, or 0 */
	struct lifeline_variables *variables;
	struct lifeline_losses *losses; /* NULL where System V memory is refused */
	int losses_id;
};

/* These two give 0 or a TARE_E* code, with the error set. This one sets the variable. */
int mailbox_make(struct mailbox *mailbox, struct environment *environment, const char *variable);
/* Once the program has ended: turns the spare pages that it took into files like the others. */
int mailbox_gather(const struct mailbox *mailbox);
/*
 * Once the environment is final: has the processes that this one starts inherit the lifeline. It
 * needs only `variable`, and no folder.
 */
void mailbox_throw_lifeline(struct mailbox *mailbox, const struct environment *environment);
/* Whether some calls of that region could not be handed over; of any region, for NULL. */
bool mailbox_lacks_calls(const struct mailbox *mailbox, const char *name);
/* Whether a process that has loaded the library is still running. */
bool mailbox_is_in_use(const struct mailbox *mailbox);
void mailbox_remove(struct mailbox *mailbox);

#endif

/* The command's end of count/ledger/lifeline.h. */
#ifndef LAUNCH_LINUX_LIFELINE_H
#define LAUNCH_LINUX_LIFELINE_H

#include "launch/launch.h"

/* Has the processes that this one starts inherit it, if the mailbox has a variable. */
void lifeline_throw(struct launch *launch);

#endif

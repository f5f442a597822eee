/* What the command needs from the counting library beyond the public header. */
#ifndef COUNT_H
#define COUNT_H

#include "base/error.h"
#include "base/text.h"
#include "base/words.h"
#include "count/backends/backends.h"
#include "count/events/events.h"
#include "count/ledger/lifeline.h"
#include "count/ledger/sum.h"
#include "count/ledger/timeline_page.h"
#include "options.h"
#include "os/os.h"
#include "results/results.h"

#endif

/* What the command needs from the counting library beyond the public header. */
#ifndef COUNT_H
#define COUNT_H

#include "backend.h"
#include "error.h"
#include "events.h"
#include "options.h"
#include "os.h"
#include "report.h"
#include "text.h"
#include "words.h"

#endif

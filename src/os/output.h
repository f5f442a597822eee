/* On its way out: include output/output.h. */
#ifndef OS_OUTPUT_H
#define OS_OUTPUT_H

#include "base/words.h"
#include "count/count.h"
#include "os.h"
#include "output/output.h"

#endif

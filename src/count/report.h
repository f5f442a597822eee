/* The results of a set in this process. What gives an int gives 0 or a TARE_E* code. */
#ifndef COUNT_REPORT_H
#define COUNT_REPORT_H

#include "ledger/sum.h"

struct set;

/* Adds all of a set's regions, or only one, to an empty sum, and finishes that into the result. */
int set_gather_regions(struct set *set, const tare *only, struct ledger_sum *sum,
		       struct result *result);
/* As tare_report_file, when the process is ending. The file's ending gives the format. */
int set_write_final_report(tare *set, const char *path);

#endif

/*
 * Reads saved results into typed data. Nothing outside this folder sees JSON. `label` is what
 * messages call the file. These give 0 or a TARE_E* code; free what they fill in either case.
 */
#pragma once

#include "results/figures/figures.h"

#include <stdio.h>

/* The JSON of `tare stat`, or of the library's report. Its parts are left out. */
int result_read(struct result *result, FILE *file, const char *label);
/* Those, or the JSON of `tare bench`, Google Benchmark or hyperfine. */
int figures_read(struct figures *figures, FILE *file, const char *label,
		 const struct metrics *metrics);

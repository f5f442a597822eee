/* A progress bar on standard error, drawn only if that is a terminal. */
#ifndef BENCH_REPORT_PROGRESS_BAR_H
#define BENCH_REPORT_PROGRESS_BAR_H

#include <tare.h>

void progress_bar_draw(const tare_bench_progress *progress);
void progress_bar_clear(void);

#endif

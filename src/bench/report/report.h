/* A harness's results as text. Benchmarks that have not run are left out. */
#pragma once

#include "base/format.h"
#include "bench/bench.h"

void bench_report(struct text *text, const tare_bench *bench, enum format format);
/* What --estimate shows. */
void bench_report_estimate(struct text *text, double seconds, enum format format);
/* On standard error, and only if that is a terminal. */
void progress_bar_draw(const tare_bench_progress *progress);
void progress_bar_clear(void);

/* The CPU's nominal speed, by which results tell machines apart. */
uint32_t bench_mhz(const tare_bench *bench);
/* The first row from `*index` on that has run, or NULL. Moves the index past it. */
const struct row *bench_next_row(const tare_bench *bench, uint32_t *index);
/* Adds the row's own note, and a sentence for each reason why events were not counted. */
void bench_note_row(struct notes *notes, const tare_bench *bench, const struct row *row);
void bench_report_table(struct text *text, const tare_bench *bench, bool is_markdown);
void bench_report_json(struct text *text, const tare_bench *bench);
void bench_report_csv(struct text *text, const tare_bench *bench);

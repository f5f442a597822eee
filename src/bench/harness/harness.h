/* The steps of a run. What gives an int gives 0 or a TARE_E* code, with the error set. */
#pragma once

#include "bench/bench.h"

int settings_read(struct settings *settings, const char *options);

/* run.c. Tells the progress callback if it is time to. TARE_ECANCELED ends the run. */
int bench_tick(tare_bench *bench, double left_ns);

/* sampler.c, for a subject that has started. */
int sampler_try(tare_bench *bench, struct subject *subject);
int sampler_warm_up(tare_bench *bench, struct subject *subject);
int sampler_measure(tare_bench *bench, struct benchmark *benchmark);
double sampler_estimate_ns(const tare_bench *bench, const struct subject *subject);
/* How many times to do something slow: `most` if ten budgets or 2 s allow, and `least` anyway. */
uint32_t sampler_afford(const tare_bench *bench, double each_ns, uint32_t least, uint32_t most);

/* roaming.c. All zeros at the start of a series. */
struct roaming {
	double quietest_probe_ns;
	double stretch_start_ns;
	uint32_t samples, crowded_samples; /* of this stretch */
	bool has_waited;
};

/* Takes in the latest sample. `spent_ns` is how long the series has taken. */
bool roaming_wants_to_move(struct roaming *roaming, const struct sample *sample, double spent_ns);

/* analysis.c. A first call serves as a sample only if it was not much slower than the next. */
bool analysis_is_cold(const struct sample first[2]);
/*
 * Fills in the row's times and estimated cycles, and starts its flags and note afresh. Differences
 * under `resolution_cycles` are not held against it.
 */
int analysis_run(struct row *row, const struct sample *samples, uint32_t count,
		 double resolution_cycles);

/* counts.c */
int counts_plan(tare_bench *bench, const char *events);
int counts_take(tare_bench *bench, struct subject *subject, struct row *row);
double counts_estimate_ns(const tare_bench *bench, const struct subject *subject,
			  const struct sample *sample);

/* duel.c, for two subjects that have started. */
int duel_run(tare_bench *bench, struct subject sides[2], const struct placements *placements,
	     double threshold, tare_comparison *comparison);

/*
 * Tells when to try another CPU. A busy sibling thread can slow a core for longer than a whole
 * benchmark, and a guest's scheduler knows nothing of it. The probe beside each sample shows it.
 */
#ifndef BENCH_HARNESS_ROAMING_H
#define BENCH_HARNESS_ROAMING_H

#include "analysis.h"

/* All zeros at the start of a series. */
struct roaming {
	double quietest_probe_ns;
	double stretch_start_ns;
	uint32_t samples, crowded_samples; /* of this stretch */
	bool has_waited;
};

/* Takes in the latest sample. `spent_ns` is how long the series has taken. */
bool roaming_wants_to_move(struct roaming *roaming, const struct sample *sample, double spent_ns);

#endif

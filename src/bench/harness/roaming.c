/*
 * Tells when to try another CPU. A busy sibling thread can slow a core for longer than a whole
 * benchmark, and a guest's scheduler knows nothing of it. The probe beside each sample shows it.
 */
#include "harness.h"

/* Enough for a whole round after the one that finds the caches cold. */
#define MIN_STRETCH_SAMPLES 27u
#define MIN_STRETCH_NS 5e6
/* The clock's own drift is a few percent. */
#define CROWDED_PROBE 1.1
#define CROWDED_SHARE 4u

bool roaming_wants_to_move(struct roaming *roaming, const struct sample *sample, double spent_ns)
{
	double probe_ns = sample->pace.wide_ns;

	if (roaming->quietest_probe_ns == 0 || probe_ns < roaming->quietest_probe_ns)
		roaming->quietest_probe_ns = probe_ns;
	roaming->samples++;
	roaming->crowded_samples += probe_ns > roaming->quietest_probe_ns * CROWDED_PROBE;
	roaming->has_waited |= sample->has_waited;
	if (roaming->samples < MIN_STRETCH_SAMPLES ||
	    spent_ns - roaming->stretch_start_ns < MIN_STRETCH_NS)
		return false;

	/* A body that waits may have threads, which would stay behind and so gain a CPU. */
	bool moves =
		!roaming->has_waited && roaming->crowded_samples * CROWDED_SHARE > roaming->samples;
	*roaming = (struct roaming){ .quietest_probe_ns = roaming->quietest_probe_ns,
				     .stretch_start_ns = spent_ns };
	return moves;
}

/*
 * Compares two subjects in pairs of batches, each pair in random order, so that the machine's
 * drift falls on both alike. Pairs make rounds, and each round has a placement of its own.
 */
#include "harness.h"

#include "os/clock.h"

#define MIN_SLOW_ROUNDS 4u
#define MIN_ROUNDS 12u
#define ATTEMPTS 2u
#define MAX_PAIRS 4096u
/* What still differs between copies at the same offset in different pages. */
#define RESIDUAL_FLOOR 0.005
/* Shorter batches are run once at a new placement before they count. */
#define COLD_BATCH_NS 1e6

enum {
	OLD,
	NEW
};

struct duel {
	tare_bench *bench;
	struct subject *sides;
	const struct placements *placements;
	double resolution_ns;
	uint32_t random;
	int64_t end_ns;
	uint32_t round_count;
	double ratios[ATTEMPTS * PLACEMENTS];
	double times_ns[2][ATTEMPTS * PLACEMENTS];
	/* The present round. */
	uint32_t pair_count;
	double bodies_ns[2][MAX_PAIRS], baselines_ns[2][MAX_PAIRS], pair_ratios[MAX_PAIRS];
};

/* Marsaglia's xorshift. */
static uint32_t toss(struct duel *duel)
{
	duel->random ^= duel->random << 13;
	duel->random ^= duel->random >> 17;
	duel->random ^= duel->random << 5;
	return duel->random >> 31;
}

static int take_pair(struct duel *duel)
{
	uint32_t side = toss(duel);

	for (int turn = 0; turn < 2; turn++, side ^= 1) {
		struct sample sample;
		int error = subject_sample(&duel->sides[side], &sample);

		if (error ||
		    (error = bench_tick(duel->bench, (double)(duel->end_ns - os_time_ns()))))
			return error;
		/* Time that others took is not the body's, but time that it chose to wait is. */
		duel->bodies_ns[side][duel->pair_count] =
			sample.body_ns - (sample.has_waited ? 0 : sample.idle_ns);
		duel->baselines_ns[side][duel->pair_count] = sample.baseline_ns;
	}
	duel->pair_count++;
	return 0;
}

static void close_round(struct duel *duel)
{
	uint32_t count = duel->pair_count, round = duel->round_count++;

	for (int side = OLD; side <= NEW; side++) {
		double baseline_ns = statistics_median(duel->baselines_ns[side], count);

		for (uint32_t i = 0; i < count; i++)
			duel->bodies_ns[side][i] =
				larger_of(duel->bodies_ns[side][i] - baseline_ns, 0);
	}
	for (uint32_t i = 0; i < count; i++)
		duel->pair_ratios[i] = larger_of(duel->bodies_ns[NEW][i], duel->resolution_ns) /
				       larger_of(duel->bodies_ns[OLD][i], duel->resolution_ns);
	duel->ratios[round] = statistics_median(duel->pair_ratios, count);
	for (int side = OLD; side <= NEW; side++)
		duel->times_ns[side][round] = statistics_median(duel->bodies_ns[side], count);
}

static bool is_varied(const struct duel *duel)
{
	return duel->placements && duel->placements[OLD].has_copies &&
	       duel->placements[NEW].has_copies;
}

static int run_round(struct duel *duel, double length_ns)
{
	int64_t end_ns = os_time_ns() + (int64_t)length_ns;
	int error = 0;

	for (int side = OLD; side <= NEW && is_varied(duel); side++)
		subject_set_body(&duel->sides[side],
				 duel->placements[side].copies[duel->round_count % PLACEMENTS]);
	duel->pair_count = 0;
	if (is_varied(duel) &&
	    duel->sides[OLD].batch_ns + duel->sides[NEW].batch_ns < COLD_BATCH_NS)
		error = take_pair(duel);
	duel->pair_count = 0;
	while (!error && duel->pair_count < MAX_PAIRS &&
	       (!duel->pair_count || os_time_ns() < end_ns))
		error = take_pair(duel);
	if (!error)
		close_round(duel);
	return error;
}

static bool work_explains(struct duel *duel, double ratio)
{
	double counts[2] = { 0, 0 };
	uint32_t quality = TARE_EXACT;
	tare *set;
	int error = tare_open(&set, "instructions", duel->bench->settings.count_options);

	for (int side = OLD; side <= NEW && !error; side++)
		error = subject_count(&duel->sides[side], set, 1, &counts[side], &quality);
	tare_close(set);
	return !error && quality < TARE_ESTIMATED &&
	       statistics_work_explains(counts[NEW] / counts[OLD], ratio);
}

static void judge_with_floor(struct duel *duel, double floor, double threshold,
			     tare_comparison *comparison)
{
	double shorter_ns = smaller_of(comparison->old_value, comparison->new_value);

	statistics_interval(duel->ratios, duel->round_count, CONFIDENCE_99, &comparison->low,
			    &comparison->high);
	comparison->noise_floor =
		larger_of(floor, duel->resolution_ns / larger_of(shorter_ns, duel->resolution_ns));
	statistics_judge(comparison, threshold);
}

static void judge(struct duel *duel, double threshold, bool may_count, tare_comparison *comparison)
{
	uint32_t count = duel->round_count;

	comparison->ratio = statistics_median(duel->ratios, count);
	comparison->old_value = statistics_median(duel->times_ns[OLD], count);
	comparison->new_value = statistics_median(duel->times_ns[NEW], count);
	judge_with_floor(duel, RESIDUAL_FLOOR, threshold, comparison);
	if (is_varied(duel) && duel->placements[OLD].is_complete &&
	    duel->placements[NEW].is_complete)
		return;

	const tare_comparison unguarded = *comparison;
	judge_with_floor(duel, PLACEMENT_FLOOR, threshold, comparison);
	if (may_count && comparison->verdict == TARE_INCONCLUSIVE &&
	    unguarded.verdict != TARE_INCONCLUSIVE && work_explains(duel, comparison->ratio))
		*comparison = unguarded;
}

static int prepare(struct duel *duel)
{
	struct subject *sides = duel->sides;

	for (int side = OLD; side <= NEW; side++) {
		int error = sampler_try(duel->bench, &sides[side]);

		if (error || (error = sampler_warm_up(duel->bench, &sides[side])))
			return error;
	}
	/* Where the two are alike, so are their batches, and a loop's end costs each the same. */
	if (sides[OLD].passes <= 2 * sides[NEW].passes &&
	    sides[NEW].passes <= 2 * sides[OLD].passes)
		sides[NEW].passes = sides[OLD].passes;
	duel->resolution_ns = subject_resolution_cycles(sides) * 1e9 / duel->bench->clocks.core_hz;
	duel->random = (uint32_t)os_time_ns() | 1;
	return 0;
}

static int attempt(struct duel *duel)
{
	double budget_ns = duel->bench->settings.budget_ns;
	double pair_ns = duel->sides[OLD].sample_ns + duel->sides[NEW].sample_ns;
	uint32_t rounds = (uint32_t)clamp(
		budget_ns / pair_ns,
		sampler_afford(duel->bench, pair_ns, MIN_SLOW_ROUNDS, MIN_ROUNDS), PLACEMENTS);
	int error = 0;

	duel->end_ns = os_time_ns() + (int64_t)larger_of(budget_ns, rounds * pair_ns);
	for (; rounds && !error; rounds--)
		error = run_round(duel,
				  (double)(duel->end_ns - os_time_ns()) / rounds - pair_ns / 2);
	return error;
}

int duel_run(tare_bench *bench, struct subject sides[2], const struct placements *placements,
	     double threshold, tare_comparison *comparison)
{
	struct duel *duel = calloc(1, sizeof(*duel));

	if (!duel)
		return fail_out_of_memory();
	duel->bench = bench;
	duel->sides = sides;
	duel->placements = placements;

	int error = prepare(duel);
	for (uint32_t i = 0; i < ATTEMPTS && !error && comparison->verdict == TARE_INCONCLUSIVE;
	     i++) {
		error = attempt(duel);
		if (duel->round_count)
			judge(duel, threshold, !error, comparison);
	}
	free(duel);
	return error;
}

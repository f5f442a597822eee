/* Finds tare's own share by running empty regions through the real markers. */
#include "thread.h"

#include "base/array.h"

#include <stdlib.h>
#include <string.h>

#define WARM_UP_PAIRS 8u
#define SAMPLES 128u

struct calibration {
	struct tare regions[2]; /* stand-ins, so that no real result is touched */
	int64_t samples[TARE_MAX_EVENTS][SAMPLES];
};

static int compare_samples(const void *a, const void *b)
{
	return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

/* The mean of the middle half: interrupts do not move it, and a coarse clock does not bias it. */
static int64_t typical(int64_t *samples, uint32_t count)
{
	uint32_t dropped = count / 4;
	int64_t kept = count - 2 * dropped;
	int64_t sum = 0;

	qsort(samples, count, sizeof(*samples), compare_samples);
	for (uint32_t i = dropped; i < count - dropped; i++)
		sum += samples[i];
	return kept ? (sum + (sum < 0 ? -kept : kept) / 2) / kept : 0;
}

static struct binding *bind_stand_in(struct thread *thread, struct tare *region, uint32_t slot,
				     struct meter *meter)
{
	region->set = meter->set;
	region->slot = slot;
	region->serial = UINT64_MAX;

	struct binding *binding = thread_bind(thread, region);
	if (binding) {
		binding->meter = meter;
		binding->is_ready = true;
	}
	return binding;
}

static __attribute__((noinline)) void run_empty(struct tare *region)
{
	tare_begin(region);
	tare_end();
}

/* The outer region's arguments are in place beforehand, so only markers lie within it. */
static __attribute__((noinline)) void run_nested(struct tare *outer, struct tare *inner)
{
	tare_begin(outer);
	tare_begin(inner);
	tare_end();
	tare_end();
}

/* Tells whether every event had enough clean samples. */
static bool measure(struct calibration *calibration, const struct binding *binding,
		    struct tare *inner, int64_t results[TARE_MAX_EVENTS])
{
	uint32_t counts[TARE_MAX_EVENTS] = { 0 };
	bool is_complete = true;

	for (uint32_t pair = 0; pair < WARM_UP_PAIRS + SAMPLES; pair++) {
		if (inner)
			run_nested(&calibration->regions[0], inner);
		else
			run_empty(&calibration->regions[0]);
		for (uint32_t i = 0; i < binding->event_count; i++)
			if (pair >= WARM_UP_PAIRS && !binding->last.flaws[i])
				calibration->samples[i][counts[i]++] = binding->events[i].last;
	}
	for (uint32_t i = 0; i < binding->event_count; i++) {
		results[i] = typical(calibration->samples[i], counts[i]);
		is_complete &= counts[i] >= SAMPLES / 4;
	}
	return is_complete;
}

static void calibrate_alone(struct calibration *calibration, const struct binding *binding)
{
	struct meter *meter = binding->meter;
	int64_t overhead[TARE_MAX_EVENTS] = { 0 };

	memset(meter->overhead, 0, sizeof(meter->overhead));
	meter->is_calibrated = true;
	meter->is_calibrated = measure(calibration, binding, NULL, overhead);
	memcpy(meter->overhead, overhead, sizeof(overhead));
}

/* The difference between a region of the other set within this one, and one of the same set. */
static void calibrate_around(struct calibration *calibration, const struct binding *binding,
			     struct meter *inner)
{
	struct neighbour *neighbour = calloc(1, sizeof(*neighbour));
	int64_t with_inner[TARE_MAX_EVENTS] = { 0 };
	int64_t with_itself[TARE_MAX_EVENTS] = { 0 };

	if (!neighbour)
		return;
	neighbour->serial = inner->set->root.serial;
	neighbour->next = binding->meter->neighbours;
	binding->meter->neighbours = neighbour;
	measure(calibration, binding, &calibration->regions[1], with_inner);
	measure(calibration, binding, &calibration->regions[0], with_itself);
	for (uint32_t i = 0; i < TARE_MAX_EVENTS; i++)
		neighbour->overhead[i] = with_inner[i] - with_itself[i];
}

void meter_calibrate(struct meter *meter, struct meter *inner)
{
	if (!meter->source_count || (inner && (!meter->is_calibrated || !inner->is_calibrated))) {
		meter->is_calibrated |= !meter->source_count;
		return;
	}

	struct calibration *calibration = calloc(1, sizeof(*calibration));
	struct thread *stand_in = thread_create();
	struct thread *real = this_thread;
	const struct binding *binding = NULL;
	int64_t elapsed[TARE_MAX_EVENTS];

	if (calibration && stand_in &&
	    (!inner || bind_stand_in(stand_in, &calibration->regions[1], 1, inner)))
		binding = bind_stand_in(stand_in, &calibration->regions[0], 0, meter);
	if (binding) {
		memcpy(elapsed, meter->elapsed, sizeof(elapsed));
		stand_in->is_stand_in = true;
		this_thread = stand_in;
		if (inner)
			calibrate_around(calibration, binding, inner);
		else
			calibrate_alone(calibration, binding);
		this_thread = real;
		memcpy(meter->elapsed, elapsed, sizeof(elapsed));
	}
	if (stand_in)
		thread_destroy(stand_in);
	free(calibration);
}

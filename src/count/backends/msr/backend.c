/* The msr backend: the counters of the CPU that the thread is pinned to. */
#include "msr.h"

#include "base/error.h"
#include "count/backends/stuck.h"
#include "os/thread.h"

#include <stdlib.h>

static int check(struct plan *plan)
{
	struct core_events events;
	struct os_pin *pin;
	int error = core_events_from(&events, &plan->events);

	if (plan->options.pin_cpu == PIN_NOT)
		plan->options.pin_cpu = PIN_HERE;
	if (!error)
		error = os_pin(&pin, plan->options.pin_cpu);
	if (error)
		return error;
	error = msr_check_here(&plan->events);
	os_unpin(pin);
	return error;
}

static void close_source(struct source *base, bool has_mappings, bool has_descriptors)
{
	struct msr_source *source = (struct msr_source *)base;

	if (has_mappings)
		msr_counters_close(source->counters);
	else
		msr_counters_abandon(source->counters, has_descriptors);
	free(source);
}

static int open_meter(struct meter *meter)
{
	struct msr_source *source = calloc(1, sizeof(*source));

	if (!source)
		return fail_out_of_memory();

	int error = msr_counters_open(&source->counters, &meter->set->plan.events);
	if (error) {
		free(source);
		return error;
	}
	source->source = (struct source){ msr_source_start, msr_source_stop, close_source };
	meter->sources[meter->source_count++] = &source->source;
	error = clock_source_open(meter);
	return error ? error : stuck_source_open(meter);
}

const struct backend msr_backend = {
	.name = "msr",
	.presets = CORE_PRESETS,
	.is_per_cpu = true,
	.is_on_request = true,
	.check = check,
	.open = open_meter,
};

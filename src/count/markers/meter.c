#include "meter.h"

#include "os/thread.h"
#include "platform.h"

#include <stdlib.h>

struct meter *meter_find(struct set *set, const struct thread *thread)
{
	set_lock();
	struct meter *meter = set->meters;

	while (meter && meter->thread != thread)
		meter = meter->next;
	if (!meter && (meter = calloc(1, sizeof(*meter)))) {
		meter->set = set;
		meter->thread = thread;
		meter->next = set->meters;
		set->meters = meter;
	}
	markers_unlock();
	return meter;
}

void *meter_add_source(struct meter *meter, size_t bytes, struct source source)
{
	struct source *added = calloc(1, bytes);

	if (added) {
		*added = source;
		meter->sources[meter->source_count++] = added;
	}
	return added;
}

void meter_close(struct meter *meter, bool has_mappings, bool has_descriptors)
{
	while (meter->source_count) {
		struct source *source = meter->sources[--meter->source_count];

		if (source->close)
			source->close(source, has_mappings, has_descriptors);
		free(source);
	}
	meter->is_open = false;
}

int meter_open(struct meter *meter)
{
	const struct plan *plan = &meter->set->plan;
	int error = 0;

	if (plan->options.pin_cpu != PIN_NOT && !meter->pin)
		error = os_pin(&meter->pin, plan->options.pin_cpu);
	if (!error && !plan->backend->traces)
		error = plan->backend->open(meter);
	if (!error)
		error = stuck_source_open(meter);
	if (error)
		meter_close(meter, true, true);
	meter->is_open = !error;
	return error;
}

void meter_destroy(struct meter *meter)
{
	struct meter **link = &meter->set->meters;

	while (*link != meter)
		link = &(*link)->next;
	*link = meter->next;
	meter_close(meter, true, true);
	os_unpin(meter->pin);
	while (meter->neighbours) {
		struct neighbour *neighbour = meter->neighbours;

		meter->neighbours = neighbour->next;
		free(neighbour);
	}
	free(meter);
}

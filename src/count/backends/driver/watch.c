/* tare_driver.h: sampling and tracing through tare.sys. */
#include "driver.h"

#include "base/error.h"
#include "os/thread.h"

#include <stdlib.h>
#include <string.h>
#include <tare_driver.h>

#define RECORDS_PER_REQUEST 2048u

struct tare_watch {
	struct driver_link link;
	struct {
		struct driver_batch batch;
		struct driver_branch records[RECORDS_PER_REQUEST];
	} reply;
};

_Static_assert(sizeof(tare_watch_sample) == sizeof(struct driver_branch) &&
		       sizeof(tare_watch_branch) == sizeof(struct driver_branch) &&
		       TARE_KERNEL_ADDRESS == DRIVER_KERNEL_ADDRESS,
	       "records are handed on as they come");

static int fail_null(const char *name)
{
	return fail(TARE_EINVAL, "'%s' is null; pass what tare_driver.h asks for", name);
}

static int check_capacity(uint32_t capacity, uint32_t most)
{
	if (capacity && capacity <= most)
		return 0;
	return fail(TARE_EINVAL, "the capacity cannot be %u; give 1 to %u", capacity, most);
}

static int start(tare_watch **out, const struct driver_setup *setup,
		 const struct core_events *events, const struct event_list *list)
{
	tare_watch *watch = calloc(1, sizeof(*watch));

	if (!watch)
		return fail_out_of_memory();
	watch->link.setup = *setup;

	int error = link_start(&watch->link, true);
	if (!error && watch->link.placement.error)
		error = link_fail_to_place(&watch->link.placement, events, list);
	if (error)
		tare_watch_close(watch);
	else
		*out = watch;
	return error;
}

int32_t tare_watch_samples(tare_watch **out, const char *events, uint64_t period, uint32_t capacity)
{
	struct driver_setup setup = { .sample_capacity = capacity };
	struct core_events core;
	struct event_list list;

	if (out)
		*out = NULL;
	if (!out || !events)
		return fail_null(out ? "events" : "out");

	int error = check_capacity(capacity, DRIVER_MAX_RECORDS);
	if (!error)
		error = events_parse(&list, events, driver_backend.presets);
	if (!error)
		error = core_events_from(&core, &list);
	if (error)
		return error;
	if (core.request.event_count != list.count)
		return fail(TARE_ENOTSUP,
			    "a clock cannot be sampled; give events such as 'cycles'");
	if (!period)
		return link_fail(PMU_EPERIOD, 0, NULL);
	for (uint32_t i = 0; i < core.request.event_count; i++)
		core.request.events[i].period = period;
	link_set_events(&setup, &core.request);
	return start(out, &setup, &core, &list);
}

int32_t tare_watch_branches(tare_watch **out, uint32_t keep, uint32_t capacity)
{
	static const struct core_events no_events;
	bool keeps_latest = keep == TARE_KEEP_LATEST;
	const struct driver_setup setup = {
		.trace = keeps_latest ? DRIVER_TRACE_LATEST : DRIVER_TRACE_ALL,
		.branch_capacity = capacity,
	};

	if (!out)
		return fail_null("out");
	*out = NULL;
	if (keep > TARE_KEEP_LATEST)
		return fail(TARE_EINVAL,
			    "'keep' cannot be %u; give TARE_KEEP_FIRST or TARE_KEEP_LATEST", keep);

	int error = check_capacity(capacity,
				   keeps_latest ? DRIVER_MAX_LATEST_BRANCHES : DRIVER_MAX_RECORDS);
	return error ? error : start(out, &setup, &no_events, NULL);
}

int32_t tare_watch_stop(tare_watch *watch)
{
	struct driver_counts counts;

	if (!watch)
		return fail_null("watch");
	if (!watch->link.pin)
		return 0;
	if (!link_ask(&watch->link, DRIVER_STOP, NULL, 0, &counts, sizeof(counts), sizeof(counts)))
		return link_fail_to_ask();
	os_unpin(watch->link.pin);
	watch->link.pin = NULL;
	return counts.error ? link_fail(counts.error, 0, NULL) : 0;
}

static int ask_for_records(tare_watch *watch, uint32_t room)
{
	const struct driver_batch *batch = &watch->reply.batch;

	if (!link_ask(&watch->link,
		      watch->link.setup.trace ? DRIVER_TAKE_BRANCHES : DRIVER_TAKE_SAMPLES, NULL, 0,
		      &watch->reply, sizeof(*batch),
		      sizeof(*batch) + room * sizeof(watch->reply.records[0])))
		return link_fail_to_ask();
	return batch->error ? link_fail(batch->error, 0, NULL) : 0;
}

static int take(tare_watch *watch, bool wants_branches, void *records, uint32_t room,
		uint32_t *count)
{
	const size_t record_bytes = sizeof(struct driver_branch);

	if (count)
		*count = 0;
	if (!watch || !count || (room && !records))
		return fail_null(!watch ? "watch" : count ? "records" : "count");
	if (wants_branches != (watch->link.setup.trace != DRIVER_TRACE_OFF))
		return fail(TARE_EINVAL, "this watch has no such records; call tare_watch_take_%s",
			    wants_branches ? "samples" : "branches");
	while (*count < room) {
		uint32_t asked = min(room - *count, RECORDS_PER_REQUEST);
		int error = ask_for_records(watch, asked);
		uint32_t given = min(watch->reply.batch.count, asked);

		if (error)
			return error;
		memcpy((char *)records + *count * record_bytes, watch->reply.records,
		       given * record_bytes);
		*count += given;
		if (given < asked)
			break;
	}
	return 0;
}

int32_t tare_watch_take_samples(tare_watch *watch, tare_watch_sample *samples, uint32_t room,
				uint32_t *count)
{
	return take(watch, false, samples, room, count);
}

int32_t tare_watch_take_branches(tare_watch *watch, tare_watch_branch *branches, uint32_t room,
				 uint32_t *count)
{
	return take(watch, true, branches, room, count);
}

int32_t tare_watch_describe(tare_watch *watch, tare_watch_status *status)
{
	if (!watch || !status)
		return fail_null(watch ? "status" : "watch");
	if (status->size < sizeof(*status))
		return fail(TARE_EINVAL, "the status's size is %u; set it to sizeof(*status)",
			    status->size);

	int error = ask_for_records(watch, 0);
	if (error)
		return error;
	status->cpu = watch->link.setup.cpu;
	status->lost = watch->reply.batch.lost;
	status->overruns = watch->reply.batch.overruns;
	return 0;
}

void tare_watch_close(tare_watch *watch)
{
	if (!watch)
		return;
	link_close(&watch->link);
	free(watch);
}

/*
 * The boundary between a client and the kernel. A request is copied before it is looked at, and a
 * reply is built in zeroed memory of our own, so nothing can change after its check or leak out.
 */
#include "run.h"

union request {
	struct driver_query query;
	struct driver_setup setup;
};

union reply {
	struct driver_facts facts;
	struct driver_placement placement;
	struct driver_counts counts;
	struct driver_batch batch;
};

struct call {
	struct driver_client *client;
	uint32_t code;
	union request request;
	union reply reply;
	/* The room after the reply, and how much of it was filled. */
	char *records;
	size_t room_bytes;
	size_t record_bytes;
};

_Static_assert(DRIVER_MAX_EVENTS == PMU_MAX_EVENTS && DRIVER_NAMED_EVENTS == PMU_BRANCH_MISSES + 1,
	       "the protocol and the core disagree");

static uint32_t cpu_count(const struct driver *driver)
{
	return driver->host->cpu_count < DRIVER_MAX_CPUS ? driver->host->cpu_count
							 : DRIVER_MAX_CPUS;
}

static bool is_valid_event(const struct driver_event *event)
{
	bool is_raw = event->id == DRIVER_RAW_EVENT;

	return (is_raw || event->id < DRIVER_NAMED_EVENTS) && event->rings &&
	       event->rings <= (PMU_USER | PMU_KERNEL) && (is_raw || !event->code);
}

static int check_event(const struct driver_event *event, bool is_used)
{
	if (!is_used)
		return event->id || event->rings || event->code || event->period ? DRIVER_EFIELD
										 : 0;
	if (!is_valid_event(event))
		return DRIVER_EFIELD;
	if (event->code & ~DRIVER_RAW_BITS)
		return PMU_ECODE;
	return event->period && event->period < DRIVER_MIN_PERIOD ? PMU_EPERIOD : 0;
}

static bool is_valid_capacity(uint32_t capacity, bool is_needed, uint32_t most)
{
	return is_needed ? capacity && capacity <= most : !capacity;
}

static int check_setup(const struct driver *driver, const struct driver_setup *setup,
		       uint32_t *failed_event)
{
	bool samples = false;

	if (setup->cpu >= cpu_count(driver))
		return DRIVER_ECPU;
	if (setup->flags & ~DRIVER_WANTS_RDPMC || setup->event_count > DRIVER_MAX_EVENTS ||
	    setup->trace > DRIVER_TRACE_LATEST || (!setup->event_count && !setup->trace))
		return DRIVER_EFIELD;
	for (uint32_t i = 0; i < DRIVER_MAX_EVENTS; i++) {
		int error = check_event(&setup->events[i], i < setup->event_count);

		if (error) {
			*failed_event = i;
			return error;
		}
		samples |= setup->events[i].period != 0;
	}
	if (!is_valid_capacity(setup->sample_capacity, samples, DRIVER_MAX_RECORDS) ||
	    !is_valid_capacity(setup->branch_capacity, setup->trace,
			       setup->trace == DRIVER_TRACE_LATEST ? DRIVER_MAX_LATEST_BRANCHES
								   : DRIVER_MAX_RECORDS))
		return DRIVER_EFIELD;
	return 0;
}

static void describe_cpu(struct driver_facts *facts, const struct pmu_caps *caps)
{
	const uint32_t for_tracing = PMU_HAS_BTS | PMU_HAS_DS_CPL;

	facts->general_counters = pmu_count_counters(caps->counters & PMU_ALL_GENERAL);
	facts->fixed_counters = pmu_count_counters(caps->counters & ~PMU_ALL_GENERAL);
	if (caps->features & PMU_HAS_HYPERVISOR)
		facts->flags |= DRIVER_IS_GUEST;
	if (caps->features & PMU_HAS_APIC && caps->kind != PMU_KIND_PENTIUM4)
		facts->flags |= DRIVER_CAN_SAMPLE;
	if ((caps->features & for_tracing) == for_tracing && !(facts->flags & DRIVER_HAS_ISOLATION))
		facts->flags |= DRIVER_CAN_TRACE;
}

static int query(struct call *call)
{
	struct driver *driver = call->client->driver;
	struct driver_facts *facts = &call->reply.facts;
	const struct driver_setup nothing = { .cpu = call->request.query.cpu };

	facts->version = DRIVER_VERSION;
	facts->cpu_count = cpu_count(driver);
	facts->flags = driver->host->flags & ~DRIVER_CAN_RDPMC;
	if (nothing.cpu >= facts->cpu_count)
		return DRIVER_ECPU;

	struct driver_run *run = run_create(driver, &nothing);
	if (!run)
		return DRIVER_ENOMEMORY;

	int error = run_check(run);
	facts->absence = run->caps.absence;
	facts->is_owned = __atomic_load_n(&driver->owners[nothing.cpu], __ATOMIC_RELAXED) != NULL;
	if (!error)
		describe_cpu(facts, &run->caps);
	if (!error && run->caps.features & PMU_HAS_USER_RDPMC)
		facts->flags |= driver->host->flags & DRIVER_CAN_RDPMC;
	run_destroy(run);
	return error;
}

static void describe_plan(struct driver_placement *placement, const struct driver_run *run)
{
	placement->has_rdpmc = (run->request.flags & PMU_USER_RDPMC) != 0;
	for (uint32_t i = 0; i < run->request.event_count; i++) {
		const struct pmu_slot *slot = &run->plan.slots[i];

		placement->slots[i] =
			(struct driver_slot){ slot->rdpmc_index, slot->width_bits, slot->notes };
	}
}

static bool is_running(const struct driver_client *client)
{
	return client->run && client->run->is_running;
}

/* The client keeps the run only if it has started. */
static int place(struct call *call)
{
	struct driver_client *client = call->client;
	struct driver_placement *placement = &call->reply.placement;

	placement->failed_event = DRIVER_NO_EVENT;
	if (call->code == DRIVER_START && is_running(client))
		return DRIVER_ESTARTED;

	int error = check_setup(client->driver, &call->request.setup, &placement->failed_event);
	if (error)
		return error;

	struct driver_run *run = run_create(client->driver, &call->request.setup);
	if (!run)
		return DRIVER_ENOMEMORY;
	error = call->code == DRIVER_START ? run_start(run) : run_check(run);
	placement->absence = run->caps.absence;
	if (!error)
		describe_plan(placement, run);
	else if (run->plan.failed_event != PMU_NO_EVENT)
		placement->failed_event = run->plan.failed_event;
	if (run->is_running) {
		run_destroy(client->run);
		client->run = run;
	} else {
		run_destroy(run);
	}
	return error;
}

static int give_counts(struct call *call)
{
	struct driver_run *run = call->client->run;

	if (!is_running(call->client))
		return DRIVER_ENOTSTARTED;

	int error = call->code == DRIVER_STOP ? run_stop(run) : run_read(run);
	call->reply.counts.cpu = run->setup.cpu;
	for (uint32_t i = 0; !error && i < run->request.event_count; i++)
		call->reply.counts.counts[i] = run->counts[i];
	return error;
}

static void give_records(struct call *call, struct queue *queue)
{
	union driver_record record;

	while (call->room_bytes - call->record_bytes >= sizeof(record) &&
	       queue_take(queue, &record)) {
		__builtin_memcpy(call->records + call->record_bytes, &record, sizeof(record));
		call->record_bytes += sizeof(record);
		call->reply.batch.count++;
	}
	call->reply.batch.lost = __atomic_load_n(&queue->lost, __ATOMIC_RELAXED);
}

static int take_samples(struct call *call)
{
	struct driver_run *run = call->client->run;

	if (!run || !run->setup.sample_capacity)
		return DRIVER_ENOTSTARTED;
	give_records(call, &run->samples);
	return 0;
}

static int take_branches(struct call *call)
{
	struct driver_run *run = call->client->run;

	if (!run || !run->setup.trace)
		return DRIVER_ENOTSTARTED;

	/* Room is made first, so that a drain loses nothing that a later call could have taken. */
	give_records(call, &run->branches);
	if (run->is_running &&
	    call->room_bytes - call->record_bytes >= sizeof(struct driver_branch)) {
		int error = run_drain(run);

		if (error)
			return error;
		give_records(call, &run->branches);
	}
	call->reply.batch.overruns = run->session.bts_overruns;
	return 0;
}

static const struct handler {
	uint32_t code;
	size_t input_bytes;
	size_t reply_bytes;
	int (*handle)(struct call *call);
} handlers[] = {
	{ DRIVER_QUERY, sizeof(struct driver_query), sizeof(struct driver_facts), query },
	{ DRIVER_CHECK, sizeof(struct driver_setup), sizeof(struct driver_placement), place },
	{ DRIVER_START, sizeof(struct driver_setup), sizeof(struct driver_placement), place },
	{ DRIVER_READ, 0, sizeof(struct driver_counts), give_counts },
	{ DRIVER_STOP, 0, sizeof(struct driver_counts), give_counts },
	{ DRIVER_TAKE_SAMPLES, 0, sizeof(struct driver_batch), take_samples },
	{ DRIVER_TAKE_BRANCHES, 0, sizeof(struct driver_batch), take_branches },
};

static void answer(struct driver_client *client, const struct handler *handler,
		   struct driver_message *message)
{
	struct call call;

	__builtin_memset(&call, 0, sizeof(call));
	__builtin_memcpy(&call.request, message->buffer, handler->input_bytes);
	call.client = client;
	call.code = handler->code;
	call.records = (char *)message->buffer + handler->reply_bytes;
	call.room_bytes = message->output_bytes - handler->reply_bytes;

	/* Every reply starts with it. */
	int error = handler->handle(&call);
	call.reply.batch.error = error;
	__builtin_memcpy(message->buffer, &call.reply, handler->reply_bytes);
	message->written_bytes = handler->reply_bytes + call.record_bytes;
}

enum driver_outcome driver_dispatch(struct driver_client *client, struct driver_message *message)
{
	message->written_bytes = 0;
	if (client->is_closed)
		return DRIVER_CLOSED;
	for (size_t i = 0; i < sizeof(handlers) / sizeof(handlers[0]); i++) {
		if (handlers[i].code != message->code)
			continue;
		if (message->input_bytes != handlers[i].input_bytes)
			return DRIVER_BAD_INPUT_LENGTH;
		if (!message->buffer || message->output_bytes < handlers[i].reply_bytes)
			return DRIVER_SHORT_OUTPUT;
		answer(client, &handlers[i], message);
		return DRIVER_ANSWERED;
	}
	return DRIVER_UNKNOWN_CODE;
}

void driver_close(struct driver_client *client)
{
	run_destroy(client->run);
	client->run = NULL;
	client->is_closed = true;
}

#include "run.h"

/* In interrupt mode: about 1,300 records, so that one interrupt is short. */
#define DRAINED_TRACE_BYTES (32u << 10)

static uint64_t told_address(const struct driver_run *run, uint64_t address)
{
	return address > run->driver->host->user_limit ? DRIVER_KERNEL_ADDRESS : address;
}

static void keep_sample(void *context, const struct pmu_sample *sample)
{
	struct driver_run *run = context;
	union driver_record record = { .sample = { .address = told_address(run, sample->address),
						   .weight = sample->weight,
						   .event = sample->event,
						   .process = run->interrupted_process } };

	queue_put(&run->samples, &record);
}

/* Even a trace of user mode has the kernel's end of each branch between the two. */
static void keep_branch(void *context, const struct pmu_branch *branch)
{
	struct driver_run *run = context;
	union driver_record record = { .branch = { .from = told_address(run, branch->from),
						   .to = told_address(run, branch->to),
						   .flags = branch->flags } };

	queue_put(&run->branches, &record);
}

static void fill_request(struct driver_run *run)
{
	const struct driver_setup *setup = &run->setup;
	struct pmu_request *request = &run->request;

	request->event_count = setup->event_count;
	for (uint32_t i = 0; i < setup->event_count; i++) {
		const struct driver_event *event = &setup->events[i];

		request->events[i].id = event->id == DRIVER_RAW_EVENT ? PMU_RAW : event->id;
		request->events[i].rings = event->rings;
		request->events[i].code = event->code;
		request->events[i].period = event->period;
	}
	/* The client's markers are what is calibrated. */
	request->flags = PMU_NO_CALIBRATION;
	request->delivery = PMU_DELIVER_VECTOR;
	request->vector = run->driver->host->vector;
	request->context = run;
	request->on_sample = keep_sample;
}

static bool make_queue(struct queue *queue, const struct driver_host *host, uint32_t capacity)
{
	queue->places = capacity + 1;
	queue->records = host->allocate(queue->places * sizeof(*queue->records));
	return queue->records;
}

static bool make_trace(struct driver_run *run)
{
	bool keeps_latest = run->setup.trace == DRIVER_TRACE_LATEST;
	uint32_t bytes = keeps_latest
				 ? PMU_BTS_MIN_BYTES + run->setup.branch_capacity *
							       (uint32_t)sizeof(struct pmu_branch)
				 : DRAINED_TRACE_BYTES;

	run->branches.keeps_latest = keeps_latest;
	run->trace_memory = run->driver->host->allocate(bytes + PMU_BTS_ALIGNMENT);
	if (!run->trace_memory)
		return false;
	run->request.bts = (struct pmu_bts_request){
		.mode = keeps_latest ? PMU_BTS_CIRCULAR : PMU_BTS_INTERRUPT,
		.rings = PMU_USER,
		.memory = (char *)run->trace_memory +
			  -(uintptr_t)run->trace_memory % PMU_BTS_ALIGNMENT,
		.bytes = bytes,
		.on_branch = keep_branch,
	};
	return true;
}

struct driver_run *run_create(struct driver *driver, const struct driver_setup *setup)
{
	const struct driver_host *host = driver->host;
	struct driver_run *run = host->allocate(sizeof(*run));

	if (!run)
		return NULL;
	__builtin_memset(run, 0, sizeof(*run));
	run->driver = driver;
	run->setup = *setup;
	run->plan.failed_event = PMU_NO_EVENT;
	fill_request(run);
	if (make_queue(&run->samples, host, setup->sample_capacity) &&
	    make_queue(&run->branches, host, setup->branch_capacity) &&
	    (!setup->trace || make_trace(run)))
		return run;
	run_destroy(run);
	return NULL;
}

void run_destroy(struct driver_run *run)
{
	if (!run)
		return;
	if (run->is_running)
		run_stop(run);

	void *parts[] = { run->samples.records, run->branches.records, run->trace_memory, run };
	void (*release)(void *) = run->driver->host->release;
	for (size_t i = 0; i < sizeof(parts) / sizeof(parts[0]); i++)
		if (parts[i])
			release(parts[i]);
}

/* ---- Steps that run on the CPU. Each leaves its result in `error`. ---- */

static int on_its_cpu(struct driver_run *run, void (*step)(void *))
{
	run->driver->host->run_on(run->setup.cpu, step, run);
	return run->error;
}

static const struct pmu_port *port_of(const struct driver_run *run)
{
	return run->driver->host->port_of(run->setup.cpu);
}

static void probe_here(void *argument)
{
	struct driver_run *run = argument;

	run->error = pmu_probe(&run->caps, port_of(run));
}

/* An interrupt finds its run in `owners`. That changes only on the CPU, so none is under way. */
static void set_owner(struct driver_run *run, struct driver_run *owner)
{
	__atomic_store_n(&run->driver->owners[run->setup.cpu], owner, __ATOMIC_SEQ_CST);
}

static void start_here(void *argument)
{
	struct driver_run *run = argument;

	set_owner(run, run);
	run->error = pmu_start(&run->session, port_of(run), &run->plan);
	if (!run->error)
		run->error = pmu_read(&run->session, &run->latest);
	if (!run->error)
		return;
	pmu_stop(&run->session);
	set_owner(run, NULL);
}

static void read_here(void *argument)
{
	struct driver_run *run = argument;
	struct pmu_snapshot now = { 0 };
	int error = pmu_read(&run->session, &now);

	/* Sleep resets the registers, and another driver can take them. */
	if (!error)
		error = pmu_verify(&run->session);
	for (uint32_t i = 0; !error && i < run->request.event_count; i++)
		run->counts[i] += pmu_difference(&run->session, i, &run->latest, &now);
	run->latest = now;
	if (!run->flaw)
		run->flaw = error;
	run->error = run->flaw;
}

static void stop_here(void *argument)
{
	struct driver_run *run = argument;

	read_here(run);

	int error = pmu_stop(&run->session);
	set_owner(run, NULL);
	if (error)
		run->error = error;
}

static void drain_here(void *argument)
{
	struct driver_run *run = argument;
	int result = pmu_bts_drain(&run->session);

	run->error = result < 0 ? result : 0;
}

void driver_interrupt(struct driver *driver, uint32_t cpu, uint64_t address, uint32_t process)
{
	struct driver_run *run = cpu < DRIVER_MAX_CPUS
					 ? __atomic_load_n(&driver->owners[cpu], __ATOMIC_SEQ_CST)
					 : NULL;

	if (!run)
		return;
	run->interrupted_process = process;

	int result = pmu_interrupt(&run->session, address);
	if (result < 0 && !run->flaw)
		run->flaw = result;
}

/* ---- What the CPUs share. All of it needs the lock. ---- */

/* The first user takes the thing from the host, and the last gives it back. */
static bool share(uint32_t *users, bool (*take)(void))
{
	if (!*users && !take())
		return false;
	++*users;
	return true;
}

static void unshare(uint32_t *users, void (*give_back)(void))
{
	if (!--*users)
		give_back();
}

static int plan(struct driver_run *run)
{
	const struct driver_host *host = run->driver->host;
	const struct driver_run *owner = run->driver->owners[run->setup.cpu];

	if (owner)
		run->caps = owner->caps;
	else if (on_its_cpu(run, probe_here))
		return run->error;
	if (run->setup.flags & DRIVER_WANTS_RDPMC && host->flags & DRIVER_CAN_RDPMC &&
	    run->caps.features & PMU_HAS_USER_RDPMC)
		run->request.flags |= PMU_USER_RDPMC;

	int error = pmu_plan(&run->plan, &run->caps, &run->request);
	/* The CPU would write to a buffer that user mode's page tables do not have. */
	if (!error && run->setup.trace && host->flags & DRIVER_HAS_ISOLATION)
		return DRIVER_EISOLATION;
	return error;
}

static int start_claimed(struct driver_run *run)
{
	struct driver *driver = run->driver;
	int error = driver->owners[run->setup.cpu] ? DRIVER_EOWNED : plan(run);

	if (error)
		return error;
	if (run->plan.needs.interrupt && !share(&driver->hooks, driver->host->hook))
		return DRIVER_ENOHOOK;
	error = on_its_cpu(run, start_here);
	if (error && run->plan.needs.interrupt)
		unshare(&driver->hooks, driver->host->unhook);
	run->is_running = !error;
	return error;
}

/* Even a probe writes to a counter, so it needs the claim. A run that has started keeps it. */
static int while_claimed(struct driver_run *run, int (*work)(struct driver_run *))
{
	struct driver *driver = run->driver;

	driver->host->lock();

	bool is_claimed = share(&driver->claims, driver->host->claim);
	int error = is_claimed ? work(run) : DRIVER_ECLAIMED;
	if (is_claimed && !run->is_running)
		unshare(&driver->claims, driver->host->unclaim);
	driver->host->unlock();
	return error;
}

int run_check(struct driver_run *run)
{
	return while_claimed(run, plan);
}

int run_start(struct driver_run *run)
{
	return while_claimed(run, start_claimed);
}

int run_stop(struct driver_run *run)
{
	struct driver *driver = run->driver;

	driver->host->lock();

	int error = on_its_cpu(run, stop_here);
	run->is_running = false;
	if (run->plan.needs.interrupt)
		unshare(&driver->hooks, driver->host->unhook);
	unshare(&driver->claims, driver->host->unclaim);
	driver->host->unlock();
	return error;
}

int run_read(struct driver_run *run)
{
	return on_its_cpu(run, read_here);
}

int run_drain(struct driver_run *run)
{
	return on_its_cpu(run, drain_here);
}

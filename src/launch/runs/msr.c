/* Keeps a program on some CPUs, and counts all that runs on them. */
#include "runs.h"

#include "count/backends/msr/msr.h"
#include "os/thread.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

/* Well within the minute or so that the narrowest counters can take to wrap. */
#define POLL_SECONDS 5

struct cpu_run {
	struct msr_counters *counters;
	struct pmu_snapshot latest;
	uint64_t totals[PMU_MAX_EVENTS];
	int error; /* the core's */
};

/* In memory that the child shares, since it is the child that knows when the program starts. */
struct run {
	const struct plan *plan;
	cpu_set_t cpus;
	struct os_pin *own_pin;
	pthread_mutex_t lock;
	pthread_cond_t wake;
	pthread_t poller;
	bool has_poller, has_started, is_finished;
	uint32_t cpu_count;
	struct cpu_run cpu_runs[CPU_SETSIZE];
};

static void add_latest(struct cpu_run *cpu)
{
	const struct pmu_session *session = &cpu->counters->session;
	struct pmu_snapshot now;

	if (!cpu->error)
		cpu->error = pmu_read(session, &now);
	if (cpu->error)
		return;
	for (uint32_t i = 0; i < cpu->counters->events.request.event_count; i++)
		cpu->totals[i] += pmu_difference(session, i, &cpu->latest, &now);
	cpu->latest = now;
}

/* Needs the lock. */
static void catch_up(struct run *run)
{
	if (run->is_finished || !__atomic_load_n(&run->has_started, __ATOMIC_ACQUIRE))
		return;
	for (uint32_t i = 0; i < run->cpu_count; i++)
		add_latest(&run->cpu_runs[i]);
	for (uint32_t i = 0; i < run->cpu_count; i++)
		if (!run->cpu_runs[i].error)
			run->cpu_runs[i].error = pmu_verify(&run->cpu_runs[i].counters->session);
}

static void *poll_counters(void *argument)
{
	struct run *run = argument;
	struct timespec deadline;

	pthread_mutex_lock(&run->lock);
	while (!run->is_finished) {
		clock_gettime(CLOCK_MONOTONIC, &deadline);
		deadline.tv_sec += POLL_SECONDS;
		pthread_cond_clockwait(&run->wake, &run->lock, CLOCK_MONOTONIC, &deadline);
		catch_up(run);
	}
	pthread_mutex_unlock(&run->lock);
	return NULL;
}

static int open_cpu(struct run *run, int32_t cpu)
{
	struct os_pin *pin;
	int error = os_pin(&pin, cpu);

	if (error)
		return error;
	error = msr_counters_open(&run->cpu_runs[run->cpu_count].counters, &run->plan->events);
	run->cpu_count += !error;
	os_unpin(pin);
	return error;
}

/* So that tare's own waiting and reading is not counted, if there is a CPU to spare. */
static void step_aside(struct run *run)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return;
	for (size_t cpu = 0; cpu < CPU_SETSIZE && !run->own_pin; cpu++)
		if (CPU_ISSET(cpu, &allowed) && !CPU_ISSET(cpu, &run->cpus))
			os_pin(&run->own_pin, (int32_t)cpu);
}

static int create(struct launch *launch)
{
	struct run *run =
		mmap(NULL, sizeof(*run), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int32_t pin_cpu = launch->plan->options.pin_cpu;
	int error = 0;

	if (run == MAP_FAILED)
		return fail_out_of_memory();
	launch->run = run;
	run->plan = launch->plan;
	pthread_mutex_init(&run->lock, NULL);
	pthread_cond_init(&run->wake, NULL);
	if (launch->settings.takes_all_cpus)
		sched_getaffinity(0, sizeof(run->cpus), &run->cpus);
	for (size_t cpu = 0; cpu < LAUNCH_MAX_CPUS; cpu++)
		if (launch->settings.cpus[cpu])
			CPU_SET(cpu, &run->cpus);
	if (!CPU_COUNT(&run->cpus))
		CPU_SET((size_t)(pin_cpu < 0 ? sched_getcpu() : pin_cpu), &run->cpus);
	for (size_t cpu = 0; cpu < CPU_SETSIZE && !error; cpu++)
		if (CPU_ISSET(cpu, &run->cpus))
			error = open_cpu(run, (int32_t)cpu);
	return error;
}

static int watch(struct run *run, pid_t child)
{
	(void)child;
	step_aside(run);
	run->has_poller = !pthread_create(&run->poller, NULL, poll_counters, run);
	return run->has_poller ? 0 : fail_out_of_memory();
}

static int prepare(struct run *run)
{
	if (sched_setaffinity(0, sizeof(run->cpus), &run->cpus))
		return fail(TARE_EINVAL, "cannot keep the program on those CPUs; choose from "
					 "Cpus_allowed_list in /proc/self/status");
	for (uint32_t i = 0; i < run->cpu_count; i++) {
		struct cpu_run *cpu = &run->cpu_runs[i];

		cpu->error = pmu_read(&cpu->counters->session, &cpu->latest);
	}
	__atomic_store_n(&run->has_started, true, __ATOMIC_RELEASE);
	return 0;
}

static void stop_counting(struct run *run)
{
	pthread_mutex_lock(&run->lock);
	catch_up(run);
	run->is_finished = true;
	pthread_cond_signal(&run->wake);
	pthread_mutex_unlock(&run->lock);
}

static void finish(struct run *run, struct notes *notes)
{
	stop_counting(run);
	notes_add(
		notes, "The counts are per CPU: %s",
		run->cpu_count > 1
			? "they include whatever else ran on these CPUs."
			: "the program was kept on one, and they include whatever else ran there.");
}

static void add_cpu(const struct cpu_run *cpu, struct event_result events[TARE_MAX_EVENTS],
		    uint8_t flaws[TARE_MAX_EVENTS])
{
	const struct core_events *core = &cpu->counters->events;

	for (uint32_t i = 0; i < core->request.event_count; i++) {
		uint32_t place = core->positions[i];

		events[place].value += (int64_t)cpu->totals[i];
		flaws[place] = flaw_worse(flaws[place], msr_flaw(cpu->counters, i, cpu->error));
	}
}

static void read_cpus(struct run *run, uint32_t first, uint32_t end,
		      struct event_result events[TARE_MAX_EVENTS])
{
	const struct event_list *list = &run->plan->events;
	uint8_t flaws[TARE_MAX_EVENTS] = { 0 };

	pthread_mutex_lock(&run->lock);
	catch_up(run);
	for (uint32_t i = first; i < end; i++)
		add_cpu(&run->cpu_runs[i], events, flaws);
	pthread_mutex_unlock(&run->lock);

	/* The program need not have run on each of its CPUs. */
	bool has_run = run->is_finished && end - first == run->cpu_count;
	for (uint32_t i = 0; i < list->count; i++) {
		enum flaw flaw = stuck_judge(&list->events[i], (uint64_t)events[i].value, has_run);

		run_result_judge(&events[i], flaw_worse(flaws[i], flaw));
	}
}

static void read_events(struct run *run, struct event_result events[TARE_MAX_EVENTS])
{
	read_cpus(run, 0, run->cpu_count, events);
}

static bool read_cpu(struct run *run, uint32_t index, uint32_t *cpu,
		     struct event_result events[TARE_MAX_EVENTS])
{
	if (index >= run->cpu_count)
		return false;
	*cpu = run->cpu_runs[index].counters->cpu;
	read_cpus(run, index, index + 1, events);
	return true;
}

static void destroy(struct run *run)
{
	stop_counting(run);
	if (run->has_poller)
		pthread_join(run->poller, NULL);
	while (run->cpu_count)
		msr_counters_close(run->cpu_runs[--run->cpu_count].counters);
	os_unpin(run->own_pin);
	munmap(run, sizeof(*run));
}

const struct run_operations msr_run = {
	.create = create,
	.watch = watch,
	.prepare = prepare,
	.finish = finish,
	.read = read_events,
	.cpu = read_cpu,
	.destroy = destroy,
};

/* The part to copy. It does not know whether the PMU behind the port is real. */
#include "measure.h"

#include "machine.h"

#define PASSES ((void *)1000)
#define SAMPLED_PASSES ((void *)50000) /* 100,000 instructions */
#define PERIOD 1000u
#define PAGE_BYTES 4096u

void loop(void *passes);
extern const char loop_top[], loop_branch[], loop_end[];

/* A kernel with several CPUs keeps one of these for each. */
static struct {
	const struct pmu_port *port;
	const struct pmu_caps *caps;
	struct pmu_request request;
	struct pmu_plan plan;
	struct pmu_session session;
} cpu;

/* What the callbacks have seen. */
static struct seen {
	uint32_t branches, loop_branches;
	int last_branch_count;
	struct pmu_branch last_branches[PMU_LBR_MAX_DEPTH];
} seen;

static bool has_failed;
/* A page to itself, since the CPU may not trace into a page that holds code. */
static _Alignas(PAGE_BYTES) uint32_t trace_memory[PAGE_BYTES / sizeof(uint32_t)];

void measure_make_port(struct pmu_port *port)
{
	pmu_native_port(port, machine_apic);
	/* A hypervisor may fault on registers that CPUID promises. */
	port->read_msr = machine_read_msr;
	port->write_msr = machine_write_msr;
}

static INTERRUPT_HANDLER void on_vector(struct interrupt_frame *frame)
{
	has_failed |= pmu_interrupt(&cpu.session, frame->ip) < 0;
	pmu_end_of_interrupt(&cpu.session);
}

/* If pmu_interrupt gives 0, a real kernel asks its other sources of NMIs. */
static INTERRUPT_HANDLER void on_nmi(struct interrupt_frame *frame)
{
	has_failed |= pmu_interrupt(&cpu.session, frame->ip) < 0;
}

static bool check(const char *title, int error)
{
	bool is_lacking = error == PMU_ENOINTERRUPT || error == PMU_ENOBTS || error == PMU_ENOLBR;

	if (error < 0) {
		print("%s: %s: %s\n", title, is_lacking ? "left out" : "FAILED",
		      pmu_error_text(error));
		has_failed |= !is_lacking;
	}
	return error >= 0;
}

/* Begins a request for the events, with interrupts on a fixed vector. */
static struct pmu_request *ask_for(const char *events)
{
	cpu.request = (struct pmu_request){ .delivery = PMU_DELIVER_VECTOR, .vector = VECTOR_PMI };
	seen = (struct seen){ 0 };
	check(events, pmu_parse_events(&cpu.request, events));
	return &cpu.request;
}

static bool start(const char *title)
{
	return check(title, pmu_plan(&cpu.plan, cpu.caps, &cpu.request)) &&
	       check(title, pmu_start(&cpu.session, cpu.port, &cpu.plan));
}

static void print_counts(const char *title, int error)
{
	if (check(title, error))
		print("%s: %d instructions, %d branches\n", title, (int)cpu.session.counts[0],
		      (int)cpu.session.counts[1]);
}

static void do_nothing(void *unused)
{
	(void)unused;
}

static void count(void)
{
	ask_for("instructions,branches");
	if (!start("count"))
		return;
	print_counts("count nothing", pmu_measure(&cpu.session, do_nothing, NULL));
	print_counts("count 1000 passes", pmu_measure(&cpu.session, loop, PASSES));
	check("count", pmu_stop(&cpu.session));
}

static void sample(const char *title, enum pmu_delivery delivery)
{
	static struct pmu_sample samples[256];
	static struct pmu_sample_ring ring = { samples, .capacity = 256 };
	struct pmu_request *request = ask_for("instructions");
	uint32_t in_loop = 0, weight = 0;

	request->events[0].period = PERIOD;
	request->delivery = (uint8_t)delivery;
	request->sample_ring = &ring;
	if (!start(title))
		return;
	loop(SAMPLED_PASSES);
	check(title, pmu_stop(&cpu.session));

	for (struct pmu_sample taken; pmu_take_sample(&ring, &taken);) {
		in_loop +=
			taken.address >= (uintptr_t)loop_top && taken.address < (uintptr_t)loop_end;
		weight += (uint32_t)taken.weight;
	}
	print("%s: %d interrupts, %d in the loop, %d dropped, for %d instructions\n", title,
	      cpu.session.interrupts, in_loop, ring.dropped, weight);
}

static void tally_branch(void *context, const struct pmu_branch *branch)
{
	(void)context;
	seen.branches++;
	seen.loop_branches +=
		branch->from == (uintptr_t)loop_branch && branch->to == (uintptr_t)loop_top;
}

static void dump_trace(void)
{
	print("trace memory at 0x%x:", (uint32_t)(uintptr_t)trace_memory);
	for (size_t i = 0; i < PAGE_BYTES / sizeof(uint32_t); i++)
		print(" %x", trace_memory[i]);
	print("\n");
}

static void trace(const char *title, enum pmu_bts_mode mode, bool dumps)
{
	ask_for("")->bts = (struct pmu_bts_request){ .mode = mode,
						     .memory = trace_memory,
						     .bytes = sizeof(trace_memory),
						     .on_branch = tally_branch };
	if (!start(title))
		return;
	loop(PASSES);
	if (dumps && check(title, pmu_pause(&cpu.session)))
		dump_trace();
	check(title, pmu_stop(&cpu.session));
	print("%s: %d records of %d bytes, %d of the loop's branch, %d interrupts, %d overruns\n",
	      title, seen.branches, cpu.plan.bts_record_bytes, seen.loop_branches,
	      cpu.session.interrupts, cpu.session.bts_overruns);
}

/* The records are few, so they are read at a sample: other code's branches would push them out. */
static void keep_last_branches(void *context, const struct pmu_sample *sample)
{
	(void)context;
	(void)sample;
	if (!seen.last_branch_count)
		seen.last_branch_count = pmu_lbr_read(&cpu.session, seen.last_branches);
}

static void show_last_branches(const char *title)
{
	struct pmu_request *request = ask_for("instructions");

	request->events[0].period = PERIOD;
	request->on_sample = keep_last_branches;
	request->lbr.is_wanted = true;
	if (!start(title))
		return;
	loop(PASSES);
	if (!check(title, pmu_stop(&cpu.session)) || !check(title, seen.last_branch_count))
		return;
	for (int i = 0; i < seen.last_branch_count; i++)
		tally_branch(NULL, &seen.last_branches[i]);
	print("%s: %d records, %d of the loop's branch\n", title, seen.branches,
	      seen.loop_branches);
}

bool measure_all(const struct pmu_port *port, const struct pmu_caps *caps, bool dumps_trace)
{
	cpu.port = port;
	cpu.caps = caps;
	machine_set_gate(VECTOR_PMI, (uintptr_t)on_vector);
	machine_set_gate(VECTOR_NMI, (uintptr_t)on_nmi);
	count();
	sample("sample by vector", PMU_DELIVER_VECTOR);
	sample("sample by NMI", PMU_DELIVER_NMI);
	trace("trace all", PMU_BTS_INTERRUPT, false);
	trace("trace the latest", PMU_BTS_CIRCULAR, dumps_trace);
	show_last_branches("last branches");
	return !has_failed;
}

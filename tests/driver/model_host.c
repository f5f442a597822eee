#include "model_host.h"

#include "ports/port_model.h"

#define NO_CPU UINT32_MAX
/* What the user-mode half of a request, and of an RDPMC, costs. Calibration has to take it off. */
#define REQUEST_INSTRUCTIONS 300u
#define RDPMC_INSTRUCTIONS 5u

struct cpu {
	struct model model;
	struct pmu_port port;
};

static struct {
	struct driver_host *host;
	struct driver *driver;
	void (*run_on)(uint32_t cpu, void (*function)(void *), void *argument);
	struct cpu *cpus;
	struct model fresh;
	struct model_cpu description;
	struct pmu_port plain_port;
	uint32_t flags, running_on, offences;
	bool is_claimed, is_hooked;
} state;

static void deliver(uint32_t cpu, uint64_t address)
{
	struct model *model = &state.cpus[cpu].model;
	uint32_t vector = model_take_interrupt(model, true);
	uint32_t former = state.running_on;

	if (vector == MODEL_NO_INTERRUPT)
		return;
	state.offences += vector != HOST_VECTOR || !state.is_hooked;
	state.running_on = cpu;
	driver_interrupt(state.driver, cpu, address, LOOP_PROCESS);
	state.running_on = former;
	model_apic_write(model, MODEL_APIC_EOI, 0);
}

static void retire(uint32_t cpu, uint32_t instructions, uint32_t ring, uint64_t next_address)
{
	static const enum model_event events[] = { MODEL_INSTRUCTIONS, MODEL_CYCLES,
						   MODEL_REF_CYCLES };

	for (size_t i = 0; i < sizeof(events) / sizeof(events[0]); i++)
		model_retire_event(&state.cpus[cpu].model, events[i], instructions, ring);
	deliver(cpu, next_address);
}

static void take_branch(uint32_t cpu, struct model_branch branch)
{
	model_take_branch(&state.cpus[cpu].model, &branch);
	model_retire_event(&state.cpus[cpu].model, MODEL_BRANCHES, 1, branch.from_ring);
	retire(cpu, 1, branch.from_ring, branch.to);
}

static void run_loop(uint32_t cpu, uint32_t passes, uint8_t ring)
{
	uint64_t base = ring ? 0 : KERNEL_ENTRY;

	for (uint32_t pass = 0; pass < passes; pass++) {
		retire(cpu, 1, ring, base + LOOP_BRANCH + pass);
		take_branch(cpu, (struct model_branch){ .from = base + LOOP_BRANCH + pass,
							.to = base + LOOP_TOP,
							.from_ring = ring,
							.to_ring = ring });
	}
}

static void run_system_call(uint32_t cpu, uint32_t passes)
{
	take_branch(cpu, (struct model_branch){ LOOP_TOP, KERNEL_ENTRY, MODEL_BRANCH_FAR,
						.from_ring = 3 });
	run_loop(cpu, passes, 0);
	take_branch(cpu, (struct model_branch){ KERNEL_ENTRY, LOOP_TOP, MODEL_BRANCH_FAR,
						.to_ring = 3 });
}

static void run_on(uint32_t cpu, void (*function)(void *), void *argument)
{
	/* A sampling test would have to reckon with the cost. */
	if (!state.is_hooked)
		retire(cpu, REQUEST_INSTRUCTIONS, 3, LOOP_TOP);
	state.running_on = cpu;
	state.run_on(cpu, function, argument);
	state.running_on = NO_CPU;
}

static int checked_write(void *model, uint32_t msr, uint64_t value)
{
	state.offences += !state.is_claimed || state.running_on == NO_CPU ||
			  model != &state.cpus[state.running_on].model;
	return state.plain_port.write_msr(model, msr, value);
}

static const struct pmu_port *port_of(uint32_t cpu)
{
	return &state.cpus[cpu].port;
}

static bool take(bool *is_taken, uint32_t refusal)
{
	state.offences += *is_taken;
	*is_taken = !(state.flags & refusal);
	return *is_taken;
}

static void give_back(bool *is_taken)
{
	state.offences += !*is_taken;
	*is_taken = false;
}

static bool claim(void)
{
	return take(&state.is_claimed, HOST_REFUSES_CLAIM);
}

static void unclaim(void)
{
	give_back(&state.is_claimed);
}

static bool hook(void)
{
	return take(&state.is_hooked, HOST_REFUSES_HOOK);
}

static void unhook(void)
{
	give_back(&state.is_hooked);
}

static bool reset(const char *profile, uint32_t flags)
{
	if (!model_cpu_from_profile(&state.description, profile))
		return false;
	state.description.drops_writes = flags & HOST_DROPS_WRITES;
	for (uint32_t i = 0; i < state.description.leaf_count && flags & HOST_IS_GUEST; i++)
		state.description.leaves[i].ecx |= (uint32_t)(state.description.leaves[i].leaf == 1)
						   << 31;
	model_init(&state.fresh, &state.description);
	state.fresh.long_mode = sizeof(void *) == sizeof(uint64_t);
	port_share_memory(&state.fresh);
	port_on_model(&state.plain_port, &state.fresh);
	for (uint32_t i = 0; i < state.host->cpu_count; i++) {
		state.cpus[i].model = state.fresh;
		port_on_model(&state.cpus[i].port, &state.cpus[i].model);
		state.cpus[i].port.write_msr = checked_write;
	}
	state.flags = flags;
	state.host->flags = DRIVER_IS_MODEL | (flags & HOST_ALLOWS_RDPMC ? DRIVER_CAN_RDPMC : 0) |
			    (flags & HOST_ISOLATES ? DRIVER_HAS_ISOLATION : 0);
	return true;
}

static uint32_t count_changes(const struct model *model)
{
	uint32_t changed = model->cr4 != state.fresh.cr4;
	struct model_register before, now;

	changed += model_lvt(model) != model_lvt(&state.fresh);
	for (uint32_t cursor = 0; model_next_register(&state.fresh, &cursor, &before);) {
		model_find_register(model, before.msr, &now);
		changed += now.value != before.value;
	}
	return changed;
}

static bool read_pmc_as_user(uint32_t cpu, uint32_t index, uint64_t *value)
{
	struct model *model = &state.cpus[cpu].model;

	retire(cpu, RDPMC_INSTRUCTIONS, 3, LOOP_TOP);
	model->ring = 3;

	int error = model_rdpmc(model, index, value);
	model->ring = 0;
	return !error;
}

static void inspect(struct order_reply *reply)
{
	for (uint32_t i = 0; i < state.host->cpu_count; i++) {
		reply->changed += count_changes(&state.cpus[i].model);
		reply->faults += (uint32_t)(state.cpus[i].model.totals.faults +
					    state.cpus[i].model.totals.bts_memory_errors);
	}
	reply->is_claimed = state.is_claimed;
	reply->is_hooked = state.is_hooked;
	reply->offences = state.offences;
}

void model_host_obey(const struct order *order, struct order_reply *reply)
{
	*reply = (struct order_reply){ .has_failed = order->cpu >= state.host->cpu_count };
	if (reply->has_failed)
		return;
	if (order->kind == ORDER_INSPECT)
		inspect(reply);
	else if (order->kind == ORDER_RESET)
		reply->has_failed = !reset(order->profile, order->amount);
	else if (order->kind == ORDER_LOOP)
		run_loop(order->cpu, order->amount, 3);
	else if (order->kind == ORDER_KERNEL_LOOP)
		run_system_call(order->cpu, order->amount);
	else if (order->kind == ORDER_RDPMC)
		reply->has_failed = !read_pmc_as_user(order->cpu, order->amount, &reply->value);
	else if (order->kind == ORDER_SLEEP)
		state.cpus[order->cpu].model = state.fresh;
}

bool model_host_open(struct driver_host *host, struct driver *driver)
{
	state.host = host;
	state.driver = driver;
	state.run_on = host->run_on;
	state.running_on = NO_CPU;
	state.cpus = host->allocate(host->cpu_count * sizeof(*state.cpus));
	host->vector = HOST_VECTOR;
	host->user_limit = HOST_USER_LIMIT;
	host->run_on = run_on;
	host->port_of = port_of;
	host->claim = claim;
	host->unclaim = unclaim;
	host->hook = hook;
	host->unhook = unhook;
	return state.cpus && reset("core2", 0);
}

void model_host_close(void)
{
	state.host->release(state.cpus);
}

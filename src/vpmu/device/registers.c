/* The program's accesses to the model's registers, and its branches. */
#include "perf_events.h"

#include <linux/fcntl.h>

#define IA32_TIME_STAMP_COUNTER 0x10u
#define IA32_DS_AREA 0x600u

#define OPCODE_ESCAPE 0x0fu
#define OPCODE_FROM_CONTROL 0x20u
#define OPCODE_TO_CONTROL 0x22u
#define OPCODE_WRMSR 0x30u
#define OPCODE_RDMSR 0x32u
#define OPCODE_RDPMC 0x33u
#define CR4_NUMBER 4u

static void copy_maps(char maps[VIRTUAL_MAPS_BYTES])
{
	int64_t fd = KERNEL(__NR_open, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
	int64_t bytes = 1;

	for (int64_t used = 0; fd >= 0 && bytes > 0; used += bytes)
		bytes = KERNEL(__NR_read, fd, maps + used, VIRTUAL_MAPS_BYTES - 1 - used);
	if (fd >= 0)
		KERNEL(__NR_close, fd);
}

static bool is_logged(const struct virtual_log *log, const struct model_fault *fault)
{
	for (uint32_t i = 0; i < log->fault_count; i++) {
		const struct model_fault *earlier = &log->faults[i].model.fault;

		if (earlier->access == fault->access && earlier->address == fault->address &&
		    earlier->value == fault->value)
			return true;
	}
	return false;
}

/* The last place is kept for a fatal one. */
static int log_fault(const struct soft_thread *thread, const struct model *model, bool is_fatal)
{
	struct virtual_log *log = &machine_of(thread)->header.log;

	if (log->fault_count + !is_fatal >= VIRTUAL_MAX_FAULTS ||
	    (!is_fatal && is_logged(log, &model->fault)))
		return MODEL_FAULT;

	struct virtual_fault *fault = &log->faults[log->fault_count];
	copy_bytes(&fault->model, model, sizeof(*model));
	fault->is_fatal = is_fatal;
	/* After a system call's instruction has retired, RIP is already past it. */
	fault->address = thread->cpu->rip - !is_fatal;
	for (uint32_t i = 0; i < VIRTUAL_STACK_WORDS; i++)
		user_read(&fault->stack[i], thread->cpu->gpr[SOFT_RSP] + i * sizeof(uint64_t),
			  sizeof(uint64_t));
	copy_maps(fault->maps);
	log->fault_count++;
	return MODEL_FAULT;
}

static bool is_running(const struct model_counter *counter)
{
	return !(counter->idle & ~(MODEL_IDLE_UNMODELLED | MODEL_IDLE_UNAVAILABLE));
}

/* Notes each way in which the counter's 0 would pass for a count. */
static void check_read(const struct soft_thread *thread, uint32_t cpu, uint32_t number)
{
	struct machine *machine = machine_of(thread);
	struct virtual_log *log = &machine->header.log;
	struct model_counter counter;

	if (number >= MODEL_COUNTERS ||
	    !model_find_counter(&machine->cpus[cpu].model, number, &counter))
		return;
	if (!counter.value)
		log->idle_reads[cpu] |= UINT64_C(1) << number & ~machine->cpus[cpu].ever_running;
	if (counter.rings & MODEL_RING_KERNEL && member_of(thread)->ring == USER_RING &&
	    machine->header.setup.ring == VIRTUAL_RING_BY_CONDUCT)
		machine_see(thread, VIRTUAL_SAW_KERNEL_MODE);
	if (counter.code && counter.rings &&
	    (counter.idle & (MODEL_IDLE_UNMODELLED | MODEL_IDLE_UNAVAILABLE) ||
	     !virtual_can_count(counter.event)))
		codes_add(&log->read_codes, counter.code);
}

/* A program that waits for an interrupt may never touch a register again, so that is noted now. */
static void note_running(const struct soft_thread *thread, uint32_t number)
{
	struct machine *machine = machine_of(thread);
	struct virtual_cpu *cpu = &machine->cpus[number];
	struct model_counter counter;

	for (uint32_t i = 0; i < MODEL_COUNTERS; i++) {
		if (!model_find_counter(&cpu->model, i, &counter) || !is_running(&counter))
			continue;
		cpu->ever_running |= UINT64_C(1) << i;
		if (counter.interrupts && counter.value >> (counter.width_bits - 1))
			machine_see(thread, VIRTUAL_SAW_INTERRUPTS);
	}
	machine->header.log.idle_reads[number] &= ~cpu->ever_running;
}

int register_read(struct soft_thread *thread, uint32_t cpu, uint32_t msr, uint64_t *value,
		  bool is_fatal)
{
	struct model *model = &cpu_catch_up(thread, cpu)->model;
	struct model_register found;

	if (msr == IA32_TIME_STAMP_COUNTER) {
		*value = __builtin_ia32_rdtsc();
		return MODEL_OK;
	}
	if (model_rdmsr(model, msr, value))
		return log_fault(thread, model, is_fatal);
	model_find_register(model, msr, &found);
	if (found.kind == MODEL_REG_COUNTER || found.kind == MODEL_REG_COUNTER_SIGNED)
		check_read(thread, cpu, found.index);
	else if (found.kind == MODEL_REG_FIXED_COUNTER)
		check_read(thread, cpu, MODEL_FIXED + found.index);
	return MODEL_OK;
}

int register_write(struct soft_thread *thread, uint32_t number, uint32_t msr, uint64_t value,
		   bool is_fatal)
{
	struct virtual_cpu *cpu = cpu_catch_up(thread, number);

	if (model_wrmsr(&cpu->model, msr, value))
		return log_fault(thread, &cpu->model, is_fatal);
	if (msr == IA32_DS_AREA)
		cpu_claim_trace(cpu);
	note_running(thread, number);
	machine_of(thread)->header.log.events |= model_counted_events(&cpu->model);
	cpu->added_events |= events_to_simulate(model_counted_events(&cpu->model));
	if (model_records_branches(&cpu->model)) {
		cpu->added_events |= SOFT_BIT(SOFT_SIM_BRANCH_MISSES);
		machine_see(thread, VIRTUAL_SAW_BRANCH_RECORDING);
	}
	return MODEL_OK;
}

static uint32_t counter_at_index(uint32_t index)
{
	return index & RDPMC_FIXED ? MODEL_FIXED + (index & ~RDPMC_FIXED) : index & INT32_MAX;
}

/* A counter that the program has set up itself comes before one of its perf events. */
static int read_by_index(struct soft_thread *thread, uint32_t cpu, uint32_t index, uint64_t *value)
{
	struct model *model = &cpu_prepare(thread, cpu)->model;
	struct model_counter counter;
	uint32_t number = counter_at_index(index);
	bool is_set_up = number < MODEL_COUNTERS && model_find_counter(model, number, &counter) &&
			 counter.rings;

	if (!is_set_up && perf_read_by_index(thread, index, value))
		return MODEL_OK;
	cpu_catch_up(thread, cpu);
	if (model_rdpmc(model, index, value))
		return log_fault(thread, model, true);
	check_read(thread, cpu, number);
	return MODEL_OK;
}

static void enter_kernel(const struct soft_thread *thread, struct member *member)
{
	member->has_chosen_cpu = true;
	if (machine_of(thread)->header.setup.ring != VIRTUAL_RING_BY_CONDUCT ||
	    member->ring == MODEL_EVERY_RING)
		return;
	cpu_catch_up(thread, member->cpu);
	member->ring = MODEL_EVERY_RING;
}

static enum soft_outcome access_counter(struct soft_thread *thread, uint32_t opcode)
{
	struct member *member = member_of(thread);
	uint64_t *gpr = thread->cpu->gpr;
	uint32_t address = (uint32_t)gpr[SOFT_RCX];
	uint64_t value = gpr[SOFT_RDX] << 32 | (uint32_t)gpr[SOFT_RAX];

	if (opcode != OPCODE_RDPMC)
		enter_kernel(thread, member);
	if (opcode == OPCODE_WRMSR)
		return register_write(thread, member->cpu, address, value, true) ? SOFT_FATAL
										 : SOFT_RETIRED;
	if (opcode == OPCODE_RDMSR ? register_read(thread, member->cpu, address, &value, true)
				   : read_by_index(thread, member->cpu, address, &value))
		return SOFT_FATAL;
	gpr[SOFT_RAX] = (uint32_t)value;
	gpr[SOFT_RDX] = value >> 32;
	return SOFT_RETIRED;
}

/* `rex` is 0 if there is none. */
static enum soft_outcome move_control(struct soft_thread *thread, uint32_t rex, uint32_t opcode,
				      uint32_t modrm)
{
	uint64_t *general = &thread->cpu->gpr[(modrm & 7) | (rex & 1) << 3];
	uint64_t *cr4 = &cpu_prepare(thread, member_of(thread)->cpu)->model.cr4;

	if (((modrm >> 3 & 7) | (rex & 4) << 1) != CR4_NUMBER ||
	    (opcode != OPCODE_FROM_CONTROL && opcode != OPCODE_TO_CONTROL))
		return SOFT_NOT_EMULATED;
	if (opcode == OPCODE_TO_CONTROL)
		*cr4 = *general;
	else
		*general = *cr4;
	return SOFT_RETIRED;
}

enum soft_outcome registers_run_instruction(struct soft_thread *thread, const uint8_t *bytes,
					    uint32_t length)
{
	uint32_t escape = 0;

	while (escape < length && bytes[escape] != OPCODE_ESCAPE)
		escape++;
	/* cli and sti: no interrupt is ever delivered. */
	if (escape == length)
		return SOFT_RETIRED;

	uint32_t opcode = bytes[escape + 1];
	uint32_t rex = escape && bytes[escape - 1] >> 4 == 4 ? bytes[escape - 1] : 0;
	machine_lock(thread);

	enum soft_outcome outcome = opcode >= OPCODE_WRMSR
					    ? access_counter(thread, opcode)
					    : move_control(thread, rex, opcode, bytes[escape + 2]);
	machine_unlock(thread);
	thread_update_wishes(thread);
	return outcome;
}

void registers_take_branch(struct soft_thread *thread, const struct soft_branch *branch)
{
	static const uint8_t kinds[] = {
		[SOFT_BRANCH_CONDITIONAL] = MODEL_BRANCH_CONDITIONAL,
		[SOFT_BRANCH_JUMP] = MODEL_BRANCH_JUMP,
		[SOFT_BRANCH_INDIRECT_JUMP] = MODEL_BRANCH_INDIRECT_JUMP,
		[SOFT_BRANCH_CALL] = MODEL_BRANCH_CALL,
		[SOFT_BRANCH_INDIRECT_CALL] = MODEL_BRANCH_INDIRECT_CALL,
		[SOFT_BRANCH_RETURN] = MODEL_BRANCH_RETURN,
	};
	const struct member *member = member_of(thread);
	const struct model_branch taken = { .from = branch->from,
					    .to = branch->to,
					    .kind = kinds[branch->kind],
					    .mispredicted = branch->is_mispredicted,
					    .from_ring = member->ring,
					    .to_ring = member->ring };

	machine_lock(thread);

	struct model *model = &cpu_prepare(thread, member->cpu)->model;
	uint64_t errors = model->totals.bts_memory_errors;
	model_take_branch(model, &taken);
	if (model->totals.bts_memory_errors != errors && model->memory.context)
		machine_see(thread, VIRTUAL_SAW_BAD_TRACE_MEMORY);
	cpu_note_losses(thread, model);
	machine_unlock(thread);
	thread_update_wishes(thread);
}

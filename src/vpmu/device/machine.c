/* The virtual CPUs, and which threads run on each. */
#include "machine.h"

#define IA32_APIC_BASE 0x1bu
#define APIC_BASE_EXTD 0x400u
#define CR4_AS_LINUX_SETS_IT 0x6e0u
#define MASK_WORDS 128u
#define NAP_NS 100000
#define PATIENCE_NAPS 30000u

/* This process's own, and so not in the shared memory. */
static uint32_t own_space;
static struct member stand_in;

uint32_t virtual_memory_bytes(void)
{
	return sizeof(struct machine);
}

/* A process that is yet to be reaped still takes signals, but has no executable. */
static bool is_dead(const struct soft_task *task)
{
	char path[64], letter;

	string_append(
		string_append_number(string_append(path, "/proc/"), (uint32_t)task->thread_id),
		"/exe");
	return KERNEL(__NR_tgkill, task->process_id, task->thread_id, 0) == -ESRCH ||
	       (KERNEL(__NR_readlink, path, &letter, 1) == -ENOENT &&
		KERNEL(__NR_readlink, "/proc/thread-self/exe", &letter, 1) > 0);
}

static uint32_t own_pid_namespace(const struct soft_thread *thread)
{
	struct soft_task task;

	return soft_board_task(thread->board, thread->record, &task) ? task.pid_namespace : 0;
}

/* Ids and /proc tell nothing across PID namespaces; there, a holder is dead that never lets go. */
static bool outwait(const struct soft_thread *thread, const struct soft_task *holder,
		    uint32_t *naps)
{
	static const int64_t nap[2] = { 0, NAP_NS };

	if (!holder->pid_namespace && !own_pid_namespace(thread))
		return is_dead(holder);
	KERNEL(__NR_nanosleep, nap, 0);
	return ++*naps > PATIENCE_NAPS;
}

/* A holder that has been killed would otherwise stop the whole job. */
void machine_lock(const struct soft_thread *thread)
{
	int32_t *lock = &machine_of(thread)->lock_holder;
	int32_t holder = 0;
	int32_t awaited = 0;
	uint32_t naps = 0;

	while (!__atomic_compare_exchange_n(lock, &holder, (int32_t)thread->record + 2, false,
					    __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
		struct soft_task task;

		KERNEL(__NR_sched_yield);
		naps = holder == awaited ? naps : 0;
		awaited = holder;
		if (!soft_board_task(thread->board, (uint32_t)holder - 2, &task) ||
		    !outwait(thread, &task, &naps))
			holder = 0;
	}
}

void machine_unlock(const struct soft_thread *thread)
{
	__atomic_store_n(&machine_of(thread)->lock_holder, 0, __ATOMIC_RELEASE);
}

struct member *member_of(const struct soft_thread *thread)
{
	return thread->record < MAX_MEMBERS ? &machine_of(thread)->members[thread->record]
					    : &stand_in;
}

uint32_t member_find(const struct soft_thread *thread, int32_t thread_id)
{
	const struct machine *machine = machine_of(thread);
	uint32_t pid_namespace = own_pid_namespace(thread);
	struct soft_task task;

	for (uint32_t record = machine->member_count; record--;)
		if (machine->members[record].is_present && !machine->members[record].is_done &&
		    soft_board_task(thread->board, record, &task) && task.thread_id == thread_id &&
		    task.pid_namespace == pid_namespace)
			return task.has_exited ? SOFT_NO_RECORD : record;
	return SOFT_NO_RECORD;
}

static bool mask_has(const uint64_t mask[MASK_WORDS], uint32_t cpu)
{
	return mask[cpu / 64] >> cpu % 64 & 1;
}

static void read_affinity(int32_t thread_id, uint64_t mask[MASK_WORDS])
{
	zero_bytes(mask, MASK_WORDS * sizeof(*mask));
	KERNEL(__NR_sched_getaffinity, thread_id, MASK_WORDS * sizeof(*mask), mask);
}

bool cpu_is_allowed(uint32_t cpu)
{
	uint64_t mask[MASK_WORDS];

	read_affinity(0, mask);
	return mask_has(mask, cpu);
}

void member_move(const struct soft_thread *thread, struct member *member, uint32_t cpu)
{
	if (cpu != member->cpu)
		cpu_catch_up(thread, member->cpu);
	member->cpu = (uint16_t)cpu;
}

void member_follow_affinity(const struct soft_thread *thread, struct member *member,
			    int32_t thread_id)
{
	uint64_t mask[MASK_WORDS];

	read_affinity(thread_id, mask);
	for (uint32_t cpu = 0; cpu < VIRTUAL_MAX_CPUS && !mask_has(mask, member->cpu); cpu++)
		if (mask_has(mask, cpu))
			member_move(thread, member, cpu);
}

void member_add(const struct soft_thread *thread, uint32_t maker, enum soft_origin origin)
{
	struct machine *machine = machine_of(thread);
	struct member *member = member_of(thread);
	uint32_t ring = machine->header.setup.ring;

	if (origin != SOFT_BY_CLONE)
		own_space = thread->record;
	member->ring = (uint8_t)(ring == VIRTUAL_RING_BY_CONDUCT ? USER_RING : ring);
	member->maker = maker;
	member->follows_maker = origin == SOFT_BY_EXEC;
	if (maker < MAX_MEMBERS) {
		const struct member *older = &machine->members[maker];

		member->cpu = older->cpu;
		member->added_events = older->added_events;
		if (origin != SOFT_BY_EXEC)
			member->ring = older->ring;
	}
	member_follow_affinity(thread, member, 0);
	member->is_present = true;
	if (member == &stand_in)
		machine_see(thread, VIRTUAL_SAW_TOO_MANY_THREADS);
	else if (thread->record >= machine->member_count)
		machine->member_count = thread->record + 1;
}

/* The context is the CPU, if its debug store lies in this address space. */
static bool read_trace_memory(void *cpu, uint64_t address, void *bytes, size_t size)
{
	return cpu && user_read(bytes, address, size);
}

static bool write_trace_memory(void *cpu, uint64_t address, const void *bytes, size_t size)
{
	return cpu && user_write(address, bytes, size);
}

static void boot(struct virtual_cpu *cpu, const struct model_cpu *description)
{
	uint64_t base;

	model_init(&cpu->model, description);
	cpu->model.cr4 = CR4_AS_LINUX_SETS_IT;
	/* A program has no APIC page, so this is the only way for it to reach the LVT. */
	if (description->has_x2apic && !model_rdmsr(&cpu->model, IA32_APIC_BASE, &base))
		model_wrmsr(&cpu->model, IA32_APIC_BASE, base | APIC_BASE_EXTD);
	cpu->is_booted = true;
}

struct virtual_cpu *cpu_prepare(const struct soft_thread *thread, uint32_t number)
{
	struct machine *machine = machine_of(thread);
	struct virtual_cpu *cpu = &machine->cpus[number];

	if (!cpu->is_booted)
		boot(cpu, &machine->header.setup.cpu);
	/* Each process has these functions at its own addresses. */
	cpu->model.memory.read = read_trace_memory;
	cpu->model.memory.write = write_trace_memory;
	cpu->model.memory.context = cpu->trace_owner == own_space ? cpu : NULL;
	return cpu;
}

void cpu_claim_trace(struct virtual_cpu *cpu)
{
	cpu->trace_owner = own_space;
}

void cpu_note_losses(const struct soft_thread *thread, const struct model *model)
{
	if (model->totals.interrupts || model->totals.interrupts_lost)
		machine_see(thread, VIRTUAL_SAW_INTERRUPTS);
	if (model->totals.bts_dropped)
		machine_see(thread, VIRTUAL_SAW_FULL_TRACE);
}

static void feed(struct model *model, struct member *member, const struct soft_task *task)
{
	uint64_t amounts[MODEL_EVENTS];
	int64_t news[SOFT_EVENTS];

	/* A system call that is put off is counted and then taken back, so a count can dip. */
	for (uint32_t event = 0; event < SOFT_EVENTS; event++) {
		news[event] = task->counts[event] > member->fed[event]
				      ? task->counts[event] - member->fed[event]
				      : 0;
		member->fed[event] += news[event];
	}
	for (uint32_t event = 0; event < MODEL_EVENTS; event++)
		amounts[event] = event_amount(event, news);
	model_retire(model, amounts, member->ring);
	member->is_done = task->has_exited;
}

struct virtual_cpu *cpu_catch_up(const struct soft_thread *thread, uint32_t number)
{
	struct machine *machine = machine_of(thread);
	struct virtual_cpu *cpu = cpu_prepare(thread, number);
	struct soft_task task;

	for (uint32_t record = 0; record < machine->member_count; record++) {
		struct member *member = &machine->members[record];

		if (member->is_present && !member->is_done && member->cpu == number &&
		    soft_board_task(thread->board, record, &task))
			feed(&cpu->model, member, &task);
	}
	cpu_note_losses(thread, &cpu->model);
	return cpu;
}

void thread_update_wishes(struct soft_thread *thread)
{
	const struct member *member = member_of(thread);
	const struct virtual_cpu *cpu = &machine_of(thread)->cpus[member->cpu];

	thread->added_events = member->added_events | cpu->added_events;
	thread->wants_branches = model_records_branches(&cpu->model);
}

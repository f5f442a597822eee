/*
 * Limits on memory that a program sets for itself. The engine's own reservations would already be
 * past them, so until the next exec the kernel is given a limit that is higher by that much.
 */
#include "task.h"
#include "user_memory.h"

#include <linux/resource.h>

/* Engines that may still be needed, for a vfork child or a few threads. */
#define SPARE_ENGINES 4u

static const uint32_t resources[MEMORY_LIMITS] = { RLIMIT_AS, RLIMIT_DATA };

static uint64_t own_bytes(const struct task *task, uint32_t resource)
{
	uint64_t bytes = SPARE_ENGINES * task->engine.mapping_bytes;

	spin_acquire(&space.lock);
	for (const struct task *each = space.tasks; each; each = each->next)
		bytes += each->engine.mapping_bytes;
	spin_release(&space.lock);
	if (resource == RLIMIT_DATA)
		return bytes;
	if (space.board.journals)
		bytes += journal_pool_bytes(space.board.journal_limit);
	return bytes + (space.heap.reserved_end - space.heap.start) +
	       (uint64_t)space.board.zone_limit * COUNTER_ZONE_BYTES +
	       (uint64_t)space.board.record_limit * sizeof(struct record);
}

static uint64_t raised(uint64_t limit, uint64_t by, uint64_t ceiling)
{
	return limit >= ceiling || by >= ceiling - limit ? ceiling : limit + by;
}

static int64_t set_limit(struct task *task, uint32_t index, const struct memory_limit *wanted)
{
	struct memory_limit *own = &task->process->memory_limits[index];
	uint64_t extra = own_bytes(task, resources[index]);
	struct rlimit64 real = { 0, 0 };

	if (wanted->soft > wanted->hard)
		return -EINVAL;
	if (own->is_set && wanted->hard > own->hard && KERNEL(__NR_geteuid))
		return -EPERM;
	KERNEL(__NR_prlimit64, 0, resources[index], 0, &real);
	real.rlim_max = wanted->hard > real.rlim_max ? wanted->hard
						     : raised(wanted->hard, extra, real.rlim_max);
	real.rlim_cur = raised(wanted->soft, extra, real.rlim_max);

	int64_t result = KERNEL(__NR_prlimit64, 0, resources[index], &real, 0);
	if (!result)
		*own = (struct memory_limit){ wanted->soft, wanted->hard, true };
	return result;
}

int64_t syscall_limit(struct task *task)
{
	const uint64_t *gpr = task->engine.cpu.gpr;
	bool is_prlimit = gpr[SOFT_RAX] == __NR_prlimit64;
	uint32_t resource = (uint32_t)gpr[is_prlimit ? SOFT_RSI : SOFT_RDI];
	uint64_t given = is_prlimit			   ? gpr[SOFT_RDX]
			 : gpr[SOFT_RAX] == __NR_setrlimit ? gpr[SOFT_RSI]
							   : 0;
	uint64_t asked = is_prlimit			   ? gpr[SOFT_R10]
			 : gpr[SOFT_RAX] == __NR_getrlimit ? gpr[SOFT_RSI]
							   : 0;
	uint32_t index = resource == resources[1];
	struct memory_limit wanted;

	if (resource != resources[index] || (is_prlimit && (uint32_t)gpr[SOFT_RDI]) ||
	    (!given && !asked))
		return gate_syscall(&task->engine);
	if (given && !user_read(&wanted, given, sizeof(struct rlimit64)))
		return -EFAULT;

	struct memory_limit old = task->process->memory_limits[index];
	if (!old.is_set)
		KERNEL(__NR_prlimit64, 0, resource, 0, &old);

	int64_t result = given ? set_limit(task, index, &wanted) : 0;
	return !result && asked && !user_write(asked, &old, sizeof(struct rlimit64)) ? -EFAULT
										     : result;
}

void limits_apply(const struct process *process)
{
	for (uint32_t i = 0; i < MEMORY_LIMITS; i++)
		if (process->memory_limits[i].is_set)
			KERNEL(__NR_prlimit64, 0, resources[i], &process->memory_limits[i], 0);
}

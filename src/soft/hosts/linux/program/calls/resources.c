#include "resources.h"

#include "soft/hosts/linux/program/task.h"

#include <linux/resource.h>

/* The launcher's file and libraries; and for each engine its hash tables, which come and go. */
#define LAUNCHER_BYTES (UINT64_C(5) << 20)
#define TABLE_BYTES (UINT64_C(1) << 20)

enum {
	ADDRESS_SPACE,
	DATA,
	FILES
};

static const uint32_t resources[SHARED_RESOURCES] = {
	[ADDRESS_SPACE] = RLIMIT_AS, [DATA] = RLIMIT_DATA, [FILES] = RLIMIT_NOFILE
};

static struct limit kernel_has(uint32_t index)
{
	struct limit limit = { UINT64_MAX, UINT64_MAX };

	KERNEL(__NR_prlimit64, 0, resources[index], 0, &limit);
	return limit;
}

static int64_t kernel_take(uint32_t index, uint64_t soft, uint64_t hard)
{
	const struct limit limit = { soft < hard ? soft : hard, hard };

	return KERNEL(__NR_prlimit64, 0, resources[index], &limit, 0);
}

static bool is_kept(const struct limits *limits, uint32_t index)
{
	return limits->is_kept >> index & 1;
}

static struct limit program_has(const struct limits *limits, uint32_t index)
{
	return is_kept(limits, index) ? limits->of[index] : kernel_has(index);
}

static void keep(struct limits *limits, uint32_t index, struct limit limit)
{
	limits->of[index] = limit;
	limits->is_kept |= (uint8_t)(1u << index);
}

static uint64_t plus_own_share(uint32_t index, uint64_t limit)
{
	uint64_t share = LAUNCHER_BYTES + space.engine_bytes + space.task_count * TABLE_BYTES;

	if (index == FILES)
		return limit;
	if (index == ADDRESS_SPACE)
		share += space.board.bytes + space.file.mapped_bytes +
			 vacancies_bytes_within(&space.heap.vacancies, 0, UINT64_MAX);
	return limit > UINT64_MAX - share ? UINT64_MAX : limit + share;
}

static void lift(struct limits *limits, uint32_t index)
{
	struct limit real = kernel_has(index);

	if (real.soft < real.hard && !kernel_take(index, real.hard, real.hard) &&
	    !is_kept(limits, index))
		keep(limits, index, real);
}

void limits_make_room(struct limits *limits)
{
	lift(limits, ADDRESS_SPACE);
	lift(limits, DATA);
}

void limits_lift(struct limits *limits)
{
	limits_make_room(limits);
	lift(limits, FILES);
}

void limits_restore(const struct limits *limits, bool is_for_good)
{
	for (uint32_t i = 0; i < SHARED_RESOURCES; i++)
		if (is_kept(limits, i))
			kernel_take(i, limits->of[i].soft,
				    is_for_good ? limits->of[i].hard : kernel_has(i).hard);
}

static void impose(struct limits *limits, uint32_t index)
{
	struct limit real = kernel_has(index), *own = &limits->of[index];
	uint64_t soft = plus_own_share(index, own->soft);

	if (!kernel_take(index, soft, real.hard) && soft == own->soft && real.hard == own->hard)
		limits->is_kept &= (uint8_t) ~(1u << index);
}

void limits_impose(struct limits *limits)
{
	for (uint32_t i = 0; i < SHARED_RESOURCES; i++)
		if (is_kept(limits, i))
			impose(limits, i);
}

bool limits_allow(const struct limits *limits, uint64_t bytes)
{
	if (!is_kept(limits, ADDRESS_SPACE) && !is_kept(limits, DATA))
		return true;

	void *trial = host_allocate(bytes);
	host_free(trial, bytes);
	return trial;
}

void limits_note_refusal(const struct limits *limits)
{
	for (uint32_t i = ADDRESS_SPACE; i <= DATA; i++)
		if (plus_own_share(i, program_has(limits, i).soft) > kernel_has(i).hard)
			board_see(&space.board, SOFT_SAW_MEMORY_SHORTAGE);
}

/* Only the kernel knows who may raise a hard limit, so it is asked to, by the least step. */
static int64_t raise_hard_limit(uint32_t index, uint64_t hard)
{
	struct limit real = kernel_has(index);

	if (hard > real.hard)
		return kernel_take(index, real.soft, hard);
	kernel_take(index, real.soft, real.hard - 1);
	return kernel_take(index, real.soft, real.hard);
}

/* It needs the lock on the space. */
static int64_t set_limit(struct limits *limits, uint32_t index, struct limit wanted)
{
	if (wanted.soft > wanted.hard)
		return -EINVAL;

	int64_t result = wanted.hard > program_has(limits, index).hard
				 ? raise_hard_limit(index, wanted.hard)
				 : 0;
	if (!result)
		keep(limits, index, wanted);
	limits_impose(limits);
	return result;
}

static int64_t exchange_limit(struct limits *limits, uint32_t index, uint64_t given, uint64_t asked)
{
	struct limit wanted = { 0, 0 };

	if (given && !user_read(&wanted, given, sizeof(wanted)))
		return -EFAULT;
	spin_acquire(&space.lock);
	struct limit old = program_has(limits, index);
	int64_t result = given ? set_limit(limits, index, wanted) : 0;
	spin_release(&space.lock);
	return !result && asked && !user_write(asked, &old, sizeof(old)) ? -EFAULT : result;
}

int64_t syscall_limit(struct task *task)
{
	const uint64_t *gpr = task->engine.cpu.gpr;
	bool is_prlimit = gpr[SOFT_RAX] == __NR_prlimit64;
	int32_t process_id = is_prlimit ? (int32_t)gpr[SOFT_RDI] : 0;
	uint32_t resource = (uint32_t)gpr[is_prlimit ? SOFT_RSI : SOFT_RDI];
	uint64_t given = is_prlimit			   ? gpr[SOFT_RDX]
			 : gpr[SOFT_RAX] == __NR_setrlimit ? gpr[SOFT_RSI]
							   : 0;
	uint64_t asked = is_prlimit			   ? gpr[SOFT_R10]
			 : gpr[SOFT_RAX] == __NR_getrlimit ? gpr[SOFT_RSI]
							   : 0;
	uint32_t index = 0;

	while (index < SHARED_RESOURCES && resources[index] != resource)
		index++;
	if (index == SHARED_RESOURCES || (!given && !asked) ||
	    (process_id && process_id != KERNEL(__NR_getpid)))
		return gate_syscall(&task->engine);
	return exchange_limit(&task->process->limits, index, given, asked);
}

/* Turns this process into the program: loads it, and rewrites the stack that the kernel built. */
#include "soft/hosts/linux/program/processor.h"
#include "soft/hosts/linux/program/task.h"
#include "soft/hosts/linux/segment.h"

#include <asm/hwcap2.h>
#include <cpuid.h>
#include <linux/auxvec.h>
#include <linux/fcntl.h>

#define EXIT_TARE_FAILED 125
#define STANDARD_ERROR 2
#define RANDOM_BYTES 16u
/* More than the launcher and its dynamic linker can have used. */
#define USED_STACK_BYTES (64u << 10)
/* In a reproducible run, tare's libraries lie above this; the first engine has a fixed share. */
#define REPRODUCIBLE_TOP UINT64_C(0x7ff000000000)
#define REPRODUCIBLE_ENGINE_BYTES (UINT64_C(1) << 30)
#define X87_SSE_AND_AVX_STATE 0xe7u

struct auxiliary {
	uint64_t type;
	uint64_t value;
};

struct launch {
	struct handover handover;
	char **argv;
	char **envp;
	size_t variable_count; /* without the handover */
	struct auxiliary *auxiliaries;
	uint64_t first_instruction;
};

static struct image image;
static char executed_path[SOFT_PATH_BYTES + 32];

/* The old program is gone, so there is nobody to give an errno to. */
static _Noreturn void fail_to_load(void)
{
	static char message[sizeof(executed_path) + 128];
	char *end = string_append(string_append(message, "tare: cannot load '"), executed_path);

	end = string_append(end,
			    "': it does not fit beside the translator; raise ulimit -v or -d\n");
	KERNEL(__NR_write, STANDARD_ERROR, message, end - message);
	if (space.board.header)
		board_see(&space.board, SOFT_SAW_LOAD_FAILURE);
	for (;;)
		KERNEL(__NR_exit_group, EXIT_TARE_FAILED);
}

static uint64_t *auxiliary(const struct launch *launch, uint64_t type)
{
	static uint64_t absent;

	for (struct auxiliary *entry = launch->auxiliaries; entry->type != AT_NULL; entry++)
		if (entry->type == type)
			return &entry->value;
	absent = 0;
	return &absent;
}

/* Takes the handover out of the environment. The auxiliary vector follows, and moves down. */
static void hide_handover(struct launch *launch)
{
	char **slot = &launch->envp[launch->variable_count];
	const struct auxiliary *from = (const struct auxiliary *)(slot + 2);
	size_t count = 1;

	space.layout.arg_start = (uint64_t)launch->argv[0];
	space.layout.arg_end = space.layout.env_start = (uint64_t)launch->envp[0];
	space.layout.env_end = (uint64_t)*slot;
	zero_bytes(*slot, string_length(*slot));
	*slot = NULL;
	while (from[count - 1].type != AT_NULL)
		count++;
	launch->auxiliaries = (struct auxiliary *)(slot + 1);
	copy_bytes(launch->auxiliaries, from, count * sizeof(*from));
	space.layout.auxv = (__u64 *)launch->auxiliaries;
	space.layout.auxv_size = (uint32_t)(count * sizeof(*from));
}

static uint64_t load(int fd, struct heap *heap)
{
	int64_t bias = executable_read(&image, fd) ? -ENOEXEC : loader_map(&image, fd, heap);

	if (kernel_failed(bias))
		fail_to_load();
	kernel_close(fd);
	return (uint64_t)bias;
}

static void load_program(struct launch *launch)
{
	uint64_t bias = load(launch->handover.program_fd, &space.heap);

	*auxiliary(launch, AT_PHDR) = bias + image.segments_address;
	*auxiliary(launch, AT_PHNUM) = image.header.e_phnum;
	*auxiliary(launch, AT_ENTRY) = launch->first_instruction = bias + image.header.e_entry;
	*auxiliary(launch, AT_EXECFN) = (uint64_t)executed_path;
	*auxiliary(launch, AT_BASE) = 0;
	space.layout.start_code = bias + image.start;
	space.layout.end_code = space.layout.start_data = space.layout.end_data = bias + image.end;
	if (image.has_executable_stack)
		KERNEL(__NR_mprotect, page_floor(space.layout.env_end), PAGE_BYTES,
		       PROT_READ | PROT_WRITE | PROT_EXEC | PROT_GROWSDOWN);
}

static void load_dynamic_linker(struct launch *launch)
{
	uint64_t bias = load((int)KERNEL(__NR_open, image.interpreter, O_RDONLY), NULL);

	*auxiliary(launch, AT_BASE) = bias;
	launch->first_instruction = bias + image.header.e_entry;
	space.dynamic_linker.start = bias + image.start;
	space.dynamic_linker.end = bias + image.end;
}

static const char *program_name(const struct launch *launch)
{
	return string_last_part(launch->handover.is_by_descriptor ? space.executable_path
								  : executed_path);
}

/* For /proc/self/auxv and environ. Not every kernel allows it, and little depends on it. */
static void tell_kernel(const struct launch *launch)
{
	space.layout.start_brk = space.layout.brk = (uint64_t)KERNEL(__NR_brk, 0);
	space.layout.start_stack = (uint64_t)(launch->argv - 1);
	space.layout.exe_fd = UINT32_MAX;
	KERNEL(__NR_prctl, PR_SET_MM, PR_SET_MM_MAP, &space.layout, sizeof(space.layout), 0);
	KERNEL(__NR_prctl, PR_SET_NAME, program_name(launch));
}

static uint64_t enabled_vector_state(void)
{
	uint32_t eax, ebx, ecx, edx;

	__cpuid(1, eax, ebx, ecx, edx);
	return ecx & bit_OSXSAVE ? X87_SSE_AND_AVX_STATE : 0;
}

/* The first dispatch, off the launcher's stack at last. The program expects to find zeros. */
static void start_program(struct task *task)
{
	uint64_t rsp = task->engine.cpu.gpr[SOFT_RSP];

	zero_bytes(pointer_to(page_floor(rsp)), rsp % PAGE_BYTES);
	KERNEL(__NR_madvise, page_floor(rsp) - USED_STACK_BYTES, USED_STACK_BYTES, MADV_DONTNEED);
	signals_clear_vectors(enabled_vector_state());
	segment_write_fs(space.has_wrfsbase, 0);
	signals_start_process(task);
	signals_start_thread(task);
}

/* In this order, the process always has a record that shows it running, and never two zones. */
static uint32_t take_over_record(const struct launch *launch, const struct counters *counters)
{
	uint32_t former = launch->handover.former_record;
	uint32_t index = board_add_record(&space.board, program_name(launch), former);

	copy_bytes(&board_record(&space.board, index)->heritage.file, &space.file,
		   sizeof(space.file));
	board_retire(&space.board, former);
	return board_add_zone(&space.board, index, counters);
}

static struct task *make_first_task(const struct launch *launch)
{
	space.has_wrfsbase = *auxiliary(launch, AT_HWCAP2) & HWCAP2_FSGSBASE;
	space.launcher_fs_base = segment_read_fs(space.has_wrfsbase);

	/* The limits stay lifted until all is loaded. */
	struct task *task = task_acquire(&space.first_process.limits);
	if (!task)
		fail_to_load();
	task->process = &space.first_process;
	task->random_state = launch->handover.random_state;
	task->record = take_over_record(launch, &task->engine.counters);
	board_enter(&space.board, task->record, &task->engine.counters);
	task_begin_journal(task, true);
	device_begin_thread(task, launch->handover.former_record, SOFT_BY_EXEC);
	task->start = start_program;
	if (image.interpreter[0])
		engine_prefault(&task->engine);
	return task;
}

static void take_limits(struct limits *limits, const struct handover *handover)
{
	copy_bytes(limits->of, handover->limits, sizeof(limits->of));
	limits->is_kept = handover->kept_limits;
	limits_impose(limits);
}

/* Whether the program can have an address there must not depend on the size of this engine. */
static void fill_share_of(const struct engine *engine)
{
	uint64_t end = (uint64_t)engine->mapping + engine->mapping_bytes;

	loader_fill_above(end - REPRODUCIBLE_ENGINE_BYTES, &space.heap.vacancies);
	vacancies_remove(&space.heap.vacancies, end - REPRODUCIBLE_ENGINE_BYTES / 2, end);
}

static _Noreturn void run(struct launch *launch)
{
	kernel_allocate_below((uint64_t)&space);
	if (board_map(&space.board, launch->handover.board_fd))
		fail_to_load();
	copy_bytes(&space.settings, &space.board.header->plan.settings, sizeof(space.settings));
	kernel_close(launch->handover.board_fd);
	/* First, so that the program's own mappings of its file come before this one in /proc. */
	string_copy(space.executable_path, executed_path, sizeof(space.executable_path));
	running_file_hold(&space.file, launch->handover.program_fd, space.executable_path);
	patches_start();

	/* In this order, the cache lies within RIP-relative reach of program and libraries. */
	if (space.settings.is_reproducible)
		loader_fill_above(REPRODUCIBLE_TOP, &space.heap.vacancies);
	load_program(launch);
	struct task *task = make_first_task(launch);
	if (space.settings.is_reproducible)
		fill_share_of(&task->engine);
	if (image.interpreter[0])
		load_dynamic_linker(launch);

	/* Its code differs from kernel to kernel, and retries at random. libc can do without it. */
	for (struct auxiliary *entry = launch->auxiliaries; entry->type != AT_NULL; entry++)
		if (space.settings.is_reproducible && entry->type == AT_SYSINFO_EHDR)
			*entry = (struct auxiliary){ AT_IGNORE, 0 };
	space.vdso.start = *auxiliary(launch, AT_SYSINFO_EHDR);
	space.vdso.end = space.vdso.start ? space.vdso.start + 2 * PAGE_BYTES : 0;
	if (space.settings.is_reproducible)
		random_fill(&task->random_state, pointer_to(*auxiliary(launch, AT_RANDOM)),
			    RANDOM_BYTES);
	tell_kernel(launch);
	take_limits(&task->process->limits, &launch->handover);
	task->engine.cpu.gpr[SOFT_RSP] = (uint64_t)(launch->argv - 1);
	task->engine.cpu.rflags = RFLAGS_DEFAULT;
	task->engine.cpu.rip = launch->first_instruction;
	gate_run(&task->engine);
}

void soft_launch_if_asked(char **argv)
{
	static struct launch launch;
	size_t count = 0;

	launch.argv = launch.envp = argv;
	while (*launch.envp++)
		continue;
	while (launch.envp[count])
		count++;

	const char *path = handover_receive(&launch.handover, launch.envp, count);
	if (!path)
		return;
	string_copy(executed_path, path, sizeof(executed_path));
	launch.variable_count = count - 1;
	hide_handover(&launch);
	run(&launch);
}

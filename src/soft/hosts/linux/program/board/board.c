#include "board.h"

#include "soft/hosts/linux/program/names.h"

#include <linux/memfd.h>
#include <linux/resource.h>
#include <linux/shm.h>

#define JOURNALS_IN_SEGMENT 256u
/* A file with room for this many threads at once is preferred, as it outlasts a change of user. */
#define ENOUGH_ZONES 1024u

static uint64_t device_offset(const struct board_plan *plan)
{
	return page_ceiling(sizeof(struct board_header) +
			    (uint64_t)plan->record_capacity * sizeof(struct record));
}

static uint64_t zones_offset(const struct board_plan *plan)
{
	return device_offset(plan) + plan->settings.device_bytes;
}

static uint64_t journals_offset(const struct board_plan *plan)
{
	return zones_offset(plan) + (uint64_t)plan->zone_capacity * COUNTER_ZONE_BYTES;
}

static uint64_t board_bytes(const struct board_plan *plan)
{
	return journals_offset(plan) +
	       (plan->journal_capacity ? journal_pool_bytes(plan->journal_capacity) : 0);
}

static int map_as_planned(struct soft_board *board, const struct board_plan *plan, int fd)
{
	int64_t address = plan->segment >= 0
				  ? KERNEL(__NR_shmat, plan->segment, 0, 0)
				  : KERNEL(__NR_mmap, 0, board_bytes(plan), PROT_READ | PROT_WRITE,
					   MAP_SHARED | MAP_NORESERVE, fd, 0);
	uint8_t *start = pointer_to((uint64_t)address);

	if (kernel_failed(address))
		return (int)address;
	board->bytes = board_bytes(plan);
	board->header = (struct board_header *)start;
	board->keeper = &board->header->keeper;
	board->libraries = board->header->libraries;
	board->device_memory = plan->settings.device_bytes ? start + device_offset(plan) : NULL;
	board->zones = start + zones_offset(plan);
	board->journals = plan->journal_capacity
				  ? (struct journal_pool *)(start + journals_offset(plan))
				  : NULL;
	board->record_limit = plan->record_capacity;
	board->zone_limit = plan->zone_capacity;
	board->journal_limit = plan->journal_capacity;
	/* A core dump would fill in every page. */
	KERNEL(__NR_madvise, address, board->bytes, MADV_DONTDUMP);
	return 0;
}

int board_map(struct soft_board *board, int fd)
{
	struct board_plan plan;

	zero_bytes(&plan, sizeof(plan));
	return KERNEL(__NR_pread64, fd, &plan, sizeof(plan), 0) == sizeof(plan)
		       ? map_as_planned(board, &plan, fd)
		       : -EIO;
}

void soft_board_unmap(struct soft_board *board)
{
	host_free(board->header, board->bytes);
	zero_bytes(board, sizeof(*board));
}

/* Each part takes no more than a share of the limits on address space and on a file's size. */
static void plan_capacities(struct board_plan *plan, bool is_file)
{
	uint64_t file = is_file ? kernel_limit(RLIMIT_FSIZE) / 4 : UINT64_MAX;
	uint64_t for_records = lesser(kernel_limit(RLIMIT_AS) / 128, file);
	uint64_t for_zones = lesser(kernel_limit(RLIMIT_AS) / 32, file);
	uint32_t journals = plan->settings.keeps_journals ? journal_pool_fit(is_file) : 0;

	plan->record_capacity = (uint32_t)lesser(for_records / sizeof(struct record), MAX_RECORDS);
	plan->zone_capacity = (uint32_t)lesser(for_zones / COUNTER_ZONE_BYTES, MAX_ZONES);
	plan->journal_capacity =
		is_file ? journals : (uint32_t)lesser(journals, JOURNALS_IN_SEGMENT);
}

/* The limit on file size is meant for the program's output, and does not bind a segment. */
static void plan_memory(struct board_plan *plan)
{
	struct board_plan in_segment;

	copy_bytes(&in_segment, plan, sizeof(*plan));
	plan_capacities(&in_segment, false);
	plan_capacities(plan, true);
	plan->segment = -1;
	if (plan->zone_capacity >= lesser(in_segment.zone_capacity, ENOUGH_ZONES) &&
	    plan->journal_capacity >= in_segment.journal_capacity &&
	    board_bytes(plan) <= kernel_limit(RLIMIT_FSIZE))
		return;
	in_segment.segment = (int32_t)KERNEL(__NR_shmget, IPC_PRIVATE, board_bytes(&in_segment),
					     SHM_NORESERVE | SHM_R | SHM_W);
	if (in_segment.segment >= 0)
		copy_bytes(plan, &in_segment, sizeof(*plan));
}

/* Gives 0 or a negative errno. */
static int64_t build(struct soft_board *board, const struct board_plan *plan)
{
	if (!plan->zone_capacity || (plan->settings.keeps_journals && !plan->journal_capacity))
		return -EFBIG;

	int64_t result = KERNEL(__NR_pwrite64, plan->owner_fd, plan, sizeof(*plan), 0);
	if (result != sizeof(*plan))
		return result < 0 ? result : -EFBIG;
	result = plan->segment < 0 ? KERNEL(__NR_ftruncate, plan->owner_fd, board_bytes(plan)) : 0;
	if (!result)
		result = map_as_planned(board, plan, plan->owner_fd);
	if (!result)
		copy_bytes(&board->header->plan, plan, sizeof(*plan));
	return result;
}

int soft_board_create(struct soft_board *board, const struct soft_settings *settings,
		      const char *launcher)
{
	int fd = (int)KERNEL(__NR_memfd_create, "tare", MFD_CLOEXEC);
	struct board_plan plan;

	if (fd < 0)
		return fd;
	zero_bytes(&plan, sizeof(plan));
	copy_bytes(&plan.settings, settings, sizeof(*settings));
	plan.owner_id = host_process_id();
	plan.owner_fd = fd;
	plan.file = file_id_of(fd, "");
	plan.launcher = file_id_of(AT_FDCWD, launcher);
	board->launcher = launcher;
	plan_memory(&plan);

	int error = (int)build(board, &plan);
	/* It lasts, and can be attached, for as long as any process has it. */
	if (plan.segment >= 0)
		KERNEL(__NR_shmctl, plan.segment, IPC_RMID, 0);
	if (error)
		kernel_close(fd);
	return error ? error : fd;
}

bool board_can_be_mapped(const struct soft_board *board)
{
	const struct board_plan *plan = &board->header->plan;
	struct shmid64_ds status;

	if (plan->segment < 0)
		return true;
	status.shm_segsz = 0;
	KERNEL(__NR_shmctl, plan->segment, IPC_STAT, &status);
	return status.shm_segsz == board_bytes(plan);
}

struct record *board_record(const struct soft_board *board, uint32_t index)
{
	static struct record spare;

	return index < board->record_limit ? &board->header->records[index] : &spare;
}

static void claim(struct record *record)
{
	record->process_id = host_process_id();
	record->thread_id = host_thread_id();
}

uint32_t board_add_record(const struct soft_board *board, const char *name, uint32_t maker)
{
	uint32_t index =
		board->header->record_count < board->record_limit
			? __atomic_fetch_add(&board->header->record_count, 1, __ATOMIC_RELAXED)
			: NO_RECORD;

	if (index >= board->record_limit) {
		board_see(board, SOFT_SAW_TOO_MANY_TASKS);
		return NO_RECORD;
	}

	struct record *record = &board->header->records[index];
	record->is_settled = true;
	string_copy(record->name, name, sizeof(record->name));
	if (maker < board->record_limit) {
		copy_bytes(&record->heritage, &board->header->records[maker].heritage,
			   sizeof(record->heritage));
	} else {
		record->heritage.process = index;
		record->heritage.witness_id = host_process_id();
	}
	claim(record);
	return index;
}

void board_begin_process(const struct soft_board *board, uint32_t index)
{
	struct record *record = board_record(board, index);
	struct heritage *heritage = &record->heritage;

	heritage->process = index;
	/* A parent has no id in a namespace below its own. */
	if (!KERNEL(__NR_getppid)) {
		heritage->has_no_witness |= !heritage->pid_namespace && record->process_id != 1;
		heritage->pid_namespace = index + 1;
	}
	if (!heritage->pid_namespace)
		heritage->witness_id = record->process_id;
}

void board_note_child(const struct soft_board *board, uint32_t index, uint32_t maker, int32_t id)
{
	struct record *records = board->header->records;

	if (index == NO_RECORD || maker == NO_RECORD)
		return;
	records[index].heritage.process = index;
	if (!records[maker].heritage.pid_namespace)
		records[index].heritage.witness_id = id;
}

static uint32_t take_zone(const struct soft_board *board, uint32_t index)
{
	for (uint32_t i = 0; i < board->zone_limit; i++) {
		uint32_t owner = 0;

		if (!board->header->zone_owners[i] &&
		    __atomic_compare_exchange_n(&board->header->zone_owners[i], &owner, index + 1,
						false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			return i + 1;
	}
	return 0;
}

/* A thread that is killed, or ended by another's exit, cannot give its zone back. */
static void retire_the_dead(const struct soft_board *board, uint32_t own_index)
{
	uint32_t pid_namespace = board->header->records[own_index].heritage.pid_namespace;

	for (uint32_t i = 0; i < board->zone_limit; i++) {
		uint32_t owner = board->header->zone_owners[i];

		if (!owner || owner > board->record_limit)
			continue;

		const struct record *record = &board->header->records[owner - 1];
		if (record->heritage.pid_namespace == pid_namespace &&
		    KERNEL(__NR_tgkill, record->process_id, record->thread_id, 0) == -ESRCH &&
		    __atomic_compare_exchange_n(&board->header->zone_owners[i], &owner,
						own_index + 1, false, __ATOMIC_ACQUIRE,
						__ATOMIC_RELAXED))
			board_retire(board, owner - 1);
	}
}

uint32_t board_add_zone(const struct soft_board *board, uint32_t index,
			const struct counters *counters)
{
	if (index == NO_RECORD)
		return index;

	uint32_t number = take_zone(board, index);
	if (!number) {
		retire_the_dead(board, index);
		number = take_zone(board, index);
	}
	if (!number) {
		board_see(board, SOFT_SAW_TOO_MANY_TASKS);
		return NO_RECORD;
	}
	counters_start_zone(counters, board_zone(board, number));
	__atomic_store_n(&board->header->records[index].zone, number, __ATOMIC_RELEASE);
	return index;
}

void board_enter(const struct soft_board *board, uint32_t index, struct counters *counters)
{
	if (index != NO_RECORD) {
		claim(&board->header->records[index]);
		if (host_share(counters->zone,
			       board_zone(board, board->header->records[index].zone),
			       COUNTER_ZONE_BYTES))
			return;
		board_see(board, SOFT_SAW_TOO_MANY_TASKS);
	}
	/* The run is invalid by now, but this thread must not count into another's zone. */
	host_unshare(counters->zone, COUNTER_ZONE_BYTES);
	counters_start_zone(counters, counters->zone);
}

void board_retire(const struct soft_board *board, uint32_t index)
{
	struct record *record = board_record(board, index);
	uint32_t number = record->zone;

	if (!number || number > board->zone_limit)
		return;
	zero_bytes(record->counts, sizeof(record->counts));
	counter_zone_sum(board_zone(board, number), record->counts);
	record->is_settled = (uint8_t)board_zone(board, number)->is_settled;
	__atomic_store_n(&record->zone, 0, __ATOMIC_RELEASE);
	__atomic_store_n(&record->has_exited, true, __ATOMIC_RELEASE);
	__atomic_store_n(&board->header->zone_owners[number - 1], 0, __ATOMIC_RELEASE);
}

void board_cancel(const struct soft_board *board, uint32_t index)
{
	board_retire(board, index);
	board_record(board, index)->is_void = true;
}

bool soft_board_task(const struct soft_board *board, uint32_t index, struct soft_task *task)
{
	if (index >= board->record_limit || index >= board->header->record_count)
		return false;

	const struct record *record = &board->header->records[index];
	uint32_t number = __atomic_load_n(&record->zone, __ATOMIC_ACQUIRE);

	zero_bytes(task, sizeof(*task));
	task->has_exited = __atomic_load_n(&record->has_exited, __ATOMIC_ACQUIRE);
	if (number && number <= board->zone_limit) {
		counter_zone_sum(board_zone(board, number), task->counts);
		task->is_settled = board_zone(board, number)->is_settled;
	}
	/* If the thread ended meanwhile, its zone may already be another's. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (!number || !__atomic_load_n(&record->zone, __ATOMIC_ACQUIRE)) {
		copy_bytes(task->counts, record->counts, sizeof(task->counts));
		task->is_settled = record->is_settled;
	}
	task->process_id = record->process_id;
	task->thread_id = record->thread_id;
	/* A child that has yet to run still has its parent's ids. */
	if (!record->heritage.pid_namespace && record->process_id != record->heritage.witness_id)
		task->process_id = task->thread_id = record->heritage.witness_id;
	task->process_serial = record->heritage.process;
	task->pid_namespace = record->heritage.pid_namespace;
	task->witness_id = record->heritage.has_no_witness ? 0 : record->heritage.witness_id;
	task->ran_unknown = record->ran_unknown;
	string_copy(task->name, record->name, sizeof(task->name));
	task->verdict = (enum soft_verdict)record->verdict;
	task->obstacle = (enum soft_obstacle)record->obstacle;
	task->is_void = record->is_void || !record->process_id;
	return true;
}

uint32_t soft_board_seen(const struct soft_board *board)
{
	return board->header->seen;
}

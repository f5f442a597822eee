#include "board.h"

#include "names.h"

#include <asm/stat.h>
#include <linux/fcntl.h>
#include <linux/memfd.h>
#include <linux/resource.h>
#include <linux/shm.h>

#define JOURNALS_IN_SEGMENT 256u

static uint64_t records_end(uint32_t count)
{
	return page_ceiling(sizeof(struct board_header) + (uint64_t)count * sizeof(struct record));
}

/* As many as wanted, unless that would take more than a share of a limit on resources. */
static uint32_t fit(uint32_t wanted, size_t bytes_each, uint32_t resource, uint32_t share)
{
	uint64_t fitting = kernel_limit(resource) / share / bytes_each;

	return fitting < wanted ? (uint32_t)fitting : wanted;
}

static uint32_t records_to_map(uint32_t wanted)
{
	return fit(wanted, sizeof(struct record), RLIMIT_AS, 128);
}

static uint32_t zones_to_map(uint32_t wanted)
{
	return fit(wanted, COUNTER_ZONE_BYTES, RLIMIT_AS, 32);
}

static void *map_shared(int fd, uint64_t offset, uint64_t bytes)
{
	int64_t address = KERNEL(__NR_mmap, 0, bytes, PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_NORESERVE, fd, offset);

	if (kernel_failed(address))
		return NULL;
	/* A core dump would fill in every page. */
	KERNEL(__NR_madvise, address, bytes, MADV_DONTDUMP);
	return pointer_to((uint64_t)address);
}

static uint64_t zones_end(const struct board_header *header)
{
	return header->zones_offset + (uint64_t)header->zone_capacity * COUNTER_ZONE_BYTES;
}

static uint64_t board_bytes(const struct board_header *header)
{
	bool has_pool = header->journal_capacity && header->journal_segment < 0;

	return zones_end(header) + (has_pool ? journal_pool_bytes(header->journal_capacity) : 0);
}

/* The limit on file size is meant for the recording. It binds the board, but not a segment. */
static void plan_journals(struct board_header *header)
{
	uint32_t fitting = journal_pool_fit(false);
	uint32_t count = fitting < JOURNALS_IN_SEGMENT ? fitting : JOURNALS_IN_SEGMENT;

	header->journal_capacity = journal_pool_fit(true);
	if (header->journal_capacity >= count)
		return;
	header->journal_segment = (int32_t)KERNEL(
		__NR_shmget, IPC_PRIVATE, journal_pool_bytes(count), SHM_NORESERVE | SHM_R | SHM_W);
	if (header->journal_segment >= 0)
		header->journal_capacity = count;
}

/* False if they are kept and cannot be mapped. */
static bool map_journals(struct soft_board *board, const struct board_header *header, int fd)
{
	board->journal_limit = header->journal_capacity;
	board->journals = NULL;
	if (!board->journal_limit)
		return true;
	if (header->journal_segment < 0) {
		uint32_t fitting = journal_pool_fit(false);

		board->journal_limit =
			fitting < board->journal_limit ? fitting : board->journal_limit;
		board->journals =
			map_shared(fd, zones_end(header), journal_pool_bytes(board->journal_limit));
		return board->journals;
	}

	int64_t address = KERNEL(__NR_shmat, header->journal_segment, 0, 0);
	if (kernel_failed(address))
		return false;
	board->journals = pointer_to((uint64_t)address);
	KERNEL(__NR_madvise, address, journal_pool_bytes(board->journal_limit), MADV_DONTDUMP);
	return true;
}

int board_map(struct soft_board *board, int fd)
{
	struct board_header *header = map_shared(fd, 0, PAGE_BYTES);

	if (!header)
		return -ENOMEM;
	board->record_limit = records_to_map(header->record_capacity);
	board->zone_limit = zones_to_map(header->zone_capacity);
	board->zones = map_shared(fd, header->zones_offset,
				  (uint64_t)board->zone_limit * COUNTER_ZONE_BYTES);
	board->header = map_shared(fd, 0, records_end(board->record_limit));

	board->device_bytes = header->settings.device_bytes;
	board->device_memory =
		board->device_bytes
			? map_shared(fd, records_end(header->record_capacity), board->device_bytes)
			: NULL;

	bool has_journals = map_journals(board, header, fd);
	kernel_free(header, PAGE_BYTES);
	if (board->zones && board->header && has_journals &&
	    (board->device_memory || !board->device_bytes))
		return 0;
	soft_board_unmap(board);
	return -ENOMEM;
}

uint64_t board_mapped_bytes(const struct soft_board *board)
{
	return (uint64_t)board->zone_limit * COUNTER_ZONE_BYTES + records_end(board->record_limit) +
	       (board->journals ? journal_pool_bytes(board->journal_limit) : 0) +
	       board->device_bytes;
}

void soft_board_unmap(struct soft_board *board)
{
	kernel_free(board->zones, (size_t)board->zone_limit * COUNTER_ZONE_BYTES);
	kernel_free(board->header, records_end(board->record_limit));
	kernel_free(board->journals, journal_pool_bytes(board->journal_limit));
	kernel_free(board->device_memory, board->device_bytes);
	zero_bytes(board, sizeof(*board));
}

static uint64_t inode_of(int64_t fd)
{
	struct stat status;

	status.st_ino = 0;
	KERNEL(__NR_fstat, fd, &status);
	return status.st_ino;
}

int soft_board_create(struct soft_board *board, const struct soft_settings *settings)
{
	struct board_header *header = kernel_allocate(sizeof(*header));
	int fd = (int)KERNEL(__NR_memfd_create, "tare", MFD_CLOEXEC);
	int64_t result = header ? fd : -ENOMEM;

	if (result >= 0) {
		copy_bytes(&header->settings, settings, sizeof(*settings));
		header->owner_id = (int32_t)KERNEL(__NR_getpid);
		header->owner_fd = fd;
		header->inode = inode_of(fd);
		/* No more than the owner can map, since a program may have higher limits. */
		header->record_capacity =
			records_to_map(fit(MAX_RECORDS, sizeof(struct record), RLIMIT_FSIZE, 4));
		header->zone_capacity =
			zones_to_map(fit(MAX_ZONES, COUNTER_ZONE_BYTES, RLIMIT_FSIZE, 4));
		header->zones_offset =
			records_end(header->record_capacity) + settings->device_bytes;
		header->journal_segment = -1;
		if (settings->keeps_journals)
			plan_journals(header);
		result = header->zone_capacity &&
					 (header->journal_capacity || !settings->keeps_journals)
				 ? KERNEL(__NR_ftruncate, fd, board_bytes(header))
				 : -EFBIG;
	}
	if (result >= 0)
		result = KERNEL(__NR_pwrite64, fd, header,
				offsetof(struct board_header, zone_owners), 0);
	if (result >= 0)
		result = board_map(board, fd);
	/* It lasts, and can be attached, for as long as any process has it. */
	if (header && fd >= 0 && header->journal_segment >= 0)
		KERNEL(__NR_shmctl, header->journal_segment, IPC_RMID, 0);
	kernel_free(header, sizeof(*header));
	if (result < 0 && fd >= 0)
		KERNEL(__NR_close, fd);
	return result < 0 ? (int)result : fd;
}

int board_reopen(const struct soft_board *board, int spare_fd)
{
	char path[64];
	char *end = string_append_number(string_append(path, "/proc/"),
					 (uint32_t)board->header->owner_id);

	/* The program may have closed the spare, and the owner's number may have been reused. */
	if (spare_fd >= 0 && inode_of(spare_fd) == board->header->inode)
		return (int)KERNEL(__NR_dup, spare_fd);
	string_append_number(string_append(end, "/fd/"), (uint32_t)board->header->owner_fd);

	struct stat status;
	status.st_ino = 0;
	KERNEL(__NR_stat, path, &status);
	return status.st_ino == board->header->inode ? (int)KERNEL(__NR_open, path, O_RDWR)
						     : -ENOENT;
}

static void claim(struct record *record)
{
	record->process_id = (int32_t)KERNEL(__NR_getpid);
	record->thread_id = (int32_t)KERNEL(__NR_gettid);
}

uint32_t board_add_record(const struct soft_board *board, const char *name)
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
	claim(record);
	return index;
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
	for (uint32_t i = 0; i < board->zone_limit; i++) {
		uint32_t owner = board->header->zone_owners[i];

		if (!owner || owner > board->record_limit)
			continue;

		const struct record *record = &board->header->records[owner - 1];
		if (KERNEL(__NR_tgkill, record->process_id, record->thread_id, 0) == -ESRCH &&
		    __atomic_compare_exchange_n(&board->header->zone_owners[i], &owner,
						own_index + 1, false, __ATOMIC_ACQUIRE,
						__ATOMIC_RELAXED))
			board_retire(board, owner - 1);
	}
}

uint32_t board_add_counted(const struct soft_board *board, const char *name,
			   const struct counters *counters)
{
	uint32_t index = board_add_record(board, name);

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
		/* With an old size of 0, this makes a second view of shared memory. */
		if (!kernel_failed(KERNEL(
			    __NR_mremap, board_zone(board, board->header->records[index].zone), 0,
			    COUNTER_ZONE_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, counters->zone)))
			return;
		board_see(board, SOFT_SAW_TOO_MANY_TASKS);
	}
	/* The run is invalid by now, but this thread must not count into another's zone. */
	KERNEL(__NR_mmap, counters->zone, COUNTER_ZONE_BYTES, PROT_READ | PROT_WRITE,
	       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	counters_start_zone(counters, counters->zone);
}

void board_retire(const struct soft_board *board, uint32_t index)
{
	if (index >= board->record_limit)
		return;

	struct record *record = &board->header->records[index];
	uint32_t number = record->zone;

	if (!number || number > board->zone_limit)
		return;
	zero_bytes(record->counts, sizeof(record->counts));
	counter_zone_sum(board_zone(board, number), record->counts);
	record->is_settled = (uint8_t)board_zone(board, number)->is_settled;
	__atomic_store_n(&record->zone, 0, __ATOMIC_RELEASE);
	__atomic_store_n(&board->header->zone_owners[number - 1], 0, __ATOMIC_RELEASE);
}

void board_cancel(const struct soft_board *board, uint32_t index)
{
	board_retire(board, index);
	if (index != NO_RECORD)
		board->header->records[index].is_void = true;
}

bool soft_board_task(const struct soft_board *board, uint32_t index, struct soft_task *task)
{
	if (index >= board->record_limit || index >= board->header->record_count)
		return false;

	const struct record *record = &board->header->records[index];
	uint32_t number = __atomic_load_n(&record->zone, __ATOMIC_ACQUIRE);

	zero_bytes(task, sizeof(*task));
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
	task->has_exited = !number;
	task->process_id = record->process_id;
	task->thread_id = record->thread_id;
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

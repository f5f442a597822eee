/* The memory that the command shares with every counted thread. */
#ifndef SOFT_BOARD_H
#define SOFT_BOARD_H

#include "counters.h"
#include "journal_format.h"
#include "soft_program.h"

#define MAX_RECORDS (1u << 20)
#define MAX_ZONES 16384u
#define NO_RECORD UINT32_MAX

struct record {
	int32_t process_id;
	int32_t thread_id;
	char name[SOFT_NAME_BYTES];
	uint32_t zone; /* plus 1, while the counts are in one; 0 once they are in `counts` */
	uint8_t verdict;
	uint8_t obstacle;
	uint8_t is_void;
	uint8_t is_settled;
	int64_t counts[SOFT_EVENTS];
};

/* The board's file starts with this. The whole board is that file, or else a segment. */
struct board_plan {
	struct soft_settings settings;
	int32_t owner_id; /* the file is reopened as /proc/<owner_id>/fd/<owner_fd> */
	int32_t owner_fd;
	uint64_t inode;
	uint32_t record_capacity;
	uint32_t zone_capacity;
	uint32_t journal_capacity;
	int32_t segment; /* its System V id, or negative */
};

/* After the records come the device's memory, the zones and the journals. */
struct board_header {
	struct board_plan plan;
	uint32_t record_count;
	uint32_t seen;
	uint32_t is_library_hidden;	 /* its path led nowhere even for the first program */
	uint32_t zone_owners[MAX_ZONES]; /* a record's index plus 1 */
	struct record records[];
};

static inline void board_see(const struct soft_board *board, uint32_t what)
{
	if (~board->header->seen & what)
		__atomic_fetch_or(&board->header->seen, what, __ATOMIC_RELAXED);
}

static inline struct counter_zone *board_zone(const struct soft_board *board, uint32_t number)
{
	return (struct counter_zone *)(board->zones + (size_t)(number - 1) * COUNTER_ZONE_BYTES);
}

/* Gives 0 or a negative errno. */
int board_map(struct soft_board *board, int fd);
/* A new descriptor for the board: from its owner, or else a copy of `spare_fd`. Or negative. */
int board_reopen(const struct soft_board *board, int spare_fd);

/* The index of a new record for this thread, or NO_RECORD. */
uint32_t board_add_record(const struct soft_board *board, const char *name);
/* The same, with a zone that has the slots of `counters`. */
uint32_t board_add_counted(const struct soft_board *board, const char *name,
			   const struct counters *counters);
/* Makes the record this thread's, and puts its zone where the translated code counts. */
void board_enter(const struct soft_board *board, uint32_t index, struct counters *counters);
/* Moves the counts out of the zone and frees it. Nothing may count there any more. */
void board_retire(const struct soft_board *board, uint32_t index);
/* For a fork or exec that failed. */
void board_cancel(const struct soft_board *board, uint32_t index);

#endif

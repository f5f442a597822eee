/* The memory that the command shares with every counted thread. */
#pragma once

#include "soft/hosts/linux/program/calls/patches.h"
#include "soft/hosts/linux/program/identity/running_file.h"
#include "soft/hosts/linux/program/program.h"
#include "soft/observers/counts/counts.h"
#include "soft/observers/journal/journal.h"

#define MAX_RECORDS (1u << 20)
#define MAX_ZONES 16384u
#define NO_RECORD SOFT_NO_RECORD

/* What a record takes over from that of the thread which made it, by a clone or an exec. */
struct heritage {
	uint32_t process;	/* the index of its process's first record */
	uint32_t pid_namespace; /* 0 for the command's; else the index, plus 1, of who entered it */
	/* Its own process, or in another namespace the one whose end is the end of all there. */
	int32_t witness_id;
	uint8_t has_no_witness; /* it joined a namespace that was there already */
	uint8_t is_filtered;	/* by a seccomp filter that the program added */
	struct running_file file;
};

struct record {
	int32_t process_id;
	int32_t thread_id;
	struct heritage heritage;
	char name[SOFT_NAME_BYTES];
	uint32_t zone; /* plus 1, while the counts are in one; 0 once they are in `counts` */
	uint8_t verdict;
	uint8_t obstacle;
	uint8_t is_void;
	uint8_t is_settled;
	uint8_t has_exited;
	uint8_t ran_unknown;
	int64_t counts[SOFT_EVENTS];
};

/* The board's file starts with this. The whole board is that file, or else a segment. */
struct board_plan {
	struct soft_settings settings;
	int32_t owner_id; /* the file is reopened as /proc/<owner_id>/fd/<owner_fd> */
	int32_t owner_fd;
	struct soft_file_id file;
	struct soft_file_id launcher;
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
	struct soft_keeper keeper;
	char libraries[SOFT_LIBRARIES_BYTES];
	struct patch_news patches;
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
/* It is not if it is a segment, for another user or in another IPC namespace. */
bool board_can_be_mapped(const struct soft_board *board);

/* For NO_RECORD it gives one that nobody reports, since the run is invalid by then. */
struct record *board_record(const struct soft_board *board, uint32_t index);
/* The index of a new record for this thread, or NO_RECORD. The first has that as its `maker`. */
uint32_t board_add_record(const struct soft_board *board, const char *name, uint32_t maker);
/* Gives the record a zone that has the slots of `counters`. Gives its index, or NO_RECORD. */
uint32_t board_add_zone(const struct soft_board *board, uint32_t index,
			const struct counters *counters);
/* Makes the record this thread's, and puts its zone where the translated code counts. */
void board_enter(const struct soft_board *board, uint32_t index, struct counters *counters);
/* In a new process, after that. */
void board_begin_process(const struct soft_board *board, uint32_t index);
/* In its parent, which may end before the child has run at all. */
void board_note_child(const struct soft_board *board, uint32_t index, uint32_t maker, int32_t id);
/* Moves the counts out of the zone and frees it. Nothing may count there any more. */
void board_retire(const struct soft_board *board, uint32_t index);
/* For a fork or exec that failed. */
void board_cancel(const struct soft_board *board, uint32_t index);

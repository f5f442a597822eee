/* The parts of a translated run that soft.c leaves to other files. */
#pragma once

#include "results/flaw/flaw.h"
#include "soft/hosts/linux/program/program.h"

/*
 * keeper.c hands the board and the launcher to counted processes that cannot open them under /proc;
 * reach.h has their side. Only who knows the secret on the board is answered, and only a counted
 * process can read that.
 *
 * Most runs never need it, so it is a socket that raises SIGCHLD, until the first request. This
 * gives NULL if it cannot be had; a process that then needs it runs uncounted, and says so.
 */
struct keeper *keeper_open(struct soft_board *board, int board_fd);
/* At each SIGCHLD. These two leave NULL alone. */
void keeper_attend(struct keeper *keeper);
void keeper_close(struct keeper *keeper);

/* Why a task with a verdict or an obstacle ran uncounted, and what would work on this machine. */
void uncounted_explain(char reason[REASON_BYTES], const struct soft_task *task,
		       const struct soft_settings *settings);

/* The commands. Each takes the words after its own name, up to a NULL, and gives an exit status. */
#pragma once

#include "base/exit_status.h"

#define EXIT_STATUS_HELP                                                                           \
	"tare exits as the program did; with 125 if tare itself failed, 126 if the program "       \
	"cannot\n"                                                                                 \
	"be run, and 127 if it is not found.\n"

/* Runs the command that the words of main name. */
int dispatch(char **words);

int stat_command(char **words);
int doctor_command(char **words);
int list_command(char **words);
int bench_command(char **words);
int compare_command(char **words);
/* Only on Linux. */
int record_command(char **words);
int trace_command(char **words);
int report_command(char **words);
int explain_command(char **words);
int run_command(char **words);
/* Only on Windows. */
int driver_command(char **words);

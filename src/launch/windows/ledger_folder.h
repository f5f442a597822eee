/* The folder in which a program leaves its regions' results. An int is 0 or a TARE_E* code. */
#ifndef LAUNCH_WINDOWS_LEDGER_FOLDER_H
#define LAUNCH_WINDOWS_LEDGER_FOLDER_H

#include "count/count.h"

int ledger_folder_make(struct text *folder);
int ledger_folder_read(struct result *result, const char *folder);
void ledger_folder_remove(const char *folder);

#endif

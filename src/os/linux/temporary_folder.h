/* A private folder under $TMPDIR that goes when tare does, even if tare is killed. */
#pragma once

#include <sys/types.h>

/* All zeros is none. */
struct temporary_folder {
	char *path;    /* absolute, since a program may change its working directory */
	pid_t janitor; /* a process that waits to remove it, or below 0 */
};

/* Where they are made. */
const char *temporary_folder_parent(void);
/* Call it on the main thread. Gives 0 or a TARE_E* code, with the error set. */
int temporary_folder_make(struct temporary_folder *folder);
/* With all that is in it. */
void temporary_folder_remove(struct temporary_folder *folder);

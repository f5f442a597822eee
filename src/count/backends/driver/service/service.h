/* tare.sys as a service of Windows. An int is 0 or a TARE_E* code, with the error set. */
#pragma once

enum service_state {
	SERVICE_IS_ABSENT,
	SERVICE_IS_STOPPED,
	SERVICE_IS_RUNNING,
	SERVICE_IS_STOPPING, /* until its last client closes it */
};

/*
 * Each of these succeeds if what it is to do is done already. The first copies the file to the
 * system's folder of drivers; NULL means the tare.sys beside this program.
 */
int service_install(const char *file);
int service_start(void);
int service_stop(void);
int service_remove(void);

int service_find_state(enum service_state *state);

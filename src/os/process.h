/* This process. */
#pragma once

#include <stdint.h>

uint32_t os_process_id(void);
/* NULL if it is unset, or if the program runs with raised privileges. */
const char *os_environment(const char *name);
/* If set, it is asked for what the environment lacks. Linux only. */
extern const char *(*os_environment_fallback)(const char *name);

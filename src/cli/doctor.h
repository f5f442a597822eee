/* The parts of `tare doctor`. Each gives its findings as they appear in the JSON report. */
#ifndef CLI_DOCTOR_H
#define CLI_DOCTOR_H

#include "document.h"

json_t *doctor_describe_cpu(void);
json_t *doctor_describe_tsc(void);
/* Whether each works, why not, and its checks. Adds the wrong answers to `*failures`. */
json_t *doctor_describe_backends(uint32_t *failures);

/* What a backend can be checked on. */
#define CHECK_PMU 1u
#define CHECK_KERNEL 2u
#define CHECK_SOFT 4u
#define CHECK_CLOCK 8u

/* Runs the code with known answers that `subjects` calls for. */
json_t *doctor_run_checks(const char *backend, uint32_t subjects, uint32_t *failures);

/* Each is one region of the set. False means that there was no memory for it. */
#define KERNEL_PASSES 1000
#define KERNEL_PAGES 256
#define KERNEL_CHASED_LINES 4096
#define KERNEL_COIN_TOSSES 20000
#define KERNEL_WAIT_NS 2000000

bool kernel_empty(tare *set);
bool kernel_loop(tare *set);
bool kernel_memory_and_calls(tare *set);
bool kernel_page_touches(tare *set);
bool kernel_pointer_chase(tare *set);
bool kernel_random_branches(tare *set);
bool kernel_sleep(tare *set);
bool kernel_spin(tare *set);

#endif

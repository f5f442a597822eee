/* The parts of `tare doctor`. Each gives its findings as they appear in the JSON report. */
#ifndef DOCTOR_H
#define DOCTOR_H

#include "results/write/document.h"

#include "ports/port_model.h"

/* A CPU's model, and what the ring-0 core finds when it probes that. */
struct doctor_subject {
	struct model model;
	struct pmu_port port;
	struct pmu_caps caps;
	bool is_host;
};

json_t *doctor_describe_cpu(const struct doctor_subject *subject);
void doctor_put_cpu(struct text *text, const json_t *cpu);
void doctor_put_pmu(struct text *text, const json_t *cpu);
/* Gives NULL, with the error set, if the events cannot be planned. `period` is the first one's. */
json_t *doctor_describe_plan(const struct doctor_subject *subject, const char *events,
			     uint64_t period);
void doctor_put_plan(struct text *text, const json_t *plan);
/* Whether each works, why not, and its checks. Adds the wrong answers to `*failures`. */
json_t *doctor_describe_backends(uint32_t *failures);

static inline int64_t number_in(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static inline bool has(const json_t *object, const char *key)
{
	return json_object_get(object, key) && !json_is_null(json_object_get(object, key));
}

/* What a backend can be checked on. */
#define CHECK_PMU 1u
#define CHECK_KERNEL 2u
#define CHECK_SOFT 4u
#define CHECK_CLOCK 8u
#define CHECK_EXACT 16u	     /* what the step backend counts too */
#define CHECK_THREAD_PMU 32u /* counters that follow a thread through a context switch */

void doctor_add_problem(json_t *problems, const char *id, const char *cause, const char *remedy);
/* Whether it counts instructions here. If not, its refusal is added to the problems. */
bool doctor_try_backend(const struct backend *backend, json_t *problems);

/* The platform's, in its folder's doctor_system.c. The first gives what can be checked. */
uint32_t doctor_look_at_hardware(const struct backend *backend, json_t *object, json_t *problems);
bool doctor_counts_model_events(void);
char *doctor_map_small_pages(size_t bytes);
void doctor_sleep(int32_t least_ns);
int64_t doctor_thread_time_ns(void);

struct doctor_verdict {
	uint32_t checked_subjects; /* those with a check that was not skipped */
	uint32_t failures;
};

/* Runs the code with known answers that `subjects` calls for, and adds to the verdict. */
json_t *doctor_run_checks(const char *backend, uint32_t subjects, struct doctor_verdict *verdict);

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

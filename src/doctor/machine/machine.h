/* Which backends work here, whether their answers hold, and what stands in the way of the rest. */
#pragma once

#include "count/count.h"
#include "doctor/doctor.h"

#define MAX_PROBLEMS 3u
#define MAX_CHECKS 24u
#define UNBOUNDED INT64_MAX

/* What a backend can be checked on. */
#define CHECK_PMU 1u
#define CHECK_KERNEL 2u
#define CHECK_SOFT 4u
#define CHECK_CLOCK 8u
#define CHECK_EXACT 16u	     /* what the step backend counts too */
#define CHECK_THREAD_PMU 32u /* counters that follow a thread through a context switch */

struct problem {
	const char *id;
	char cause[ERROR_BYTES], remedy[ERROR_BYTES];
};

enum check_result {
	CHECK_OK,
	CHECK_WRONG,
	CHECK_SKIPPED
};

struct answer {
	const char *name, *event;
	int64_t value, min, max;
	enum check_result result;
	char reason[ERROR_BYTES]; /* why it was skipped */
};

enum backend_status {
	BACKEND_WORKS,
	BACKEND_LIMITED,
	BACKEND_UNCHECKED,
	BACKEND_FAULTY,
	BACKEND_UNAVAILABLE
};

struct backend_facts {
	const struct backend *backend;
	enum backend_status status;
	/* Of perf. */
	int64_t paranoid, free_counters; /* or TARE_NO_VALUE */
	const char *pmus[MAX_PMUS + 1];	 /* up to a NULL */

	struct problem problems[MAX_PROBLEMS];
	struct answer answers[MAX_CHECKS];
	uint32_t problem_count, answer_count;
	uint32_t checked_subjects; /* those with a check that was not skipped */
	uint32_t wrong_answers;
};

/* machine.c */
void backend_add_problem(struct backend_facts *facts, const char *id, const char *cause,
			 const char *remedy);
/* Whether it counts instructions here. If not, its refusal is added to the problems. */
bool backend_try(struct backend_facts *facts);

/* checks.c: runs the code with known answers that `subjects` calls for. */
void checks_run(struct backend_facts *facts, uint32_t subjects);

/* write.c */
void backend_write(struct draft *draft, const struct backend_facts *facts);

/* The platform's, in its folder's system.c. The first gives what can be checked. */
uint32_t doctor_look_at_hardware(struct backend_facts *facts);
bool doctor_counts_model_events(void);
char *doctor_map_small_pages(size_t bytes);
void doctor_sleep(int32_t least_ns);

/* The ring-0 core's plan for some events: where each goes, and every write with its reason. */
#ifndef DOCTOR_CPU_PLAN_H
#define DOCTOR_CPU_PLAN_H

#include "count/events/core/core.h"
#include "cpu.h"

#define FIELDS_BYTES 256u

struct plan_facts {
	struct event_list list;
	struct core_events events;
	struct pmu_plan plan;
	/* Of each of the plan's writes. */
	struct write_facts {
		struct model_register reg;
		const char *event; /* may be NULL */
		const char *reason;
		char fields[FIELDS_BYTES];
	} writes[PMU_MAX_WRITES];
};

/* `period` is the first event's, or 0. Gives 0 or a TARE_E* code, with the error set. */
int plan_facts_find(struct plan_facts *facts, const struct cpu_facts *cpu, const char *events,
		    uint64_t period);
void plan_facts_write_text(struct text *text, const struct plan_facts *facts);
/* As the member "plan". */
void plan_facts_write_json(struct json *json, const struct plan_facts *facts);

#endif

/* A processor and its PMU, as the ring-0 core sees them. */
#pragma once

#include "doctor/doctor.h"
#include "ports/port_model.h"

/* A CPU's model, and what the core finds when it probes that. */
struct cpu_facts {
	struct model model;
	struct pmu_caps caps;
	bool is_host;
	uint32_t general_counters, fixed_counters;
	const char *events[PMU_RAW + 1]; /* those that it can count, then NULL */
};

/* `choice` is as for cpu_choose. Gives 0 or a TARE_E* code, with the error set. */
int cpu_facts_find(struct cpu_facts *cpu, const char *choice);
/* The line that names it, and the member "cpu". */
void cpu_facts_write(struct draft *draft, const struct cpu_facts *cpu);
/* plan.c. `period` is the first event's, or 0. Gives 0 or a TARE_E* code, with the error set. */
int cpu_write_plan(struct draft *draft, const struct cpu_facts *cpu, const char *events,
		   uint64_t period);

/* A processor and its PMU, as the ring-0 core sees them. */
#ifndef DOCTOR_CPU_H
#define DOCTOR_CPU_H

#include "base/json.h"
#include "ports/port_model.h"

#define CPU_NAME_BYTES (sizeof(((struct model_cpu *)NULL)->brand) + 1)

/* A CPU's model, and what the core finds when it probes that. */
struct cpu_facts {
	struct model model;
	struct pmu_caps caps;
	bool is_host;
	char vendor[CPU_NAME_BYTES], brand[CPU_NAME_BYTES], hypervisor[CPU_NAME_BYTES];
	const char *core_type; /* "E", "P" or NULL */
	uint32_t general_counters, fixed_counters;
	const char *events[PMU_RAW + 1]; /* those that it can count, then NULL */
};

/* `choice` is as for cpu_choose. Gives 0 or a TARE_E* code, with the error set. */
int cpu_facts_find(struct cpu_facts *cpu, const char *choice);
/* The line that names it. */
void cpu_facts_write_name(struct text *text, const struct cpu_facts *cpu);
void cpu_facts_write_pmu(struct text *text, const struct cpu_facts *cpu);
/* As the member "cpu". */
void cpu_facts_write_json(struct json *json, const struct cpu_facts *cpu);

#endif

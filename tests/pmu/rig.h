/* The core on the model, for every profile and for every dump in $TARE_CPUID_DUMPS. */
#ifndef TESTS_PMU_RIG_H
#define TESTS_PMU_RIG_H

#include "ports/port_model.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))
#define KERNEL_RING 0u
#define USER_RING 3u
#define MAX_REGISTERS 512

struct rig {
	struct model model;
	struct pmu_port port;
	struct pmu_caps caps;
	struct pmu_request request;
	struct pmu_plan plan;
	struct pmu_session session;
	const char *name;
};

extern struct rig rig;

/* A freshly reset CPU, with an empty request. These give what the probe did. */
int rig_boot(const char *profile);
int rig_boot_cpu(const struct model_cpu *cpu, const char *name);
int rig_probe(void);
/* Runs the test on each CPU that has a PMU, booted. A dump's first and last CPU are both used. */
void for_each_cpu(void (*test)(void));

/* Adds the events to the request. The second also starts it, and asserts that all went well. */
int rig_plan(const char *events);
void rig_start(const char *events);

/* Every register that a session could change, but for the last branch records themselves. */
struct registers {
	uint32_t count;
	uint32_t msrs[MAX_REGISTERS];
	uint64_t values[MAX_REGISTERS];
	uint64_t cr4;
	uint32_t lvt;
};

void registers_save(struct registers *saved);
void assert_restored(const struct registers *saved);

uint64_t read_msr(uint32_t msr);
void write_msr(uint32_t msr, uint64_t value);
void enter_x2apic_mode(void);
/* Runs the handler for each interrupt that is due, as a kernel would. Gives how many. */
uint32_t serve_interrupts(uint64_t address);
/* Retires one at a time where it matters, so that each interrupt comes on its very event. */
uint32_t retire_serving(enum model_event event, uint64_t amount, uint32_t ring);

void seed_random(uint64_t seed);
uint64_t random_bits(void);
uint32_t rig_below(uint32_t limit);

#define assert_on_cpu(condition)                                                                   \
	do {                                                                                       \
		if (!(condition))                                                                  \
			fail_msg("on %s: %s", rig.name, #condition);                               \
	} while (0)

#endif

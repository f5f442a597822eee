/* What the core's files share. Nothing here is for its host. */
#ifndef PMU_INTERNAL_H
#define PMU_INTERNAL_H

#include "pmu.h"
#include "registers.h"

#define PMU_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define PMU_BOTH_RINGS (PMU_USER | PMU_KERNEL)
#define PMU_WHOLE_REGISTER (~0ull)
#define PMU_COUNTER_BITS 64u

/* Microarchitectures that need something of their own. */
enum pmu_design {
	PMU_DESIGN_GENERIC,
	PMU_DESIGN_PENTIUM,
	PMU_DESIGN_P6,
	PMU_DESIGN_PENTIUM4,
	PMU_DESIGN_CORE_DUO,
	PMU_DESIGN_CORE2,
	PMU_DESIGN_NEHALEM,
	PMU_DESIGN_WESTMERE,
	PMU_DESIGN_SANDY_BRIDGE,
	PMU_DESIGN_IVY_BRIDGE,
	PMU_DESIGN_HASWELL,
	PMU_DESIGN_BROADWELL,
	PMU_DESIGN_SKYLAKE,
	PMU_DESIGN_ICE_LAKE,
	PMU_DESIGN_GOLDEN_COVE,
	PMU_DESIGN_LION_COVE,
	PMU_DESIGN_BONNELL,
	PMU_DESIGN_SILVERMONT,
	PMU_DESIGN_XEON_PHI,
	PMU_DESIGN_GOLDMONT,
	PMU_DESIGN_TREMONT,
	PMU_DESIGN_GRACEMONT, /* and the E-cores after it */
	PMU_DESIGN_K7,
	PMU_DESIGN_BULLDOZER,
	PMU_DESIGN_ZEN,
	PMU_DESIGN_ZEN4,
	PMU_DESIGN_VIA,
	PMU_DESIGN_WUDAOKOU,
	PMU_DESIGN_LUJIAZUI,
};

#define PMU_DESIGN(name) (1u << PMU_DESIGN_##name)

enum pmu_state {
	PMU_STOPPED,
	PMU_PAUSED,
	PMU_RUNNING,
};

struct pmu_leaf {
	uint32_t eax, ebx, ecx, edx;
};

/* An event as this CPU has it. */
struct pmu_encoding {
	uint64_t code;
	uint64_t counters; /* that can count it */
	uint8_t notes;
	bool takes_a_pair; /* an even counter, and the odd one after it */
};

static inline bool pmu_has(const struct pmu_caps *caps, uint32_t features)
{
	return (caps->features & features) != 0;
}

static inline bool pmu_is_design(const struct pmu_caps *caps, uint32_t designs)
{
	return (designs >> caps->design & 1) != 0;
}

static inline bool pmu_is_fixed(uint32_t counter)
{
	return counter >= PMU_FIRST_FIXED;
}

static inline uint32_t pmu_rings_or_both(uint32_t rings)
{
	return rings ? rings : PMU_BOTH_RINGS;
}

static inline uint64_t pmu_ring_bits(uint32_t rings, uint64_t user_bit, uint64_t kernel_bit)
{
	return (rings & PMU_USER ? user_bit : 0) | (rings & PMU_KERNEL ? kernel_bit : 0);
}

/* Through a volatile pointer, or the compiler would call memset. */
static inline void pmu_zero(void *memory, size_t bytes)
{
	for (volatile uint8_t *byte = memory; bytes; bytes--)
		*byte++ = 0;
}

/* access.c. All give 0 or PMU_EPORT. */
int pmu_read_msr(const struct pmu_port *port, uint32_t msr, uint64_t *value);
int pmu_write_msr(const struct pmu_port *port, uint32_t msr, uint64_t value);
int pmu_read_register(const struct pmu_port *port, const struct pmu_write *write, uint64_t *value);
/* Sets the write's bits to `value`, which need not be its own. */
int pmu_apply(const struct pmu_port *port, const struct pmu_write *write, uint64_t value);
/* The same for putting something back, which is worth more than one try. */
int pmu_restore(const struct pmu_port *port, const struct pmu_write *write, uint64_t value);
/* All zeros if the CPU lacks the leaf. */
void pmu_read_leaf(const struct pmu_port *port, uint32_t number, uint32_t subleaf,
		   struct pmu_leaf *leaf);

/* designs.c */
uint8_t pmu_find_design(const struct pmu_caps *caps);

/* counters.c */
/* Fills in the slot's counter, width, MSRs and RDPMC index. */
void pmu_locate(const struct pmu_caps *caps, uint32_t counter, struct pmu_slot *slot);
/* The ESCR that the core pairs with a Pentium 4's counter, or 0. */
uint32_t pmu_escr_of(uint32_t counter);
int pmu_find_usage(const struct pmu_caps *caps, const struct pmu_port *port,
		   struct pmu_usage *usage);

/* events.c and constraints.c */
int pmu_encode(const struct pmu_caps *caps, const struct pmu_event *event,
	       struct pmu_encoding *encoding);
void pmu_constrain(const struct pmu_caps *caps, struct pmu_encoding *encoding);
void pmu_limit_period(const struct pmu_caps *caps, struct pmu_slot *slot);

/* place.c: fills in the plan's slots. `partners` gets the odd counters that pairs take. */
int pmu_place(struct pmu_plan *plan, uint64_t *partners);

/* plan.c. The write is of an MSR, for no event, until the caller says otherwise. */
struct pmu_write *pmu_add_write(struct pmu_plan *plan, enum pmu_role role, uint32_t address,
				uint64_t mask, uint64_t value);
/* The plan's first write with that role, or NULL. */
const struct pmu_write *pmu_find_write(const struct pmu_plan *plan, enum pmu_role role);

/* plan_counters.c */
void pmu_plan_counter_setup(struct pmu_plan *plan, uint64_t partners);
void pmu_plan_counter_start(struct pmu_plan *plan);

/* session.c. These two leave the session's state alone. */
int pmu_halt(const struct pmu_session *session);
int pmu_run(const struct pmu_session *session);
/* Pauses a running session for the call. */
int pmu_while_paused(struct pmu_session *session, int (*call)(struct pmu_session *, void *),
		     void *argument);

/* read.c */
int pmu_read_counter(const struct pmu_session *session, uint32_t event, uint64_t *value);
int pmu_calibrate(struct pmu_session *session);

/* interrupt.c */
void pmu_arm_periods(struct pmu_session *session);

/* bts.c */
uint64_t pmu_debugctl_trace_bits(const struct pmu_caps *caps, uint64_t bits);
int pmu_bts_plan_setup(struct pmu_plan *plan);
void pmu_bts_plan_start(struct pmu_plan *plan);
void pmu_bts_prepare(const struct pmu_plan *plan);
bool pmu_bts_is_due(const struct pmu_plan *plan);
/* Only while nothing is recorded. */
int pmu_bts_empty(struct pmu_session *session);

/* lbr_probe.c and lbr.c */
void pmu_lbr_identify(struct pmu_caps *caps, const struct pmu_port *port);
void pmu_lbr_probe(struct pmu_caps *caps, const struct pmu_port *port);
bool pmu_lbr_will_freeze(const struct pmu_plan *plan);
int pmu_lbr_plan_setup(struct pmu_plan *plan);
void pmu_lbr_plan_start(struct pmu_plan *plan);
int pmu_lbr_clear(const struct pmu_session *session);

#endif

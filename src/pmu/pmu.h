/*
 * The ring-0 core: counters, overflow interrupts, the Branch Trace Store and last branch records
 * for any x86 kernel. Copy this folder, fill in a pmu_port, and then, on each CPU:
 *
 *	pmu_probe(&caps, &port);
 *	pmu_parse_events(&request, "instructions,branches");
 *	pmu_plan(&plan, &caps, &request);
 *	pmu_start(&session, &port, &plan);
 *	pmu_begin(&session);
 *	work();
 *	pmu_end(&session);		(session.counts now has the results)
 *	pmu_stop(&session);
 *
 * The caller owns every struct, and each must outlive those made from it, unchanged until the stop.
 * A request and a session start as all zeros. Calls that take a port or a session must all run on
 * one CPU. What gives an int gives 0 or more, or a negative PMU_E*.
 */
#ifndef PMU_H
#define PMU_H

#ifdef __KERNEL__
#include <linux/stddef.h>
#include <linux/types.h>
#else
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

enum pmu_error {
	PMU_EINVAL = -1,
	PMU_ENOPMU = -2,
	PMU_EPORT = -3,
	PMU_ENAME = -4,
	PMU_EEVENT = -5,
	PMU_ECODE = -6,
	PMU_EFULL = -7,
	PMU_EBUSY = -8,
	PMU_EPERIOD = -9,
	PMU_ENOINTERRUPT = -10,
	PMU_EVECTOR = -11,
	PMU_ENOBTS = -12,
	PMU_ENOLBR = -13,
	PMU_EFILTER = -14,
	PMU_EBUFFER = -15,
	PMU_ENORDPMC = -16,
	PMU_ESTOPPED = -17,
	PMU_ETAKEN = -18,
};

/* The cause and the remedy. */
const char *pmu_error_text(int error);

/* ---- The port: all that the core needs from its host. ---- */

struct pmu_port {
	void *context; /* every call's first argument */
	/* `out` is EAX, EBX, ECX, EDX. */
	void (*cpuid)(void *context, uint32_t leaf, uint32_t subleaf, uint32_t out[4]);
	/* These and the rest that give an int give 0, or anything else if the access faulted. */
	int (*read_msr)(void *context, uint32_t msr, uint64_t *value);
	int (*write_msr)(void *context, uint32_t msr, uint64_t value);
	/* The rest may be NULL. Without this one, counters are read as MSRs, which is slower. */
	uint64_t (*read_pmc)(void *context, uint32_t index);
	/* For PMU_USER_RDPMC and PMU_USER_RDTSC. */
	int (*read_cr4)(void *context, uint64_t *value);
	int (*write_cr4)(void *context, uint64_t value);
	/* For interrupts, unless the APIC is in x2APIC mode. `offset` is from the APIC's base. */
	int (*read_apic)(void *context, uint32_t offset, uint32_t *value);
	int (*write_apic)(void *context, uint32_t offset, uint32_t value);
};

/*
 * Fills in a port that runs the real instructions. `xapic` is where the local APIC is mapped, or
 * NULL, and becomes the port's context. It catches no fault, so replace read_msr and write_msr if
 * the kernel has versions that do.
 */
void pmu_native_port(struct pmu_port *port, volatile void *xapic);

/* ---- Probe: what this CPU has. ---- */

/* A set of counters is a bitmap, as in IA32_PERF_GLOBAL_CTRL. It may have holes. */
#define PMU_FIRST_FIXED 32u
#define PMU_GENERAL(i) (1ull << (i))
#define PMU_FIXED(i) (1ull << (PMU_FIRST_FIXED + (i)))
#define PMU_ALL_GENERAL (PMU_FIXED(0) - 1)

enum pmu_vendor {
	PMU_VENDOR_OTHER,
	PMU_VENDOR_INTEL,
	PMU_VENDOR_AMD,
	PMU_VENDOR_HYGON,
	PMU_VENDOR_ZHAOXIN, /* and VIA */
};

/* Whose registers the counters have. */
enum pmu_kind {
	PMU_KIND_NONE,
	PMU_KIND_PENTIUM,
	PMU_KIND_P6,
	PMU_KIND_PENTIUM4,
	PMU_KIND_ARCHITECTURAL,
	PMU_KIND_AMD,
};

/* Why the kind is PMU_KIND_NONE. */
enum pmu_absence {
	PMU_PRESENT,
	PMU_NOT_ENUMERATED,
	PMU_REGISTERS_FAULT,
	PMU_WRITES_DROPPED,
	PMU_TURNED_OFF,
};

enum pmu_lbr_kind {
	PMU_LBR_NONE,
	PMU_LBR_PAIR,	/* one branch */
	PMU_LBR_PACKED, /* a ring, with both 32-bit addresses in one register */
	PMU_LBR_RING,
	PMU_LBR_ARCHITECTURAL,
	PMU_LBR_AMD,
};

enum pmu_fence {
	PMU_FENCE_CPUID,
	PMU_FENCE_LFENCE,
	PMU_FENCE_MFENCE,
};

#define PMU_HAS_HYPERVISOR (1u << 0)
#define PMU_HAS_HYBRID (1u << 1)
#define PMU_HAS_DS (1u << 2)
#define PMU_HAS_DTES64 (1u << 3)
#define PMU_HAS_DS_CPL (1u << 4)
#define PMU_HAS_PDCM (1u << 5)
#define PMU_HAS_APIC (1u << 6)
#define PMU_HAS_RDPMC (1u << 7)
#define PMU_HAS_USER_RDPMC (1u << 8)
#define PMU_HAS_GLOBAL_CONTROL (1u << 9)
#define PMU_HAS_EXTENDED_COUNTERS (1u << 10) /* AMD's PerfCtrExtCore */
#define PMU_HAS_TSX_FORCE_ABORT (1u << 11)
#define PMU_HAS_LBR_RING_FILTER (1u << 12)
#define PMU_HAS_LBR_KIND_FILTER (1u << 13)
#define PMU_HAS_LBR_FREEZE (1u << 14)
#define PMU_HAS_LBR_MISPREDICT (1u << 15)
#define PMU_IS_SECOND_THREAD (1u << 16) /* of a Pentium 4 */
#define PMU_IN_LONG_MODE (1u << 17)	/* set if the core was compiled for x86-64 */
/* Only pmu_probe finds these. */
#define PMU_HAS_FULL_WIDTH_WRITES (1u << 18)
#define PMU_HAS_BTS (1u << 19)
#define PMU_HAS_PEBS (1u << 20)
#define PMU_IN_X2APIC_MODE (1u << 21)

/* What someone else is using. */
struct pmu_usage {
	uint64_t counters;
	bool interrupt;
	bool debug_store;
	bool branch_recording;
};

struct pmu_caps {
	char vendor_name[13];
	uint8_t vendor;	 /* a pmu_vendor */
	uint8_t kind;	 /* a pmu_kind */
	uint8_t absence; /* a pmu_absence */
	uint32_t family, model, stepping;
	uint8_t core_type; /* 0x20 for an E-core, 0x40 for a P-core, or 0 */
	uint8_t design;	   /* the core's own name for the microarchitecture */
	uint8_t version;   /* Intel's architectural version; on AMD, 2 with PerfMonV2 and else 0 */
	uint8_t fence;	   /* a pmu_fence */
	uint8_t general_width_bits;
	uint8_t fixed_width_bits;
	uint32_t features;
	uint32_t architectural_events; /* a bit for each pmu_event_id that CPUID lists */
	uint64_t counters;
	uint64_t code_bits; /* those that a raw code may set */
	/* Plans keep off these. Add to `busy.counters` any that the host has promised away. */
	uint64_t unreliable_counters;
	struct pmu_usage busy;
	struct pmu_lbr_caps {
		uint8_t kind; /* a pmu_lbr_kind */
		uint8_t depth;
		uint8_t format;
		uint32_t from_msr, to_msr, top_msr;
	} lbr;
};

/* From CPUID alone, so it works in any ring, and believes a VM. Gives 0 or PMU_ENOPMU. */
int pmu_identify(struct pmu_caps *caps, const struct pmu_port *port);
/* Also asks the registers: whether they are real, and who uses them. Gives 0 or an error. */
int pmu_probe(struct pmu_caps *caps, const struct pmu_port *port);
/* For a pmu_absence. */
const char *pmu_absence_text(uint32_t absence);
uint32_t pmu_count_counters(uint64_t counters);

/* ---- Request: what to count, sample and trace. All zeros asks for nothing. ---- */

#define PMU_MAX_EVENTS 16u

/* In the order of Intel's architectural events. */
enum pmu_event_id {
	PMU_CYCLES,
	PMU_INSTRUCTIONS,
	PMU_REF_CYCLES,
	PMU_CACHE_REFERENCES,
	PMU_CACHE_MISSES,
	PMU_BRANCHES,
	PMU_BRANCH_MISSES,
	PMU_SLOTS,
	PMU_BACKEND_BOUND,
	PMU_BAD_SPECULATION,
	PMU_FRONTEND_BOUND,
	PMU_RETIRING,
	PMU_RAW,
};

/* Wherever rings are asked for, 0 means both. */
#define PMU_USER 1u
#define PMU_KERNEL 2u

struct pmu_event {
	uint32_t id; /* a pmu_event_id */
	uint32_t rings;
	uint64_t code;	   /* for PMU_RAW: as in the select register, such as 0x412e */
	uint64_t period;   /* interrupt every this many; 0 to count only */
	uint64_t counters; /* the only ones that it may go on; 0 for any */
};

/* How an overflow, or a filling trace buffer, reaches pmu_interrupt. */
enum pmu_delivery {
	PMU_DELIVER_NMI,
	PMU_DELIVER_VECTOR,
	PMU_DELIVER_BY_HOST, /* the host sets and unmasks the LVT entry itself */
};

struct pmu_sample {
	uint64_t address; /* as given to pmu_interrupt */
	uint64_t weight;  /* how many of the event happened since its last sample */
	uint32_t event;	  /* its position in the request */
};

/* pmu_interrupt writes it, and one reader on any CPU takes from it, with no lock. */
struct pmu_sample_ring {
	struct pmu_sample *samples;
	uint32_t capacity; /* a power of two */
	uint32_t written;
	uint32_t taken;
	uint32_t dropped; /* because it was full */
};

#define PMU_BRANCH_MISPREDICTED (1u << 0) /* only from last branch records */
#define PMU_BRANCH_PREDICTED (1u << 4)

/* Also the layout of a 64-bit BTS record, and of the files that `tare report` reads. */
struct pmu_branch {
	uint64_t from;
	uint64_t to;
	uint64_t flags;
};

enum pmu_bts_mode {
	PMU_BTS_OFF,
	PMU_BTS_CIRCULAR,  /* keeps the latest records */
	PMU_BTS_INTERRUPT, /* pmu_interrupt drains the buffer before it is full */
};

/* Of the memory given for a trace, this much is the CPU's bookkeeping and the rest is records. */
#define PMU_DS_AREA_BYTES 512u
#define PMU_BTS_MIN_BYTES 2048u
#define PMU_BTS_ALIGNMENT 64u

/* Kinds of branch for last branch records. 0 means all. */
#define PMU_LBR_CONDITIONAL (1u << 0)
#define PMU_LBR_CALL (1u << 1)
#define PMU_LBR_INDIRECT_CALL (1u << 2)
#define PMU_LBR_RETURN (1u << 3)
#define PMU_LBR_INDIRECT_JUMP (1u << 4)
#define PMU_LBR_JUMP (1u << 5)
#define PMU_LBR_FAR (1u << 6)
#define PMU_LBR_ALL_KINDS 0x7fu
#define PMU_LBR_MAX_DEPTH 64u

#define PMU_USER_RDPMC (1u << 0)     /* set CR4.PCE */
#define PMU_USER_RDTSC (1u << 1)     /* clear CR4.TSD */
#define PMU_NO_CALIBRATION (1u << 2) /* pmu_begin and pmu_end will not be used */

struct pmu_request {
	uint32_t event_count;
	struct pmu_event events[PMU_MAX_EVENTS];
	uint32_t flags;
	uint8_t delivery; /* a pmu_delivery */
	uint8_t vector;	  /* 32 or more, for PMU_DELIVER_VECTOR */
	void *context;	  /* the callbacks' first argument */
	/* Either may be NULL. The callback runs in the handler, and may call pmu_lbr_read. */
	struct pmu_sample_ring *sample_ring;
	void (*on_sample)(void *context, const struct pmu_sample *sample);
	struct pmu_bts_request {
		uint32_t mode; /* a pmu_bts_mode */
		uint32_t rings;
		/* Resident, writable, mapped alike in every address space, on no page with code. */
		void *memory;
		uint32_t bytes;
		/* Gets every record, oldest first. In interrupt mode it runs in the handler. */
		void (*on_branch)(void *context, const struct pmu_branch *branch);
	} bts;
	struct pmu_lbr_request {
		bool is_wanted;
		uint32_t rings;
		uint32_t kinds;
	} lbr;
};

/*
 * Adds events from text such as "cycles,instructions:k,r412e:u". After an error, `event_count`
 * tells how many were understood.
 */
int pmu_parse_events(struct pmu_request *request, const char *text);
/* NULL for PMU_RAW and above. */
const char *pmu_event_name(uint32_t id);

/* ---- Plan: a pure function from the two to a list of writes. ---- */

#define PMU_MAX_WRITES 64u
#define PMU_NO_EVENT 0xffu
#define PMU_NO_RDPMC 0xffffffffu

/* What to know about an event's count on this CPU. */
#define PMU_NOTE_APPROXIMATE (1u << 0)
#define PMU_NOTE_LEVEL_TWO (1u << 1)
#define PMU_NOTE_CORRUPTS_SIBLING (1u << 2)
#define PMU_NOTE_LOCKED_INSTRUCTIONS (1u << 3)
#define PMU_NOTE_FAR_TRANSFERS (1u << 4)
/* For one bit. NULL past the last. */
const char *pmu_note_text(uint32_t note);

/* Where an event went. */
struct pmu_slot {
	uint8_t counter; /* its bit in a set of counters */
	uint8_t width_bits;
	uint8_t rings;
	uint8_t notes;
	uint32_t control_msr;
	uint32_t count_msr;
	uint32_t load_msr; /* the full-width alias of count_msr, where there is one */
	uint32_t rdpmc_index;
	uint64_t code; /* 0 on a fixed counter */
	/* The periods that this counter takes. */
	uint64_t min_period;
	uint64_t max_period;
	uint32_t period_step;
	uint32_t partner_msr; /* the counter that AMD merges with this one, or 0 */
};

/* What a write is for. */
enum pmu_role {
	PMU_ROLE_HALT,
	PMU_ROLE_LOAD,
	PMU_ROLE_SELECT,
	PMU_ROLE_MERGE,
	PMU_ROLE_IDLE,
	PMU_ROLE_SHARED_ENABLE,
	PMU_ROLE_ERRATUM_SELECT,
	PMU_ROLE_ERRATUM_PULSE,
	PMU_ROLE_FIXED_CONTROL,
	PMU_ROLE_ACKNOWLEDGE, /* write-1-to-clear, so it is neither read nor saved */
	PMU_ROLE_RUN,
	PMU_ROLE_CESR,
	PMU_ROLE_ESCR,
	PMU_ROLE_CCCR,
	PMU_ROLE_CR4,
	PMU_ROLE_LVT,
	PMU_ROLE_DS_AREA,
	PMU_ROLE_BTS,
	PMU_ROLE_LBR_SELECT,
	PMU_ROLE_LBR_DEPTH,
	PMU_ROLE_LBR_FREEZE,
	PMU_ROLE_LBR_DEBUGCTL,
	PMU_ROLE_LBR_CONTROL,
	PMU_ROLE_LBR_AMD,
	PMU_ROLES
};

enum pmu_space {
	PMU_SPACE_MSR,
	PMU_SPACE_CR4,
	PMU_SPACE_APIC,
};

/* Sets the bits of `mask` to `value`, and leaves the register's other bits as they are. */
struct pmu_write {
	uint8_t space; /* a pmu_space */
	uint8_t role;  /* a pmu_role */
	uint8_t counter;
	uint8_t event; /* the one that it serves, or PMU_NO_EVENT */
	uint32_t address;
	uint64_t mask;
	uint64_t value;
	uint64_t run_bits; /* those of `value` that a pause clears */
};

struct pmu_plan {
	const struct pmu_caps *caps;
	const struct pmu_request *request;
	struct pmu_slot slots[PMU_MAX_EVENTS]; /* in the request's order */
	uint64_t counters;		       /* that hold events */
	uint64_t sampled_counters;
	struct pmu_usage needs;
	uint32_t bts_record_bytes;
	uint32_t failed_event; /* after an error: the event at fault, or PMU_NO_EVENT */
	/* In order: those that prepare, those that start counters, and those that start tracing. */
	uint32_t first_run_write;
	uint32_t first_trace_write;
	uint32_t write_count;
	struct pmu_write writes[PMU_MAX_WRITES];
};

int pmu_plan(struct pmu_plan *plan, const struct pmu_caps *caps, const struct pmu_request *request);

/* ---- Session: a plan at work on one CPU. ---- */

/* Only differences between two mean anything. */
struct pmu_snapshot {
	uint64_t values[PMU_MAX_EVENTS];
};

struct pmu_session {
	/* From the latest pmu_end or pmu_measure. A count can be a little below 0. */
	int64_t counts[PMU_MAX_EVENTS];
	/* False with a period or PMU_NO_CALIBRATION: counts then include the core's work. */
	bool is_calibrated;
	uint32_t interrupts;
	uint32_t late_interrupts; /* a whole period had gone by, so the next was made longer */
	uint32_t bts_overruns;	  /* times that the buffer was found full or wrapped */

	/* The rest is the core's. */
	const struct pmu_port *port;
	const struct pmu_plan *plan;
	volatile uint8_t state;
	volatile bool is_draining;
	bool expects_echo;
	int begin_error;
	uint32_t writes_done;
	volatile uint32_t reloads;
	struct pmu_snapshot at_begin, at_end;
	uint64_t marker_overhead[PMU_MAX_EVENTS];
	uint64_t call_overhead[PMU_MAX_EVENTS];
	volatile uint64_t reloaded[PMU_MAX_EVENTS]; /* what reloads took off each counter */
	uint64_t last_sampled[PMU_MAX_EVENTS];
	uint64_t next_due[PMU_MAX_EVENTS];
	uint64_t saved[PMU_MAX_WRITES];
};

/* Carries out the plan, and calibrates. If it fails, it has put everything back. */
int pmu_start(struct pmu_session *session, const struct pmu_port *port,
	      const struct pmu_plan *plan);
/* Puts back all that it can, whatever fails, and drains the trace. A second call does nothing. */
int pmu_stop(struct pmu_session *session);
/* These stop and restart counting, sampling and tracing together. */
int pmu_pause(struct pmu_session *session);
int pmu_resume(struct pmu_session *session);
/* Gives PMU_ETAKEN if someone has changed a running session's counters. It only reads. */
int pmu_verify(const struct pmu_session *session);

/* One read of each counter between two fences, and no write. */
int pmu_read(const struct pmu_session *session, struct pmu_snapshot *snapshot);
/* Right across a wrap, if the counter went round less than once. Nothing is taken off. */
uint64_t pmu_difference(const struct pmu_session *session, uint32_t event,
			const struct pmu_snapshot *before, const struct pmu_snapshot *after);

/* The code between these two, less their own share. Passing `session` may add an instruction. */
void pmu_begin(struct pmu_session *session);
int pmu_end(struct pmu_session *session);
/* One call of the function, less that of an empty one, to the instruction. */
int pmu_measure(struct pmu_session *session, void (*function)(void *), void *argument);

/*
 * Call it from the interrupt's handler, behind an interrupt gate, with the interrupted address.
 * Gives 1 if the interrupt was this session's, 0 if not, or an error.
 */
int pmu_interrupt(struct pmu_session *session, uint64_t address);
/* Then this, for PMU_DELIVER_VECTOR, unless the host's dispatcher sends the EOI itself. */
int pmu_end_of_interrupt(const struct pmu_session *session);
/* Takes the oldest sample, if there is one. */
bool pmu_take_sample(struct pmu_sample_ring *ring, struct pmu_sample *sample);

/* Hands the records to on_branch and empties the buffer. Gives how many there were. */
int pmu_bts_drain(struct pmu_session *session);
/* Gives how many branches it stored, oldest first. Call it before pmu_stop. */
int pmu_lbr_read(struct pmu_session *session, struct pmu_branch branches[PMU_LBR_MAX_DEPTH]);

#ifdef __cplusplus
}
#endif

#endif

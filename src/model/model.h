/*
 * A strict, register-level model of one logical CPU's performance-monitoring unit.
 *
 *	struct model_cpu cpu;
 *	struct model model;
 *	model_cpu_from_profile(&cpu, "skylake");
 *	model_init(&model, &cpu);
 *	if (model_wrmsr(&model, 0x38f, 1ull << 31))
 *		...model.fault says why...
 *	model_retire_event(&model, MODEL_INSTRUCTIONS, 1000, 3);
 *
 * The model executes nothing. Its host forwards register accesses to it, tells it what retired,
 * and takes its interrupts. An access that faults changes nothing but `fault`.
 *
 * It is freestanding: no libc, allocation, floating point or mutable globals. The caller owns every
 * struct, and may copy any by assignment. One model is for one thread at a time.
 */
#ifndef MODEL_H
#define MODEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* ---- Describing a CPU ---- */

#define MODEL_MAX_LEAVES 40
#define MODEL_MAX_GENERAL 18
#define MODEL_MAX_FIXED 8
#define MODEL_MAX_LBR 32

enum model_vendor {
	MODEL_VENDOR_OTHER,
	MODEL_VENDOR_INTEL,
	MODEL_VENDOR_AMD,
	MODEL_VENDOR_HYGON,
	MODEL_VENDOR_ZHAOXIN, /* and VIA */
};

/* Which set of counter registers the CPU has. */
enum model_pmu {
	MODEL_PMU_NONE,
	MODEL_PMU_PENTIUM,
	MODEL_PMU_P6, /* and Pentium M */
	MODEL_PMU_PENTIUM4,
	MODEL_PMU_ARCHITECTURAL, /* Intel's, versions 1 to 6; also Zhaoxin */
	MODEL_PMU_AMD,		 /* and Hygon */
};

/* Which table gives event codes their meaning. */
enum model_core {
	MODEL_CORE_OTHER, /* only what CPUID calls architectural */
	MODEL_CORE_PENTIUM,
	MODEL_CORE_P6,
	MODEL_CORE_PENTIUM4,
	MODEL_CORE_YONAH,
	MODEL_CORE_CORE2,
	MODEL_CORE_NEHALEM,	 /* and Westmere */
	MODEL_CORE_SANDY_BRIDGE, /* and Ivy Bridge */
	MODEL_CORE_HASWELL,	 /* and Broadwell */
	MODEL_CORE_SKYLAKE,	 /* to Comet Lake */
	MODEL_CORE_ICE_LAKE,	 /* to Rocket Lake */
	MODEL_CORE_GOLDEN_COVE,	 /* and later P-cores */
	MODEL_CORE_BONNELL,
	MODEL_CORE_SILVERMONT, /* and Xeon Phi */
	MODEL_CORE_GOLDMONT,   /* to Tremont */
	MODEL_CORE_GRACEMONT,  /* and later E-cores */
	MODEL_CORE_ZHAOXIN_1B,
	MODEL_CORE_ZHAOXIN_3B,
	MODEL_CORE_K7,	      /* to family 0x16, but for the next */
	MODEL_CORE_BULLDOZER, /* family 0x15 */
	MODEL_CORE_ZEN1,      /* and Hygon */
	MODEL_CORE_ZEN2,      /* and Zen 3 */
	MODEL_CORE_ZEN4,      /* and later */
};

enum model_lbr {
	MODEL_LBR_NONE,
	MODEL_LBR_PAIR,	  /* one entry, at 0x1db and 0x1dc: P6, and AMD before LbrExtV2 */
	MODEL_LBR_PACKED, /* a ring, with both 32-bit addresses in one register */
	MODEL_LBR_SPLIT,  /* a ring of FROM and TO registers, and INFO in formats 5 and 7 */
	MODEL_LBR_ARCHITECTURAL,
	MODEL_LBR_AMD_V2, /* which has the pair as well */
};

struct model_leaf {
	uint32_t leaf, subleaf;
	uint32_t eax, ebx, ecx, edx;
};

/*
 * One logical CPU. A model_cpu_from_* function fills all of it. The fields say what the CPU really
 * has, which is not always what its CPUID reports. A host may edit them before model_init.
 */
struct model_cpu {
	char profile[16]; /* empty unless it came from a profile */
	char vendor_id[13];
	char brand[49];
	enum model_vendor vendor;
	uint32_t family, model, stepping; /* display values */
	bool hypervisor, hybrid;
	uint32_t core_type; /* leaf 0x1a: 0x20 for an E-core, 0x40 for a P-core, else 0 */

	enum model_pmu pmu;
	enum model_core core;
	uint32_t version;	       /* of leaf 0xa; on AMD, 2 with PerfMonV2 and otherwise 0 */
	uint32_t general_mask;	       /* bit i: general counter i exists */
	uint32_t fixed_mask;	       /* bit i: fixed counter i exists */
	uint32_t general_width_bits;   /* 0 with no such counter */
	uint32_t fixed_width_bits;     /* likewise */
	uint32_t architectural_events; /* bit i: architectural event i is present */
	uint64_t select_bits;	       /* what may be set in every event select */
	bool pmu_uncertain; /* an AMD guest whose CPUID cannot show that it has counters */
	bool has_rdpmc, has_apic, has_x2apic, has_long_mode;
	bool has_misc_enable, has_perf_capabilities, has_tsx, has_tsx_force_abort;
	bool has_ds, has_dtes64, has_ds_cpl, has_bts;
	bool has_amd_extended; /* PerfCtrExtCore: the registers at 0xc0010200 */
	bool has_irperf;
	uint64_t perf_capabilities;
	uint64_t misc_enable;	/* after reset */
	uint64_t debugctl_bits; /* what may be set in DEBUGCTL; 0 if there is none */
	uint32_t linear_address_bits, physical_address_bits;

	enum model_lbr lbr;
	uint32_t lbr_depth; /* the greatest */
	uint32_t lbr_format;
	uint32_t lbr_from_msr, lbr_to_msr, lbr_info_msr, lbr_tos_msr; /* 0 if there is none */
	uint32_t lbr_select_bits; /* what may be set in LBR_SELECT; 0 if there is none */

	/* Off unless the host sets it. As in an emulator, writes succeed and reads give 0. */
	bool drops_writes;

	uint32_t leaf_count;
	struct model_leaf leaves[MODEL_MAX_LEAVES];
};

/* The name of a profile, such as "skylake", or NULL past the last. */
const char *model_profile_name(uint32_t index);

/* Takes the name in any case. Returns false, and leaves `cpu` alone, if there is none such. */
bool model_cpu_from_profile(struct model_cpu *cpu, const char *name);

/* Fills in eax, ebx, ecx and edx for the leaf and subleaf that are already there. */
typedef void model_cpuid_function(void *context, struct model_leaf *leaf);

/* Describes whichever CPU answers. Pin the thread first if the machine may be hybrid. */
void model_cpu_from_cpuid(struct model_cpu *cpu, model_cpuid_function *cpuid, void *context);

#define MODEL_MAX_DUMP_BYTES (64u << 20)

enum model_dump_error {
	MODEL_DUMP_OK,
	MODEL_DUMP_EMPTY,
	MODEL_DUMP_TOO_LARGE,
	MODEL_DUMP_FOREIGN,	 /* it has no CPUID line */
	MODEL_DUMP_CUT_LINE,	 /* it ends in the middle of a CPUID line */
	MODEL_DUMP_BAD_LINE,	 /* a CPUID line does not hold four registers */
	MODEL_DUMP_MISSING_LEAF, /* a leaf that matters is announced but is not there */
	MODEL_DUMP_NO_SUCH_CPU,
};

struct model_dump_report {
	enum model_dump_error error;
	uint32_t line;	   /* from 1; 0 if the error has no line */
	uint32_t leaf;	   /* the missing one */
	uint32_t cpus;	   /* logical CPUs in the dump */
	char message[200]; /* the line, the cause and the remedy; empty on success */
};

/*
 * Reads logical CPU `index` (from 0) of a dump: InstLatx64, AIDA64, libcpuid or `cpuid -r` text, in
 * ASCII or UTF-8. Always fills `report`. After false, `cpu` is not usable.
 */
bool model_cpu_from_dump(struct model_cpu *cpu, const void *text, size_t length, uint32_t index,
			 struct model_dump_report *report);

/*
 * CPUID as that CPU answers it. The leaves kept are 0, 1, 7, 0xa, 0x15, 0x16, 0x1a, 0x1c, 0x23,
 * 0x40000000, 0x40000001, 0x40000010, 0x80000000 to 4, 7, 8, 0x21 and 0x22. Others read as zeros,
 * but above the maximum Intel repeats its highest basic leaf.
 */
struct model_leaf model_cpu_leaf(const struct model_cpu *cpu, uint32_t leaf, uint32_t subleaf);

/* ---- The state of one CPU ---- */

#define MODEL_OK 0
#define MODEL_FAULT (-1)

#define MODEL_CR4_TSD 0x4u
#define MODEL_CR4_PCE 0x100u

enum model_cause {
	MODEL_CAUSE_NONE,
	MODEL_CAUSE_UNKNOWN,	  /* not a register of any PMU; the real CPU may well have it */
	MODEL_CAUSE_ABSENT,	  /* one of this vendor's, which this CPU lacks */
	MODEL_CAUSE_OTHER_VENDOR, /* Intel's on AMD, or the reverse */
	MODEL_CAUSE_READ_ONLY,
	MODEL_CAUSE_WRITE_ONLY,
	MODEL_CAUSE_RESERVED_BITS, /* `bits` has them */
	MODEL_CAUSE_NOT_CANONICAL,
	MODEL_CAUSE_BAD_VALUE, /* an LBR depth, or a change of APIC mode, that is not allowed */
	MODEL_CAUSE_APIC_MODE, /* an x2APIC register in xAPIC mode, or the reverse */
	MODEL_CAUSE_PRIVILEGE, /* outside ring 0; for RDPMC, with CR4.PCE clear */
	MODEL_CAUSE_BAD_INDEX, /* RDPMC of a counter that does not exist */
	MODEL_CAUSE_NO_RDPMC,  /* the CPU lacks the instruction: #UD, where the rest are #GP */
};

enum model_access {
	MODEL_ACCESS_RDMSR,
	MODEL_ACCESS_WRMSR,
	MODEL_ACCESS_RDPMC,
	MODEL_ACCESS_APIC,
};

struct model_fault {
	enum model_cause cause;
	enum model_access access;
	uint32_t address; /* the MSR, the RDPMC index or the APIC offset */
	uint64_t value;	  /* what was to be written */
	uint64_t bits;	  /* those of `value` that are at fault, or 0 */
};

/* The host's linear memory, for the debug store. Each returns false if it cannot be reached. */
struct model_memory {
	bool (*read)(void *context, uint64_t address, void *bytes, size_t size);
	bool (*write)(void *context, uint64_t address, const void *bytes, size_t size);
	void *context;
};

/* What has happened since model_init. No real CPU tells this. */
struct model_totals {
	uint64_t msr_reads, msr_writes, rdpmcs, faults;
	uint64_t reserved_writes; /* of reserved bits that AMD's global registers ignore */
	uint64_t overflows;
	uint64_t interrupts;	  /* that the LVT accepted */
	uint64_t interrupts_lost; /* to a masked or unusable LVT, or merged with an earlier one */
	uint64_t bts_records;
	uint64_t bts_dropped;	    /* the buffer was full */
	uint64_t bts_memory_errors; /* the area or the buffer could not be reached */
};

/* A counter's number is its bit in Intel's GLOBAL_CTRL: i if general, MODEL_FIXED + i if fixed. */
#define MODEL_FIXED 32u
#define MODEL_COUNTERS (MODEL_FIXED + MODEL_MAX_FIXED)

#define MODEL_STORED_REGISTERS 256

struct model {
	struct model_cpu cpu;

	/* The host sets these as it likes, at any time. */
	uint32_t ring;	/* in which RDMSR, WRMSR and RDPMC run; 0 after model_init */
	uint64_t cr4;	/* 0 after model_init */
	bool long_mode; /* after model_init, whether the CPU has one */
	struct model_memory memory;

	/* The host reads these. */
	struct model_fault fault; /* the latest */
	struct model_totals totals;

	/* The rest is private. */
	uint64_t stored[MODEL_STORED_REGISTERS];
	struct model_running {
		uint8_t counter, event, rings;
		bool interrupts, is_merged;
	} running[MODEL_MAX_GENERAL + MODEL_MAX_FIXED];
	uint32_t running_count;
	uint32_t counted_events;
	bool records_branches;
	bool nmi_pending;
	uint32_t vector_pending, vector_in_service;
};

/* Resets the model, as that CPU in xAPIC mode with no memory. `cpu` is copied. */
void model_init(struct model *model, const struct model_cpu *cpu);

/* ---- Instructions. Each int is MODEL_OK or MODEL_FAULT; a read that faults gives 0. ---- */

/* Stores EAX, EBX, ECX and EDX. */
void model_cpuid(const struct model *model, uint32_t leaf, uint32_t subleaf, uint32_t registers[4]);
int model_rdmsr(struct model *model, uint32_t msr, uint64_t *value);
int model_wrmsr(struct model *model, uint32_t msr, uint64_t value);
int model_rdpmc(struct model *model, uint32_t index, uint64_t *value);

/*
 * The xAPIC page: the LVT performance entry, and EOI. In x2APIC mode, which MSR 0x1b selects, they
 * are MSRs 0x834 and 0x80b instead. Hardware ignores the page then; the model calls it a fault.
 */
#define MODEL_APIC_EOI 0xb0u
#define MODEL_APIC_LVT 0x340u
int model_apic_read(struct model *model, uint32_t offset, uint32_t *value);
int model_apic_write(struct model *model, uint32_t offset, uint32_t value);

/* ---- Retiring ---- */

/* No kind implies another: a taken call is also a branch, a taken branch and an instruction. */
enum model_event {
	MODEL_CYCLES,
	MODEL_REF_CYCLES, /* at the rate of the TSC */
	MODEL_BUS_CYCLES, /* what code 0x013c counts before Alder Lake */
	MODEL_INSTRUCTIONS,
	MODEL_BRANCHES,
	MODEL_TAKEN_BRANCHES,
	MODEL_CONDITIONAL_BRANCHES,
	MODEL_CALLS,
	MODEL_RETURNS,
	MODEL_LOADS,
	MODEL_STORES,
	MODEL_BRANCH_MISSES,
	MODEL_CACHE_REFERENCES,
	MODEL_CACHE_MISSES,
	MODEL_L1D_MISSES,
	MODEL_L1I_MISSES,
	MODEL_SLOTS,
	MODEL_FRONTEND_STALLS,
	MODEL_BACKEND_STALLS,
	MODEL_FLOPS, /* on Zen, and only with the next counter merged */
	MODEL_EVENTS,
	MODEL_NO_EVENT = MODEL_EVENTS,
};

/* Such as "branch-misses"; NULL for MODEL_NO_EVENT. */
const char *model_event_name(enum model_event event);

/* In place of a ring, here and in a branch: code that passes any filter but one that passes none.
 */
#define MODEL_EVERY_RING 4u

/*
 * Advances every counter that counts one of these in that ring (0 to 3). A counter that wraps sets
 * its status bit and may raise an interrupt. The amounts retire at one instant, so to interrupt or
 * freeze on the very event, retire no more than model_until_overflow at a time.
 */
void model_retire(struct model *model, const uint64_t amounts[MODEL_EVENTS], uint32_t ring);
void model_retire_event(struct model *model, enum model_event event, uint64_t amount,
			uint32_t ring);

/* How many more of the event make some counter wrap: at least 1, or MODEL_NEVER. */
#define MODEL_NEVER UINT64_MAX
uint64_t model_until_overflow(const struct model *model, enum model_event event, uint32_t ring);

/* Bit e is set if something counts event e now, in any ring. */
static inline uint32_t model_counted_events(const struct model *model)
{
	return model->counted_events;
}

enum model_branch_kind {
	MODEL_BRANCH_CONDITIONAL,
	MODEL_BRANCH_JUMP,
	MODEL_BRANCH_INDIRECT_JUMP,
	MODEL_BRANCH_CALL,
	MODEL_BRANCH_INDIRECT_CALL,
	MODEL_BRANCH_RETURN,
	MODEL_BRANCH_FAR, /* also interrupts, exceptions, system calls and returns from them */
};

struct model_branch {
	uint64_t from, to;
	enum model_branch_kind kind;
	bool mispredicted;
	uint8_t from_ring, to_ring;
	uint32_t cycles; /* since the last taken branch; 0 if not known */
};

/* Gives one taken branch to the BTS and the LBRs. It advances no counter: model_retire does. */
void model_take_branch(struct model *model, const struct model_branch *branch);

/* While this is false, model_take_branch does nothing. Only a write can make it true. */
static inline bool model_records_branches(const struct model *model)
{
	return model->records_branches;
}

/*
 * Takes the interrupt that is due: MODEL_NO_INTERRUPT, MODEL_NMI, or a vector from 16 to 255. A
 * vector waits while `interrupts_enabled` (EFLAGS.IF) is false, and until the last one has its EOI.
 */
#define MODEL_NO_INTERRUPT 0u
#define MODEL_NMI 2u
uint32_t model_take_interrupt(struct model *model, bool interrupts_enabled);

/* ---- Looking inside. None of these faults or changes anything. ---- */

enum model_register_kind {
	MODEL_REG_UNKNOWN,
	MODEL_REG_SELECT,
	MODEL_REG_COUNTER,	  /* written whole */
	MODEL_REG_COUNTER_SIGNED, /* a write ignores EDX and sign-extends EAX */
	MODEL_REG_FIXED_COUNTER,
	MODEL_REG_FIXED_CTRL,
	MODEL_REG_GLOBAL_CTRL,
	MODEL_REG_GLOBAL_STATUS,
	MODEL_REG_STATUS_CLEAR,
	MODEL_REG_STATUS_SET,
	MODEL_REG_GLOBAL_INUSE,
	MODEL_REG_PERF_CAPABILITIES,
	MODEL_REG_PERF_METRICS,
	MODEL_REG_MISC_ENABLE,
	MODEL_REG_DEBUGCTL,
	MODEL_REG_DS_AREA,
	MODEL_REG_PEBS_ENABLE,
	MODEL_REG_EVENT_FILTER, /* offcore response and the like: kept, with no effect */
	MODEL_REG_TSX_FORCE_ABORT,
	MODEL_REG_CESR,
	MODEL_REG_ESCR,
	MODEL_REG_CCCR,
	MODEL_REG_LBR_SELECT,
	MODEL_REG_LBR_TOS,
	MODEL_REG_LBR_CTL,
	MODEL_REG_LBR_DEPTH,
	MODEL_REG_LBR_FROM,
	MODEL_REG_LBR_TO,
	MODEL_REG_LBR_INFO,
	MODEL_REG_LAST_BRANCH, /* the pair at 0x1db, and the last exception's at 0x1dd */
	MODEL_REG_DEBUG_EXTN_CFG,
	MODEL_REG_HWCR,
	MODEL_REG_IRPERF,
	MODEL_REG_AMD_CONFIG, /* LS_CFG and DE_CFG: kept, with no effect */
	MODEL_REG_APIC_BASE,
	MODEL_REG_LVT,
	MODEL_REG_EOI,
};

struct model_register {
	uint32_t msr;
	enum model_register_kind kind;
	uint32_t index; /* of the counter or the entry, if it is one of a row */
	char name[32];	/* as the manual has it, such as "IA32_PERFEVTSEL1" */
	bool read_only;
	uint64_t valid_bits; /* a write that sets any other bit faults */
	uint64_t kept_bits;  /* those of them that a write does not ignore */
	uint64_t value;
};

/*
 * Returns MODEL_CAUSE_NONE if the MSR exists, and otherwise why not. For one that only other CPUs
 * have, it still gives the kind, index and name.
 */
enum model_cause model_find_register(const struct model *model, uint32_t msr,
				     struct model_register *found);

/* Lists every MSR that can be read, aliases too. Start `cursor` at 0; false ends the list. */
bool model_next_register(const struct model *model, uint32_t *cursor, struct model_register *next);

/* The LVT performance entry, in either APIC mode. */
uint32_t model_lvt(const struct model *model);

/* Why a counter stands still. With any of the first seven it would on hardware too. */
#define MODEL_IDLE_DISABLED 0x01u    /* its enable bit is clear; on P6, that of counter 0 */
#define MODEL_IDLE_NO_RING 0x02u     /* neither ring bit is set */
#define MODEL_IDLE_GLOBAL 0x04u	     /* its bit in the global control is clear */
#define MODEL_IDLE_FROZEN 0x08u	     /* by an interrupt, until the status bit is cleared */
#define MODEL_IDLE_MISPLACED 0x10u   /* this counter, or ESCR, cannot count that event */
#define MODEL_IDLE_GUEST_ONLY 0x20u  /* AMD's bit 40 without bit 41 */
#define MODEL_IDLE_UNAVAILABLE 0x40u /* CPUID says that this architectural event is absent */
#define MODEL_IDLE_UNMODELLED 0x80u  /* the model does not know the code, or it has a threshold */

#define MODEL_RING_KERNEL 0x1u /* ring 0 */
#define MODEL_RING_USER 0x8u   /* ring 3 */

struct model_counter {
	uint32_t control_msr; /* its select, CCCR, CESR or FIXED_CTR_CTRL */
	uint32_t count_msr;
	uint32_t escr_msr; /* Pentium 4: the ESCR that its CCCR picks, or 0 */
	uint32_t rdpmc_index;
	uint32_t width_bits;
	uint64_t value;
	uint64_t code;		/* event and unit mask, as they sit in the register; 0 if fixed */
	enum model_event event; /* what that means on this CPU, or MODEL_NO_EVENT */
	uint32_t rings;		/* bit r: it counts in ring r */
	bool interrupts;
	uint32_t idle; /* MODEL_IDLE_* bits; 0 if it counts */
};

/* Returns false if the CPU has no counter of that number, which is below MODEL_COUNTERS. */
bool model_find_counter(const struct model *model, uint32_t number, struct model_counter *found);

/* What a code (as in struct model_counter) means on a CPU, or MODEL_NO_EVENT. */
enum model_event model_code_event(const struct model_cpu *cpu, uint64_t code);

/* The usual code for an event on a general counter. Returns false if the model knows none. */
bool model_event_code(const struct model_cpu *cpu, enum model_event event, uint64_t *code);

/* The general counters that can count a code, as a bitmap. */
uint32_t model_code_counters(const struct model_cpu *cpu, uint64_t code);

/* The size of a field of the debug store, 4 or 8. A BTS record has three. */
uint32_t model_ds_field_bytes(const struct model *model);

#endif

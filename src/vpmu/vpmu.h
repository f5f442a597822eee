/*
 * The virtual PMU of `tare run`, as the command sees it: models of the PMU, fed with the
 * translator's counts, in memory that every process of the job shares.
 */
#pragma once

#include "model/model.h"

#define CPU_CHOICE_HELP                                                                            \
	"  --cpu CPU           a profile, such as skylake (see 'tare doctor --cpu list'), or a "   \
	"file\n"                                                                                   \
	"                      with a CPUID dump; FILE@N picks its logical CPU N\n"

#define VIRTUAL_MAX_CPUS 1024u
#define VIRTUAL_MAX_FAULTS 8u
#define VIRTUAL_MAX_CODES 8u
#define VIRTUAL_FOLDER_BYTES 1024u
#define VIRTUAL_STACK_WORDS 64u
#define VIRTUAL_MAPS_BYTES (256u << 10)
/* A thread is in user mode, and once it has run rdmsr or wrmsr also in the kernel. */
#define VIRTUAL_RING_BY_CONDUCT 0xffu

/* The cycle model: one for each instruction, and these for each miss. */
#define VIRTUAL_BRANCH_MISS_CYCLES 15u
#define VIRTUAL_L1_MISS_CYCLES 10u
#define VIRTUAL_LLC_MISS_CYCLES 100u

/* The file in the folder that stands behind every event's descriptor. */
#define VIRTUAL_TOKEN_PATH "/events"

struct virtual_setup {
	struct model_cpu cpu;
	uint32_t ring; /* that the program's instructions retire in, as model_retire takes it */
	/* It has the files that the program gets for /dev/cpu and the PMU's settings. */
	char folder[VIRTUAL_FOLDER_BYTES];
	uint64_t folder_device;
	uint64_t token_inode;
	uint32_t cpu_count;
	uint64_t msr_inodes[VIRTUAL_MAX_CPUS];
};

struct virtual_fault {
	struct model model; /* as it was; its `fault` says what happened */
	bool is_fatal;	    /* or else it came through /dev/cpu, which gave EIO */
	uint64_t address;
	uint64_t stack[VIRTUAL_STACK_WORDS];
	char maps[VIRTUAL_MAPS_BYTES]; /* the process's /proc/self/maps */
};

#define VIRTUAL_SAW_SAMPLING 0x01u
#define VIRTUAL_SAW_OTHER_PROCESS 0x02u
#define VIRTUAL_SAW_KERNEL_EVENTS 0x04u
#define VIRTUAL_SAW_INTERRUPTS 0x08u
#define VIRTUAL_SAW_TOO_MANY_THREADS 0x10u
#define VIRTUAL_SAW_BRANCH_RECORDING 0x20u
#define VIRTUAL_SAW_BAD_TRACE_MEMORY 0x40u
#define VIRTUAL_SAW_FULL_TRACE 0x80u
#define VIRTUAL_SAW_KERNEL_MODE 0x100u
#define VIRTUAL_SAW_OTHER_CPU 0x200u
#define VIRTUAL_SAW_STALE_EVENT 0x400u

struct virtual_codes {
	uint32_t count;
	uint64_t codes[VIRTUAL_MAX_CODES];
};

/* What the job did with the PMU. */
struct virtual_log {
	uint32_t events; /* a bit for each model_event that was counted */
	uint32_t seen;
	/* Codes that cannot be counted: on counters that were read, and in perf_event_open. */
	struct virtual_codes read_codes, refused_codes;
	/* For each CPU, a bit for each counter that read 0 and has never run. */
	uint64_t idle_reads[VIRTUAL_MAX_CPUS];
	uint32_t fault_count;
	struct virtual_fault faults[VIRTUAL_MAX_FAULTS];
};

/* The shared memory begins with this. The command fills in `setup`, and the rest starts as zeros.
 */
struct virtual_header {
	struct virtual_setup setup;
	struct virtual_log log;
};

/*
 * `choice` is a profile, a dump's path (with "@N" after it for another logical CPU than the first),
 * or NULL or "host" for this machine. Gives 0 or a TARE_E* code, with the error set.
 */
int cpu_choose(struct model_cpu *cpu, const char *choice);
/*
 * Fills the setup's folder with the files that the program gets for /dev/cpu, /proc and /sys. Gives
 * 0 or a TARE_E* code, with the error set.
 */
int virtual_fill_folder(struct virtual_setup *setup);
/* In whole pages. */
uint32_t virtual_memory_bytes(void);
bool virtual_can_count(enum model_event event);
/* Whether the event comes from the translator's exact counts alone. */
bool virtual_is_exact(enum model_event event);
/* For the launcher, before soft_launch_if_asked. */
void virtual_offer_device(void);

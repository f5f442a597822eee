/*
 * Carries out a paste's accesses on the model, and keeps what is needed to judge them. A value that
 * is not known is never judged, and nor is anything that depends on it.
 */
#pragma once

#include "explain/explain.h"
#include "value.h"

#include <inttypes.h>

#define APIC_PAGE UINT64_C(0xfee00000)
#define MEMORY_BYTES 4096u
#define REGISTER_KINDS (MODEL_REG_EOI + 1)
#define FIRST_ESCR 0x3a0u
#define REGISTER_INDICES 66 /* the ESCRs have the most */
#define NO_MSR UINT64_MAX
#define HEX "0x%" PRIx64

#define SELECT_USR BIT(16)
#define SELECT_OS BIT(17)
#define SELECT_INT BIT(20)
#define SELECT_EN BIT(22)
#define LVT_MASKED BIT(16)

/* The latest write to a register. */
struct written {
	uint32_t line; /* 0 if there was none */
	uint32_t msr;
	uint64_t value;
	bool is_unknown, is_from_reset;
};

/* One counter, from when it is given an event until it is given another. */
struct watch {
	bool is_programmed, is_running, has_run;
	bool was_read, has_seen_work;
	bool was_last_read_early; /* before the paste wrote the global control */
	uint32_t always_idle;
	struct model_counter now, shown;
	struct written control, global;

	struct written preload;
	uint64_t period; /* that the preload gives; 0 if it gives none */
	bool has_wrapped, is_preload_checked;
	uint64_t since_wrap;
};

/* What is said only once. */
enum topic {
	TOPIC_RESET = 1 << 0,
	TOPIC_ORDER = 1 << 1,
	TOPIC_CPUS = 1 << 2,
	TOPIC_PCE = 1 << 3,
	TOPIC_X2APIC = 1 << 4,
	TOPIC_LVT = 1 << 5,
	TOPIC_RELOAD = 1 << 6,
	TOPIC_MASKED = 1 << 7,
	TOPIC_STATUS = 1 << 8,
	TOPIC_EOI = 1 << 9,
	TOPIC_BTS = 1 << 10,
	TOPIC_MEMORY = 1 << 11,
	TOPIC_CR4 = 1 << 12,
	TOPIC_RINGS = 1 << 13,
	TOPIC_GLOBAL = 1 << 14,
};

/* The writes that a wrapper's or a loop's body would make. */
struct trial {
	uint32_t count;
	struct value msr, value; /* of the last */
	bool has_unknown;
};

struct replay {
	struct explanation *explanation;
	struct model model;
	struct decoder decoder;
	int error;
	uint32_t said;	     /* topics */
	struct trial *trial; /* while it is set, writes go there and nothing else has an effect */

	size_t writes;
	uint32_t guards; /* open branches that ask which CPU this is */
	bool has_missed_writes;
	struct written written[REGISTER_KINDS][REGISTER_INDICES];

	struct watch watches[MODEL_COUNTERS];
	uint64_t ever_programmed, ever_read, ever_interrupting; /* by counter */
	uint64_t acknowledged;
	uint32_t blamed_global_line;
	struct stray_read {
		uint32_t line, number;
		uint64_t msr;
		bool is_telling; /* the set-up above it leaves this counter out */
	} stray;

	uint32_t ring; /* UINT32_MAX unless the paste says */
	struct written cr4, lvt;
	bool has_unmasked, has_interrupted;
	uint32_t retired_events; /* a bit for each */

	struct written useless_debugctl, storing_debugctl;
	uint32_t branches_taken;
	struct {
		uint64_t start;
		uint32_t line; /* of the first statement */
		uint8_t bytes[MEMORY_BYTES];
		bool is_set[MEMORY_BYTES];
	} memory;
};

/* replay.c: for the reader. */
void replay_write(struct replay *replay, uint32_t line, struct value msr, struct value value);
struct value replay_read(struct replay *replay, uint32_t line, struct value msr);
struct value replay_rdpmc(struct replay *replay, uint32_t line, struct value index);
void replay_kernel_fault(struct replay *replay, uint32_t line, bool is_write, struct value msr,
			 struct value value);
bool replay_is_register(const struct replay *replay, struct value msr);
/* The paste may write registers in ways that were not followed. */
void replay_miss_writes(struct replay *replay);
/* The same for the later passes of a loop, which may write something else. */
void replay_miss_passes(struct replay *replay, uint32_t line);

/* findings.c: adds steps and findings to the explanation. During a trial, nothing is added. */
PRINTF_LIKE(5)
struct explain_finding *report(struct replay *replay, enum explain_severity severity, uint32_t line,
			       uint64_t msr, const char *format, ...);
/* Makes a note, which may be NULL, keep the paste from passing. */
void mark_gap(struct explain_finding *finding);
#define report_gap(replay, line, msr, ...)                                                         \
	mark_gap(report(replay, EXPLAIN_NOTE, line, msr, __VA_ARGS__))
/* Adds "; write VALUE" to a finding, which may be NULL. */
void correct(struct explain_finding *finding, uint64_t value);
struct explain_finding *report_unknown(struct replay *replay, uint32_t line, uint64_t msr,
				       const char *what, struct value value);
/* Frees a text, and fails the replay if memory ran out while it was written. */
void end_text(struct replay *replay, struct text *text);
bool is_first_mention(struct replay *replay, enum topic topic);
/* NULL past the limit. */
struct explain_step *add_step(struct replay *replay, uint32_t line, const char *action,
			      struct value address, struct value value);
/* Such as "bit 4" or "bits 2, 3 and 35 to 63". */
void add_bit_list(struct text *text, uint64_t bits);

/* watches.c: whether each programmed counter ever runs. checks/idle.c says why not. */
void watch_write(struct replay *replay, const struct model_register *reg, uint64_t old_value);
void watch_read(struct replay *replay, uint32_t line, uint64_t msr, uint32_t number);
/* The code under measurement runs here. */
void replay_work(struct replay *replay);
/* Whether the model has counted for that counter what the CPU would have. */
bool has_count(const struct replay *replay, uint32_t number);
void finish_watches(struct replay *replay);

/* sampling.c: the LVT, retiring, and the handler's duties. */
void replay_write_lvt(struct replay *replay, uint32_t line, struct value value);
void replay_store(struct replay *replay, uint32_t line, struct value address, struct value value);
void replay_eoi(struct replay *replay);
void replay_retire(struct replay *replay, uint32_t line, struct value amount, const char *event);
void note_lvt(struct replay *replay, struct written lvt);
void check_period(struct replay *replay, uint32_t number);
void finish_sampling(struct replay *replay);

/* modes.c: CR4, the ring and the mode. */
struct value replay_cr4(const struct replay *replay);
void replay_write_cr4(struct replay *replay, uint32_t line, struct value value);
void replay_set_ring(struct replay *replay, uint32_t line, struct value ring);
void replay_set_mode(struct replay *replay, uint32_t line, struct value bits);

/* debug_store.c */
void replay_set_memory(struct replay *replay, uint32_t line, struct value address,
		       struct value value, uint32_t bytes);
void note_debugctl(struct replay *replay);
void take_branches(struct replay *replay, uint32_t line, uint64_t count);
void finish_debug_store(struct replay *replay);

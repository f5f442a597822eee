/*
 * What the library and tare.sys say to each other.
 *
 * Requests name events. No field is a register, an address or a pointer, and each struct is laid
 * out alike in 32 and 64 bits, with no padding. An input must have exactly its struct's size, with
 * every unused field 0. A request whose code or lengths are wrong fails and gives no bytes; any
 * other gives a reply that starts with its `error`.
 */
#pragma once

#include <stdint.h>

/* Change it with any layout or meaning. DRIVER_QUERY's code and `version` stay where they are. */
#define DRIVER_VERSION 1u
#define DRIVER_NAME L"tare"

/* CTL_CODE(FILE_DEVICE_UNKNOWN, function, METHOD_BUFFERED, FILE_READ_DATA | FILE_WRITE_DATA) */
#define DRIVER_CODE(function) (0x22c000u | (0x800u + (function)) << 2)

#define DRIVER_QUERY DRIVER_CODE(0) /* driver_query -> driver_facts */
#define DRIVER_CHECK DRIVER_CODE(1) /* driver_setup -> driver_placement; starts nothing */
#define DRIVER_START DRIVER_CODE(2) /* driver_setup -> driver_placement */
#define DRIVER_READ DRIVER_CODE(3)  /* nothing -> driver_counts */
#define DRIVER_STOP DRIVER_CODE(4)  /* nothing -> driver_counts; records can still be taken */
#define DRIVER_TAKE_SAMPLES DRIVER_CODE(5)  /* nothing -> driver_batch, then driver_samples */
#define DRIVER_TAKE_BRANCHES DRIVER_CODE(6) /* nothing -> driver_batch, then driver_branches */

/* An `error` is 0, one of the core's PMU_E*, or one of these. */
enum driver_error {
	DRIVER_EFIELD = -100, /* a field is out of range */
	DRIVER_ECPU = -101,
	DRIVER_EOWNED = -102,	/* another handle has that CPU */
	DRIVER_ESTARTED = -103, /* this handle has one already */
	DRIVER_ENOTSTARTED = -104,
	DRIVER_ENOMEMORY = -105,
	DRIVER_ECLAIMED = -106,	  /* the system has promised the PMU to someone else */
	DRIVER_EISOLATION = -107, /* kernel page-table isolation makes tracing unsafe */
	DRIVER_ENOHOOK = -108,	  /* the system does not hand over the counters' interrupt */
};

#define DRIVER_MAX_EVENTS 16u
#define DRIVER_NO_EVENT 0xffffffffu
/* Shorter periods would keep the CPU in the handler. */
#define DRIVER_MIN_PERIOD 1000u
#define DRIVER_MAX_RECORDS (1u << 20)
/* The CPU's own buffer holds these, and is cleared and drained with no thread running there. */
#define DRIVER_MAX_LATEST_BRANCHES (1u << 16)
/* Stands for every address that is not in user mode. */
#define DRIVER_KERNEL_ADDRESS UINT64_MAX

struct driver_query {
	uint32_t cpu;
};

#define DRIVER_IS_MODEL (1u << 0) /* a test build, whose numbers are made up */
#define DRIVER_CAN_RDPMC (1u << 1)
#define DRIVER_CAN_SAMPLE (1u << 2)
#define DRIVER_CAN_TRACE (1u << 3)
#define DRIVER_HAS_ISOLATION (1u << 4)
#define DRIVER_IS_GUEST (1u << 5) /* of a hypervisor, which may filter events */

struct driver_facts {
	int32_t error;
	uint32_t version;
	uint32_t cpu_count;
	uint32_t flags;
	uint32_t absence; /* a pmu_absence, with PMU_ENOPMU */
	uint32_t general_counters;
	uint32_t fixed_counters;
	uint32_t is_owned;
};

/* 0 to 6 are Intel's architectural events, as in pmu_event_id. */
#define DRIVER_NAMED_EVENTS 7u
#define DRIVER_RAW_EVENT 0x100u
/* Event, unit mask, edge, invert and counter mask, and AMD's high bits of the event. */
#define DRIVER_RAW_BITS 0xfff84ffffull

struct driver_event {
	uint32_t id;
	uint32_t rings; /* PMU_USER, PMU_KERNEL or both */
	uint64_t code;	/* for DRIVER_RAW_EVENT */
	uint64_t period;
};

#define DRIVER_WANTS_RDPMC (1u << 0) /* where it can be had; the placement tells */

enum driver_trace {
	DRIVER_TRACE_OFF,
	DRIVER_TRACE_ALL,
	DRIVER_TRACE_LATEST,
};

struct driver_setup {
	uint32_t cpu;
	uint32_t flags;
	uint32_t event_count;
	uint32_t sample_capacity; /* above 0 if, and only if, an event has a period */
	uint32_t trace;		  /* a driver_trace, of user mode only */
	uint32_t branch_capacity; /* above 0 if, and only if, there is a trace */
	struct driver_event events[DRIVER_MAX_EVENTS];
};

struct driver_placement {
	int32_t error;
	uint32_t failed_event; /* or DRIVER_NO_EVENT */
	uint32_t absence;
	uint32_t has_rdpmc; /* on that CPU only, and until the stop */
	struct driver_slot {
		uint32_t rdpmc_index;
		uint16_t width_bits;
		uint16_t notes; /* PMU_NOTE_* */
	} slots[DRIVER_MAX_EVENTS];
};

/* Since the start, of all that ran on the CPU. A counter's wrap is seen if a read comes in each. */
struct driver_counts {
	int32_t error;
	uint32_t cpu;
	uint64_t counts[DRIVER_MAX_EVENTS];
};

/* As many records follow as there are and the output has room for, oldest first. */
struct driver_batch {
	int32_t error;
	uint32_t count;
	uint32_t lost;	   /* since the start, for want of room; it stays at its maximum */
	uint32_t overruns; /* times that the CPU's own buffer lost some, which it does not count */
};

struct driver_sample {
	uint64_t address;
	uint64_t weight;
	uint32_t event;
	uint32_t process;
};

struct driver_branch {
	uint64_t from;
	uint64_t to;
	uint64_t flags;
};

_Static_assert(sizeof(struct driver_facts) == 32 && sizeof(struct driver_setup) == 408 &&
		       sizeof(struct driver_placement) == 144 &&
		       sizeof(struct driver_counts) == 136 && sizeof(struct driver_batch) == 16 &&
		       sizeof(struct driver_sample) == 24 && sizeof(struct driver_branch) == 24,
	       "a layout differs between 32 and 64 bits, or has padding");

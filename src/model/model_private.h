/* What the model's files share. Hosts include only model.h. */
#ifndef MODEL_PRIVATE_H
#define MODEL_PRIVATE_H

#include "model.h"

#define BIT(n) (UINT64_C(1) << (n))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define LEAF_HYPERVISOR 0x40000000u
#define LEAF_EXTENDED 0x80000000u
#define CORE_TYPE_ATOM 0x20u
#define CORE_TYPE_CORE 0x40u

#define SELECT_USR BIT(16)
#define SELECT_OS BIT(17)
#define SELECT_EDGE BIT(18)
#define SELECT_PIN BIT(19)
#define SELECT_INT BIT(20)
#define SELECT_ANY_THREAD BIT(21)
#define SELECT_EN BIT(22)
#define SELECT_CMASK UINT64_C(0xff000000)
#define SELECT_IN_TX BIT(32)
#define SELECT_IN_TXCP BIT(33)
#define SELECT_ADAPTIVE BIT(34)
#define SELECT_LBR_LOG BIT(35)
#define SELECT_EQ BIT(36)
#define SELECT_UMASK2 UINT64_C(0xff0000000000)
#define SELECT_AMD_EVENT UINT64_C(0xf00000000)
#define SELECT_AMD_MERGE (SELECT_AMD_EVENT | 0xff)
#define SELECT_AMD_GUEST BIT(40)
#define SELECT_AMD_HOST BIT(41)

#define GLOBAL_METRICS BIT(48)
#define STATUS_TRACE BIT(55)
#define STATUS_LBR_FROZEN BIT(58)
#define STATUS_COUNTERS_FROZEN BIT(59)
#define STATUS_SGX BIT(60)
#define STATUS_UNCORE BIT(61)
#define STATUS_DS_BUFFER BIT(62)
#define STATUS_CHANGED BIT(63)

#define CAPABILITY_LBR_FORMAT UINT64_C(0x3f)
#define CAPABILITY_SMM_FREEZE BIT(12)
#define CAPABILITY_FULL_WIDTH BIT(13)
#define CAPABILITY_PEBS_BASELINE BIT(14)
#define CAPABILITY_METRICS BIT(15)

#define MISC_PERFMON BIT(7)
#define MISC_NO_BTS BIT(11)
#define MISC_NO_PEBS BIT(12)

#define DEBUGCTL_LBR BIT(0)
#define DEBUGCTL_BTF BIT(1)
#define DEBUGCTL_BUS_LOCK BIT(2)
#define DEBUGCTL_PINS UINT64_C(0x3c)
#define DEBUGCTL_TR BIT(6)
#define DEBUGCTL_BTS BIT(7)
#define DEBUGCTL_BTINT BIT(8)
#define DEBUGCTL_BTS_OFF_OS BIT(9)
#define DEBUGCTL_BTS_OFF_USR BIT(10)
#define DEBUGCTL_FREEZE_LBRS BIT(11)
#define DEBUGCTL_FREEZE_COUNTERS BIT(12)
#define DEBUGCTL_UNCORE_PMI BIT(13)
#define DEBUGCTL_FREEZE_SMM BIT(14)
#define DEBUGCTL_RTM BIT(15)
/* The Pentium 4 has TR to BTS_OFF_USR this much lower. */
#define DEBUGCTL_PENTIUM4_SHIFT 4

#define CCCR_OVERFLOWED BIT(31)
#define HWCR_IRPERF BIT(30)

#define APIC_BASE_X2APIC BIT(10)
#define APIC_BASE_ENABLE BIT(11)
#define LVT_MASKED BIT(16)
#define LVT_BITS UINT64_C(0x107ff)

#define RINGS_USER 0xeu /* 1 to 3 */

#define FIRST_ESCR 0x3a0u
#define ESCR_ADDRESSES 66u

/* Where each register is in model->stored. A counter's count is at SLOT_COUNT + its number. */
enum model_slot {
	SLOT_NONE,
	SLOT_COUNT,
	SLOT_FIXED_COUNT = SLOT_COUNT + MODEL_FIXED,
	SLOT_SELECT = SLOT_COUNT + MODEL_COUNTERS, /* also the CCCRs, and CESR */
	SLOT_ESCR = SLOT_SELECT + MODEL_MAX_GENERAL,
	SLOT_LBR_FROM = SLOT_ESCR + ESCR_ADDRESSES,
	SLOT_LBR_TO = SLOT_LBR_FROM + MODEL_MAX_LBR,
	SLOT_LBR_INFO = SLOT_LBR_TO + MODEL_MAX_LBR,
	SLOT_LAST_BRANCH = SLOT_LBR_INFO + MODEL_MAX_LBR,
	SLOT_FILTER = SLOT_LAST_BRANCH + 4,
	SLOT_AMD_CONFIG = SLOT_FILTER + 6,
	SLOT_FIXED_CTRL = SLOT_AMD_CONFIG + 2,
	SLOT_GLOBAL_CTRL,
	SLOT_STATUS,
	SLOT_CAPABILITIES,
	SLOT_METRICS,
	SLOT_MISC_ENABLE,
	SLOT_DEBUGCTL,
	SLOT_DS_AREA,
	SLOT_PEBS_ENABLE,
	SLOT_FORCE_ABORT,
	SLOT_LBR_SELECT,
	SLOT_LBR_TOS,
	SLOT_LBR_CTL,
	SLOT_LBR_DEPTH,
	SLOT_DEBUG_EXTN,
	SLOT_HWCR,
	SLOT_IRPERF,
	SLOT_APIC_BASE,
	SLOT_LVT,
	SLOTS,
};
_Static_assert(SLOTS <= MODEL_STORED_REGISTERS, "struct model has room for every register");

/* For widths below 64. */
static inline uint64_t low_bits(uint32_t width)
{
	return BIT(width) - 1;
}

static inline uint64_t bits_of_ring(uint32_t ring, uint64_t kernel_bit, uint64_t user_bit)
{
	return ring == MODEL_EVERY_RING ? kernel_bit | user_bit : ring ? user_bit : kernel_bit;
}

static inline bool has_bit(uint64_t value, uint32_t bit)
{
	return bit < 64 && (value >> bit & 1);
}

static inline bool is_amd(const struct model_cpu *cpu)
{
	return cpu->vendor == MODEL_VENDOR_AMD || cpu->vendor == MODEL_VENDOR_HYGON;
}

/* Whether there are global control and status registers. */
static inline bool has_globals(const struct model_cpu *cpu)
{
	return cpu->version >= 2;
}

static inline uint64_t counter_bits(const struct model_cpu *cpu)
{
	return cpu->general_mask | (uint64_t)cpu->fixed_mask << MODEL_FIXED;
}

static inline uint32_t counter_width(const struct model_cpu *cpu, uint32_t number)
{
	return number < MODEL_FIXED ? cpu->general_width_bits : cpu->fixed_width_bits;
}

/* bytes.c: what a hosted program has from libc. The text functions cut at `size`. */
void model_clear(void *bytes, size_t size);
void model_copy(void *to, const void *from, size_t size);
bool model_same_text(const char *a, const char *b); /* in any case */
void model_append(char *text, size_t size, const char *more);
void model_append_number(char *text, size_t size, uint32_t number, uint32_t base);

/* leaves.c */
bool model_keeps_leaf(uint32_t leaf, uint32_t subleaf);
void model_add_leaf(struct model_cpu *cpu, const struct model_leaf *leaf);
const struct model_leaf *model_leaf_or_zeros(const struct model_cpu *cpu, uint32_t leaf,
					     uint32_t subleaf);

/* describe.c fills in the rest of a CPU that has only its leaves, with describe_intel.c's help. */
void model_describe(struct model_cpu *cpu);
void model_describe_architectural(struct model_cpu *cpu);
void model_describe_intel(struct model_cpu *cpu);

/* registers.c: model_find_register without the name, and with the register's slot. */
enum model_cause model_locate(const struct model *model, uint32_t msr, struct model_register *found,
			      uint32_t *slot);

/* register_bits.c fills in which bits of a register that exists may be written. */
void model_find_bits(const struct model_cpu *cpu, struct model_register *reg);

/* access.c: notes a fault and returns MODEL_FAULT. */
int model_raise_fault(struct model *model, enum model_cause cause, enum model_access access,
		      uint32_t address, uint64_t value, uint64_t bits);

/* counters.c */
uint64_t model_counters_in_use(const struct model *model);
/* Works out again what runs. Every change to a control register is followed by it. */
void model_refresh(struct model *model);

/* events.c */
bool model_code_is_unavailable(const struct model_cpu *cpu, uint64_t code);

/* pentium4.c */
bool model_escr_exists(const struct model_cpu *cpu, uint32_t msr);
void model_pentium4_counter(const struct model *model, uint32_t number,
			    struct model_counter *counter);
uint32_t model_pentium4_code_counters(uint64_t code);

/* interrupts.c */
void model_raise_pmi(struct model *model);
bool model_apic_base_may_change(uint64_t from, uint64_t to);
void model_write_lvt(struct model *model, uint64_t value);

/* bts.c and lbr.c */
bool model_bts_is_on(const struct model *model);
void model_bts_record(struct model *model, const struct model_branch *branch);
bool model_lbr_is_on(const struct model *model);
void model_lbr_record(struct model *model, const struct model_branch *branch);

#endif

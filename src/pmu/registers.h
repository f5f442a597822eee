/* Every register and bit that the core uses, spelt as in the manuals, behind the prefix R_. */
#ifndef PMU_REGISTERS_H
#define PMU_REGISTERS_H

#define R_BIT(n) (1ull << (n))
/* The lowest `n` bits, for n from 1 to 64. */
#define R_LOW_BITS(n) (~0ull >> (64 - (n)))

/* CPUID. */
#define R_LEAF_VENDOR 0x0u
#define R_LEAF_FEATURES 0x1u
#define R_FEATURES_ECX_DTES64 R_BIT(2)
#define R_FEATURES_ECX_DS_CPL R_BIT(4)
#define R_FEATURES_ECX_PDCM R_BIT(15)
#define R_FEATURES_ECX_HYPERVISOR R_BIT(31)
#define R_FEATURES_EDX_MSR R_BIT(5)
#define R_FEATURES_EDX_APIC R_BIT(9)
#define R_FEATURES_EDX_DS R_BIT(21)
#define R_FEATURES_EDX_MMX R_BIT(23)
#define R_FEATURES_EDX_SSE2 R_BIT(26)
#define R_FEATURES_EDX_HTT R_BIT(28)
#define R_LEAF_CACHES 0x4u
#define R_LEAF_STRUCTURED 0x7u
#define R_STRUCTURED_EBX_HLE R_BIT(4)
#define R_STRUCTURED_EBX_RTM R_BIT(11)
#define R_STRUCTURED_EDX_RTM_ALWAYS_ABORT R_BIT(11)
#define R_STRUCTURED_EDX_TSX_FORCE_ABORT R_BIT(13)
#define R_STRUCTURED_EDX_HYBRID R_BIT(15)
#define R_STRUCTURED_EDX_ARCH_LBR R_BIT(19)
#define R_STRUCTURED1_EAX_PERFMON_EXT R_BIT(8)
#define R_LEAF_PERFMON 0xau
#define R_PERFMON_EDX_ANYTHREAD_DEPRECATED R_BIT(15)
#define R_LEAF_CORE_TYPE 0x1au
#define R_CORE_TYPE_ATOM 0x20u
#define R_CORE_TYPE_CORE 0x40u
#define R_LEAF_LBR 0x1cu
#define R_LBR_EBX_CPL_FILTER R_BIT(0)
#define R_LBR_EBX_BRANCH_FILTER R_BIT(1)
#define R_LBR_ECX_MISPREDICT R_BIT(0)
#define R_LEAF_PERFMON_EXT 0x23u
#define R_PERFMON_EXT_COUNTERS 1u /* subleaves */
#define R_PERFMON_EXT_EVENTS 3u
#define R_PERFMON_EXT_EBX_UMASK2 R_BIT(0)
#define R_PERFMON_EXT_EBX_EQ R_BIT(1)
#define R_LEAF_EXTENDED_FEATURES 0x80000001u
#define R_EXTENDED_ECX_PERFCTR_CORE R_BIT(23)
#define R_LEAF_EXTENDED_FEATURES2 0x80000021u
#define R_EXTENDED2_EAX_LFENCE_SERIALIZES R_BIT(2)
#define R_LEAF_AMD_PERFMON 0x80000022u
#define R_AMD_PERFMON_EAX_V2 R_BIT(0)
#define R_AMD_PERFMON_EAX_LBR_V2 R_BIT(1)
#define R_AMD_PERFMON_EAX_FREEZE R_BIT(2)

#define R_CR4_TSD R_BIT(2)
#define R_CR4_PCE R_BIT(8)
#define R_RDPMC_FIXED 0x40000000u

/* The local APIC. */
#define R_IA32_APIC_BASE 0x1bu
#define R_APIC_BASE_EXTD R_BIT(10)
#define R_APIC_BASE_EN R_BIT(11)
#define R_APIC_EOI 0xb0u
#define R_APIC_LVT_PERFMON 0x340u
#define R_X2APIC_MSR(offset) (0x800u + (offset) / 16)
#define R_LVT_VECTOR 0xffull
#define R_LVT_DELIVERY_MODE 0x700ull
#define R_LVT_NMI 0x400ull
#define R_LVT_MASK R_BIT(16)
#define R_FIRST_FREE_VECTOR 32u

/* Intel's counters; P6 has the first two. */
#define R_IA32_PMC0 0xc1u
#define R_IA32_PERFEVTSEL0 0x186u
#define R_IA32_A_PMC0 0x4c1u
#define R_IA32_FIXED_CTR0 0x309u
#define R_IA32_PMC_V6_GP0_CTR 0x1900u
#define R_IA32_PMC_V6_GP0_CFG_A 0x1901u
#define R_IA32_PMC_V6_FX0_CTR 0x1980u
#define R_V6_STRIDE 4u
#define R_IA32_FIXED_CTR_CTRL 0x38du
#define R_FIXED_OS R_BIT(0)
#define R_FIXED_USR R_BIT(1)
#define R_FIXED_PMI R_BIT(3)
#define R_FIXED_FIELD_BITS 4u
#define R_MAX_FIXED 16u
#define R_IA32_PERF_GLOBAL_CTRL 0x38fu
#define R_IA32_PERF_GLOBAL_OVF_CTRL 0x390u
#define R_STATUS_LBR_FROZEN R_BIT(58)
#define R_STATUS_DS_BUFFER R_BIT(62)
#define R_IA32_PERF_CAPABILITIES 0x345u
#define R_CAPABILITIES_LBR_FORMAT 0x3full
#define R_CAPABILITIES_FW_WRITE R_BIT(13)
#define R_IA32_MISC_ENABLE 0x1a0u
#define R_MISC_PERFMON_AVAILABLE R_BIT(7)
#define R_MISC_BTS_UNAVAILABLE R_BIT(11)
#define R_MISC_PEBS_UNAVAILABLE R_BIT(12)
#define R_MSR_TSX_FORCE_ABORT 0x10fu
#define R_TSX_RTM_FORCE_ABORT R_BIT(0)

/* An event select, on P6, architectural and AMD CPUs alike. */
#define R_SELECT_EVENT 0xffull
#define R_SELECT_UMASK 0xff00ull
#define R_SELECT_USR R_BIT(16)
#define R_SELECT_OS R_BIT(17)
#define R_SELECT_EDGE R_BIT(18)
#define R_SELECT_INT R_BIT(20)
#define R_SELECT_ANY R_BIT(21)
#define R_SELECT_EN R_BIT(22)
#define R_SELECT_INV R_BIT(23)
#define R_SELECT_CMASK 0xff000000ull
#define R_SELECT_IN_TX R_BIT(32)
#define R_SELECT_IN_TXCP R_BIT(33)
#define R_SELECT_EQ R_BIT(36)
#define R_SELECT_UMASK2 (0xffull << 40)
#define R_SELECT_AMD_EVENT_HIGH (0xfull << 32)
/* A merged pair overflows at 64 bits, so the partner's 16 extend the sign of a period. */
#define R_AMD_MERGE_NEGATIVE 0xffffu
#define R_SELECT_AMD_MERGE (R_SELECT_AMD_EVENT_HIGH | R_SELECT_EVENT)

/* AMD's counters. */
#define R_AMD_PERF_CTL0 0xc0010000u
#define R_AMD_PERF_CTR0 0xc0010004u
#define R_AMD_CORE_PERF_CTL0 0xc0010200u
#define R_AMD_CORE_PERF_CTR0 0xc0010201u
#define R_AMD_CORE_STRIDE 2u
#define R_AMD_GLOBAL_CTL 0xc0000301u
#define R_AMD_GLOBAL_STATUS_CLR 0xc0000302u
#define R_AMD_DE_CFG 0xc0011029u
#define R_DE_CFG_LFENCE_SERIALIZES R_BIT(1)

/* The Pentium's. CESR has one field for each of the two counters. */
#define R_P5_CESR 0x11u
#define R_P5_CTR0 0x12u
#define R_CESR_EVENT 0x3full
#define R_CESR_OS R_BIT(6)
#define R_CESR_USR R_BIT(7)
#define R_CESR_CLOCKS R_BIT(8)
#define R_CESR_FIELD 0x3ffull
#define R_CESR_FIELD_BITS 16u

/* The Pentium 4's. */
#define R_P4_COUNTER0 0x300u
#define R_P4_CCCR0 0x360u
#define R_P4_BSU_ESCR0 0x3a0u
#define R_P4_FSB_ESCR0 0x3a2u
#define R_P4_CRU_ESCR0 0x3b8u
#define R_P4_CRU_ESCR2 0x3ccu
#define R_ESCR_T1_USR R_BIT(0)
#define R_ESCR_T1_OS R_BIT(1)
#define R_ESCR_T0_USR R_BIT(2)
#define R_ESCR_T0_OS R_BIT(3)
#define R_ESCR_MASK_SHIFT 9
#define R_ESCR_EVENT_SHIFT 25
#define R_CCCR_ENABLE R_BIT(12)
#define R_CCCR_ESCR_SELECT_SHIFT 13
#define R_CCCR_ANY_THREAD (3ull << 16)
#define R_CCCR_OVF_PMI (3ull << 26)

/* The debug store. The Pentium 4 has the trace bits lower down, in the same order. */
#define R_IA32_DEBUGCTL 0x1d9u
#define R_DEBUGCTL_LBR R_BIT(0)
#define R_DEBUGCTL_TR R_BIT(6)
#define R_DEBUGCTL_BTS R_BIT(7)
#define R_DEBUGCTL_BTINT R_BIT(8)
#define R_DEBUGCTL_BTS_OFF_OS R_BIT(9)
#define R_DEBUGCTL_BTS_OFF_USR R_BIT(10)
#define R_DEBUGCTL_FREEZE_LBRS_ON_PMI R_BIT(11)
#define R_DEBUGCTL_P4_SHIFT 4
#define R_IA32_DS_AREA 0x600u
#define R_IA32_PEBS_ENABLE 0x3f1u

/* Last branch records. */
#define R_LAST_BRANCH_FROM_IP 0x1dbu
#define R_LAST_BRANCH_TO_IP 0x1dcu
#define R_P4_LASTBRANCH_TOS 0x1dau
#define R_P4_LASTBRANCH_0 0x1dbu
#define R_MSR_LASTBRANCH_TOS 0x1c9u
#define R_CORE_LASTBRANCH_0_FROM 0x40u
#define R_CORE_LASTBRANCH_0_TO 0x60u
#define R_MSR_LASTBRANCH_0_FROM 0x680u
#define R_MSR_LASTBRANCH_0_TO 0x6c0u
#define R_MSR_LBR_INFO_0 0xdc0u
#define R_LBR_MISPREDICTED R_BIT(63)
#define R_LBR_FORMAT_32 0u
#define R_LBR_FORMAT_FLAGS 3u
#define R_LBR_FORMAT_INFO 5u
#define R_LBR_FORMAT_TIME 6u
#define R_LBR_FORMAT_INFO2 7u
#define R_MSR_LBR_SELECT 0x1c8u
#define R_LBR_SELECT_NOT_OS R_BIT(0)
#define R_LBR_SELECT_NOT_USR R_BIT(1)
#define R_LBR_SELECT_KINDS_SHIFT 2
#define R_IA32_LBR_CTL 0x14ceu
#define R_LBR_CTL_EN R_BIT(0)
#define R_LBR_CTL_OS R_BIT(1)
#define R_LBR_CTL_USR R_BIT(2)
#define R_LBR_CTL_COND R_BIT(16)
#define R_LBR_CTL_NEAR_REL_JMP R_BIT(17)
#define R_LBR_CTL_NEAR_IND_JMP R_BIT(18)
#define R_LBR_CTL_NEAR_REL_CALL R_BIT(19)
#define R_LBR_CTL_NEAR_IND_CALL R_BIT(20)
#define R_LBR_CTL_NEAR_RET R_BIT(21)
#define R_LBR_CTL_OTHER_BRANCH R_BIT(22)
#define R_IA32_LBR_DEPTH 0x14cfu
#define R_IA32_LBR_0_INFO 0x1200u
#define R_IA32_LBR_0_FROM_IP 0x1500u
#define R_IA32_LBR_0_TO_IP 0x1600u
#define R_AMD_LBR_SELECT 0xc000010eu
#define R_AMD_DBG_EXTN_CFG 0xc000010fu
#define R_DBG_EXTN_LBRV2EN R_BIT(6)
#define R_AMD_SAMP_BR_FROM 0xc0010300u
#define R_AMD_SAMP_BR_TO 0xc0010301u
#define R_AMD_LBR_TO_VALID R_BIT(63)
#define R_AMD_LBR_TO_RESERVED R_BIT(61)

#endif

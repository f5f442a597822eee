#include "cpu.h"

#include <cpuid.h>
#include <stdbool.h>
#include <stddef.h>

#define LEAF_SIGNATURE 1u
#define LEAF_EXTENDED_FEATURES 7u
#define LEAF_AMD_FEATURES 0x80000001u
#define LEAF_POWER 0x80000007u
#define X87_EXCEPTION_MASKS 0x3fu
#define SSE_EXCEPTION_MASKS 0x1f80u
#define SSE_AND_AVX_STATE 6u
#define FEATURES_ARE_KNOWN (1u << 31)

#define TEXT_OF_(number) #number
#define TEXT_OF(number) TEXT_OF_(number)
#define LOOP_OF(instruction)                                                                       \
	".p2align 6\n1:\n.rept " TEXT_OF(CPU_PASS_LENGTH) "\n" instruction "\n.endr\n"             \
							  "dec %[passes]\njnz 1b"

/* Each is a bit of EDX. */
static const struct {
	uint32_t leaf, bit, feature;
} feature_bits[] = {
	{ LEAF_SIGNATURE, 4, CPU_HAS_TSC },
	{ LEAF_SIGNATURE, 25, CPU_HAS_SSE },
	{ LEAF_SIGNATURE, 26, CPU_HAS_FENCES },
	{ LEAF_EXTENDED_FEATURES, 14, CPU_HAS_SERIALIZE },
	{ LEAF_EXTENDED_FEATURES, 15, CPU_IS_HYBRID },
	{ LEAF_AMD_FEATURES, 27, CPU_HAS_RDTSCP },
	{ LEAF_POWER, 8, CPU_HAS_STEADY_TSC },
};

/* Not __builtin_cpu_supports, whose constructor would run CPUID at every counted exec. */
static bool has_avx(void)
{
	unsigned eax, ebx, ecx, edx;

	if (!__get_cpuid(LEAF_SIGNATURE, &eax, &ebx, &ecx, &edx) || ~ecx & (bit_AVX | bit_OSXSAVE))
		return false;
	__asm__ volatile("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
	return !(~eax & SSE_AND_AVX_STATE);
}

uint32_t cpu_features(void)
{
	/* Remembered, since a hypervisor takes over a microsecond for each CPUID. */
	static uint32_t known;
	uint32_t features = __atomic_load_n(&known, __ATOMIC_RELAXED);

	if (features)
		return features;
	features = FEATURES_ARE_KNOWN | (has_avx() ? CPU_HAS_AVX : 0);
	for (size_t i = 0; i < sizeof(feature_bits) / sizeof(*feature_bits); i++) {
		unsigned eax, ebx, ecx, edx;

		if (__get_cpuid_count(feature_bits[i].leaf, 0, &eax, &ebx, &ecx, &edx) &&
		    edx >> feature_bits[i].bit & 1)
			features |= feature_bits[i].feature;
	}
	__atomic_store_n(&known, features, __ATOMIC_RELAXED);
	return features;
}

__attribute__((noinline)) void cpu_restore_floats(struct float_controls controls)
{
	__asm__ volatile("fninit\nfldcw %0" : : "m"(controls.x87));
	if (cpu_features() & CPU_HAS_SSE)
		__asm__ volatile("ldmxcsr %0" : : "m"(controls.sse));
}

__attribute__((noinline)) struct float_controls cpu_mask_floats(void)
{
	struct float_controls former = { 0, 0 };

	__asm__ volatile("cld\nfnstcw %0" : "=m"(former.x87));
	if (cpu_features() & CPU_HAS_SSE)
		__asm__ volatile("stmxcsr %0" : "=m"(former.sse));
	cpu_restore_floats((struct float_controls){ (uint16_t)(former.x87 | X87_EXCEPTION_MASKS),
						    former.sse | SSE_EXCEPTION_MASKS });
	return former;
}

void cpu_chain_adds(void *unused, uint32_t passes)
{
	uint32_t sum = 0;

	(void)unused;
	/* Of a register, since some cores fold the addition of a constant away. */
	__asm__ volatile(LOOP_OF("add %[step], %[sum]")
			 : [sum] "+&r"(sum), [passes] "+&r"(passes)
			 : [step] "r"(passes | 1)
			 : "cc");
}

void cpu_chain_multiplies(void *unused, uint32_t passes)
{
	uint32_t product = 3;

	(void)unused;
	__asm__ volatile(LOOP_OF("imul %[product], %[product]")
			 : [product] "+r"(product), [passes] "+r"(passes)
			 :
			 : "cc");
}

void cpu_run_wide(void *unused, uint32_t passes)
{
	(void)unused;
	__asm__ volatile(LOOP_OF("xor %%eax, %%eax") : [passes] "+r"(passes) : : "eax", "cc");
}

__attribute__((aligned(64), noinline)) void cpu_do_nothing(tare_bench_state *state)
{
	(void)state;
	__asm__ volatile("");
}

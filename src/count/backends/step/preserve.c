/* Calls of ordinary C from a marker, whose caller's vector registers are live. */
#include "step.h"

#include <cpuid.h>

/* x87, SSE, AVX and AVX-512, whose standard layout ends at 2688 bytes. */
#define PRESERVED_PARTS 0xe7u
#define STATE_BYTES 2752u
#define XSAVE_HEADER 512u
#define XSAVE_HEADER_BYTES 64u
#define DEFAULT_MXCSR 0x1f80u

static bool has_xsave(void)
{
	static uint32_t features; /* never 0 once it is known */

	if (!__atomic_load_n(&features, __ATOMIC_RELAXED)) {
		uint32_t eax, ebx, ecx, edx;

		__cpuid(1, eax, ebx, ecx, edx);
		__atomic_store_n(&features, ecx | 1, __ATOMIC_RELAXED);
	}
	return __atomic_load_n(&features, __ATOMIC_RELAXED) & bit_OSXSAVE;
}

/* The function runs with floating-point exceptions masked. */
void tracer_call_preserving(void (*function)(void *), void *argument)
{
	static const uint32_t default_mxcsr = DEFAULT_MXCSR;
	_Alignas(64) volatile uint8_t state[STATE_BYTES];
	bool uses_xsave = has_xsave();

	for (uint32_t i = 0; i < XSAVE_HEADER_BYTES; i++)
		state[XSAVE_HEADER + i] = 0;
	if (uses_xsave)
		__asm__ volatile("xsave %0" : "+m"(state) : "a"(PRESERVED_PARTS), "d"(0));
	else
		__asm__ volatile("fxsave %0" : "+m"(state));
	/* The x87 stack may be full, and Pascal runs with exceptions unmasked. */
	__asm__ volatile("fninit\nldmxcsr %0" : : "m"(default_mxcsr) : "memory");
	function(argument);
	if (uses_xsave)
		__asm__ volatile("xrstor %0"
				 :
				 : "m"(state), "a"(PRESERVED_PARTS), "d"(0)
				 : "memory");
	else
		__asm__ volatile("fxrstor %0" : : "m"(state) : "memory");
}

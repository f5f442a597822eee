/* The clock. Its step is 100 ns on Windows 10 and later. */
#include "os/clock.h"
#include "base/units.h"

#include <windows.h>

#define USUAL_HZ 10000000

/* Those that the calling convention lets the system change. */
#ifdef _WIN64
#define EACH_VOLATILE(instruction) ".irp n, 0, 1, 2, 3, 4, 5\n" instruction "\n.endr"
#else
#define EACH_VOLATILE(instruction) ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n" instruction "\n.endr"
#endif

/* There is only one way. */
void os_clock_start(void)
{
}

int64_t os_time_ns(void)
{
	static uint32_t known_hz; /* stays 0 if the rate does not fit */
	LARGE_INTEGER now, hz = { .QuadPart = __atomic_load_n(&known_hz, __ATOMIC_RELAXED) };
	uint8_t saved[8][16];

	__asm__ volatile(EACH_VOLATILE("movups %%xmm\\n, 16 * \\n(%0)") : : "r"(saved) : "memory");
	QueryPerformanceCounter(&now);
	if (!hz.QuadPart && QueryPerformanceFrequency(&hz) && !hz.HighPart)
		__atomic_store_n(&known_hz, hz.LowPart, __ATOMIC_RELAXED);
	__asm__ volatile(EACH_VOLATILE("movups 16 * \\n(%0), %%xmm\\n") : : "r"(saved) : "memory");
	if (hz.QuadPart == USUAL_HZ)
		return now.QuadPart * (NS_PER_SECOND / USUAL_HZ);
	return now.QuadPart / hz.QuadPart * NS_PER_SECOND +
	       now.QuadPart % hz.QuadPart * NS_PER_SECOND / hz.QuadPart;
}

/* This machine's time-stamp counter. */
#include "doctor.h"

#define LEAF_POWER 0x80000007u
#define POWER_EDX_INVARIANT_TSC (1u << 8)
#define RATE_WAIT_NS 10000000
#define PAIRING_TRIES 8

/* Reads both clocks at one moment, keeping the try that was interrupted least. */
static void read_clocks(int64_t *time_ns, uint64_t *ticks)
{
	uint64_t narrowest = 0;

	for (int i = 0; i < PAIRING_TRIES; i++) {
		uint64_t before = __builtin_ia32_rdtsc();
		int64_t now_ns = os_time_ns();
		uint64_t width = __builtin_ia32_rdtsc() - before;

		if (i && width >= narrowest)
			continue;
		narrowest = width;
		*time_ns = now_ns;
		*ticks = before + width / 2;
	}
}

json_t *doctor_describe_tsc(const struct model_cpu *host)
{
	int64_t start_ns = 0, end_ns = 0;
	uint64_t start_ticks = 0, end_ticks = 0;

	read_clocks(&start_ns, &start_ticks);
	doctor_sleep(RATE_WAIT_NS);
	read_clocks(&end_ns, &end_ticks);

	double hertz = (double)(end_ticks - start_ticks) * 1e9 / (double)(end_ns - start_ns);
	return json_pack("{s:b, s:I}", "invariant",
			 (model_cpu_leaf(host, LEAF_POWER, 0).edx & POWER_EDX_INVARIANT_TSC) != 0,
			 "hz", (json_int_t)hertz);
}

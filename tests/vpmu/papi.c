/* Prints PAPI's instructions and branches for a loop of 1000 passes, and then one of 6000. */
#include "loop.h"

#include <papi.h>
#include <stdio.h>
#include <stdlib.h>

static void check(int result)
{
	if (result < 0) {
		puts(PAPI_strerror(result));
		exit(1);
	}
}

static __attribute__((noinline)) void measure(int set, uint32_t passes, long long values[2])
{
	check(PAPI_start(set));
	RUN_LOOP(passes);
	check(PAPI_stop(set, values));
}

int main(void)
{
	long long values[2];
	int set = PAPI_NULL;

	check(PAPI_library_init(PAPI_VER_CURRENT));
	check(PAPI_create_eventset(&set));
	check(PAPI_add_event(set, PAPI_TOT_INS));
	check(PAPI_add_event(set, PAPI_BR_INS));
	/* The first run also binds symbols. */
	measure(set, 1, values);
	for (uint32_t passes = 1000; passes <= 6000; passes += 5000) {
		measure(set, passes, values);
		printf("%lld %lld\n", values[0], values[1]);
	}
	return 0;
}

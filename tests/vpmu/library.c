/* Prints libtare's counts of an empty region and of the loop. Usage: run_library OPTIONS */
#include "loop.h"

#include <inttypes.h>
#include <stdio.h>
#include <tare.h>

static void print_counts(tare *set)
{
	for (uint32_t event = 0; event < 2; event++) {
		uint32_t quality;
		int64_t value;

		tare_read(set, TARE_LAST, event, &value, &quality);
		printf(" %" PRId64 " %s", value, tare_quality_name(quality));
	}
}

int main(int argc, char **argv)
{
	tare *set;

	if (tare_open(&set, "branches,instructions", argc > 1 ? argv[1] : NULL)) {
		puts(tare_last_error());
		return 1;
	}
	printf("%s", tare_backend(set));
	tare_begin(set);
	tare_end();
	print_counts(set);
	tare_begin(set);
	RUN_LOOP(1000);
	tare_end();
	print_counts(set);
	putchar('\n');
	tare_close(set);
	return 0;
}

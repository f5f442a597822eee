/* regions PATTERN EVENTS: runs a pattern in a region, twice, and prints each event each time. */
#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>

#include <tare.h>

int main(int argc, char **argv)
{
	tare *set = NULL;

	if (argc != 3)
		return 2;
	void (*pattern)(void) = (void (*)(void))dlsym(RTLD_DEFAULT, argv[1]);
	if (!pattern || tare_open(&set, argv[2], "backend=soft")) {
		fprintf(stderr, "%s\n", pattern ? tare_last_error() : "no such pattern");
		return 1;
	}
	for (int run = 0; run < 2; run++) {
		tare_begin(set);
		pattern();
		tare_end();
		for (uint32_t event = 0; event < tare_event_count(set); event++) {
			int64_t value = TARE_NO_VALUE;
			uint32_t quality = TARE_INVALID;

			tare_read(set, TARE_LAST, event, &value, &quality);
			printf("%s %" PRId64 " %s\n", tare_event_name(set, event), value,
			       tare_quality_name(quality));
		}
	}
	tare_close(set);
	return 0;
}

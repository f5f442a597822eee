/* An allocator with a region in it, which tare's own calls reach too. It prints the report. */
#include <tare.h>

#include <stdio.h>
#include <stdlib.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
void *__libc_calloc(size_t count, size_t bytes);

static volatile unsigned delay;

__attribute__((visibility("default"))) void *calloc(size_t count, size_t bytes)
{
	TARE_REGION("calloc");
	for (unsigned i = 0; i < delay; i++)
		continue;
	return __libc_calloc(count, bytes);
}

int main(void)
{
	static char report[8192];
	tare *set, *region;

	/* tare allocates under its lock in tare_region and tare_report. */
	if (tare_open(&set, "time", NULL) || tare_region(&region, set, "first"))
		return 1;
	for (int i = 0; i < 3; i++) {
		void *volatile memory = calloc(1, 16);

		free(memory);
	}
	/* A call of a new length needs that lock too, to add to the histogram. */
	delay = 100000;
	if (tare_report(NULL, "json", report, sizeof(report), NULL))
		return 1;
	return fputs(report, stdout) < 0;
}

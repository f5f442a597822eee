/* Benchmarks with a size sweep, unmeasured set-up and rates. Try it with --help. */
#include <stdlib.h>
#include <string.h>
#include <tare.h>

static int order(const void *left, const void *right)
{
	int a = *(const int *)left, b = *(const int *)right;

	return (a > b) - (a < b);
}

TARE_BENCH(sort)
{
	qsort(state->data, (size_t)state->n, sizeof(int), order);
}

TARE_BENCH_SIZES(sort, 16, 4096, 16);

TARE_BENCH_START(sort)
{
	state->items = (uint64_t)state->n;
	state->data = calloc((size_t)state->n, sizeof(int));
	if (!state->data)
		state->error = "out of memory";
}

/* Without this, every call but the first would sort what is sorted already. */
TARE_BENCH_SETUP(sort)
{
	int *numbers = state->data;

	for (uint32_t i = 0; i < state->n; i++)
		numbers[i] = (int)(i * 2654435761u >> 8);
}

TARE_BENCH_FINISH(sort)
{
	free(state->data);
}

TARE_BENCH(clear_page)
{
	char page[4096];

	memset(page, 0, sizeof(page));
	TARE_ESCAPE(page);
	state->bytes = sizeof(page);
}

/* Nothing uses the page here, so the compiler drops the work, and tare says so. */
TARE_BENCH(clear_unused_page)
{
	char page[4096];

	memset(page, 0, sizeof(page));
}

TARE_BENCH_MAIN();

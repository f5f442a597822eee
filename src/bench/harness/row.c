#include "row.h"

#include "base/words.h"

#include <stdio.h>

void row_remark(struct row *row, uint32_t flags, const char *format, ...)
{
	size_t length = strlen(row->note);
	va_list arguments;

	row->flags |= flags;
	if (length && length + 1 < sizeof(row->note))
		row->note[length++] = ' ';
	va_start(arguments, format);
	vsnprintf(row->note + length, sizeof(row->note) - length, format, arguments);
	va_end(arguments);
}

void row_fail(struct row *row, const char *reason)
{
	row->flags = TARE_BENCH_FAILED;
	row->time.count = 0;
	snprintf(row->note, sizeof(row->note), "%s", reason);
	for (uint32_t i = 0; i < row->event_count; i++)
		row_event_invalidate(&row->events[i], "the benchmark failed");
}

void row_event_invalidate(struct benchmark_event *event, const char *reason)
{
	event->value = NO_NUMBER;
	event->quality = TARE_INVALID;
	snprintf(event->reason, sizeof(event->reason), "%.*s", (int)REASON_BYTES - 1, reason);
}

const struct benchmark_event *row_find_event(const struct row *row, const char *name)
{
	for (uint32_t i = 0; i < row->event_count; i++)
		if (words_equal(row->events[i].name, name))
			return &row->events[i];
	return NULL;
}

uint32_t row_set_aside(const struct row *row)
{
	uint32_t sum = 0;

	for (uint32_t cause = 0; cause < DISTURBANCES; cause++)
		sum += row->set_aside[cause];
	return sum;
}

bool row_is_hidden(const struct row *row)
{
	return row->time.median < row->resolution_ns;
}

double row_ipc(const struct row *row)
{
	const struct benchmark_event *cycles = &row->events[ROW_CYCLES];

	/* Estimated cycles include the kernel's, and its instructions are not counted. */
	if (row_is_hidden(row) || !(cycles->value > 0) || row->flags & TARE_BENCH_EMPTY ||
	    (row->is_outside_thread && cycles->quality == TARE_ESTIMATED))
		return NO_NUMBER;
	return row->events[ROW_INSTRUCTIONS].value / cycles->value;
}

double row_per_second(const struct row *row, uint64_t per_call)
{
	if (!per_call || !row->time.count || row->time.median <= 0 || row->flags & TARE_BENCH_EMPTY)
		return NO_NUMBER;
	return (double)per_call * 1e9 / row->time.median;
}

double row_stolen_ns(const struct row *row)
{
	return row->is_outside_thread ? 0 : row->time.median - row->cpu.median;
}

double row_noise(const struct row *row)
{
	const tare_statistics *time = &row->time;
	double reach_ns = larger_of(time->high - time->median, time->median - time->low);

	return (reach_ns + row_stolen_ns(row) + larger_of(row->unfiltered_ns - time->median, 0)) /
	       larger_of(time->median, row->resolution_ns);
}

const char *row_status(const struct row *row)
{
	if (row->flags & TARE_BENCH_FAILED)
		return "failed";
	if (row->flags & TARE_BENCH_EMPTY)
		return "optimised away";
	if (row->flags & TARE_BENCH_UNSTABLE)
		return "unstable";
	return row->flags & TARE_BENCH_PARTIAL ? "interrupted" : "ok";
}

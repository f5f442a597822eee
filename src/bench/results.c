/* The public functions that read a harness's results. */
#include "bench/report/report.h"

#include "os/file.h"

#define check_out(out) check_size(out, (out) ? (out)->size : 0, sizeof(*(out)))

static int check_size(const void *out, uint32_t size, size_t needed)
{
	if (!out || size < needed)
		return fail(TARE_EINVAL,
			    "the struct to fill is null or has no size; set it to its sizeof");
	return 0;
}

static int check_harness(const tare_bench *bench)
{
	return bench ? 0 : bench_check_idle(bench);
}

static int find_row(const tare_bench *bench, uint32_t index, const struct row **row)
{
	if (!bench || index >= bench->count)
		return fail(TARE_EINVAL, "there is no benchmark %u; count them from 0", index);
	*row = &bench->benchmarks[index]->row;
	return 0;
}

static int check_measured(const struct row *row)
{
	if (row->flags & TARE_BENCH_FAILED)
		return fail(TARE_EINVALID, "'%s' failed: %s", row->name, row->note);
	if (!row->time.count)
		return fail(TARE_EINVALID, "'%s' has not run; call tare_bench_run", row->name);
	return 0;
}

uint32_t tare_bench_count(tare_bench *bench)
{
	return bench ? bench->count : 0;
}

static __attribute__((noinline)) void fill_result(tare_bench_result *result, const struct row *row)
{
	bool is_measured = row->time.count;

	*result = (tare_bench_result){
		.size = result->size,
		.flags = row->flags,
		.samples = row->time.count,
		.set_aside = row_set_aside(row),
		.cycles_quality = row->events[ROW_CYCLES].quality,
		.instructions_quality = row->events[ROW_INSTRUCTIONS].quality,
		.calls = row->calls,
		.n = row->n,
		.time_ns = is_measured ? row->time.median : NO_NUMBER,
		.cpu_ns = is_measured ? row->cpu.median : NO_NUMBER,
		.cycles = row->events[ROW_CYCLES].value,
		.instructions = row->events[ROW_INSTRUCTIONS].value,
		.bytes_per_second = row_per_second(row, row->bytes),
		.items_per_second = row_per_second(row, row->items),
		.name = row->name,
		.method = method_names[row->method],
		.note = row->note,
	};
}

BENCH_ENTRY int32_t tare_bench_read(tare_bench *bench, uint32_t index, tare_bench_result *result)
{
	const struct row *row;
	int error;

	if ((error = check_out(result)) || (error = find_row(bench, index, &row)))
		return error;

	struct float_controls controls = cpu_mask_floats();
	fill_result(result, row);
	cpu_restore_floats(controls);
	return check_measured(row);
}

/* A caller's struct may be of a later release, and so longer. It keeps its size. */
static void copy_out(void *out, const void *from, size_t bytes)
{
	memcpy((uint32_t *)out + 1, (const uint32_t *)from + 1, bytes - sizeof(uint32_t));
}

BENCH_ENTRY int32_t tare_bench_read_time(tare_bench *bench, uint32_t index, tare_statistics *ns)
{
	const struct row *row;
	int error;

	if ((error = check_out(ns)) || (error = find_row(bench, index, &row)) ||
	    (error = check_measured(row)))
		return error;
	copy_out(ns, &row->time, sizeof(*ns));
	return 0;
}

BENCH_ENTRY int32_t tare_bench_read_event(tare_bench *bench, uint32_t index, const char *event,
					  double *per_call, uint32_t *quality)
{
	const struct row *row;
	int error = find_row(bench, index, &row);

	if (error)
		return error;
	if (!event || !per_call)
		return fail(TARE_EINVAL,
			    "'event' or 'per_call' is null; pass a name and an address");

	const struct benchmark_event *found = row_find_event(row, event);
	if (!found)
		return fail(TARE_EUNKNOWN,
			    "'%s' is not among the events; name it in tare_bench_open", event);
	*per_call = found->value;
	if (quality)
		*quality = found->quality;
	if (found->quality != TARE_INVALID)
		return 0;
	error = check_measured(row);
	return error ? error
		     : fail(TARE_EINVALID, "'%s' was not counted: %s", event, found->reason);
}

BENCH_ENTRY int32_t tare_bench_read_method(tare_bench *bench, uint32_t index,
					   tare_bench_method *method)
{
	int error;

	if ((error = check_harness(bench)) || (error = check_out(method)))
		return error;
	if (index >= METHODS)
		return fail(TARE_EINVAL, "there are %d methods; count them from 0", METHODS);
	copy_out(method, &bench->clocks.methods[index], sizeof(*method));
	return 0;
}

static int write_report(struct text *text, const tare_bench *bench, const char *format_name)
{
	enum format format;
	int error;

	if ((error = check_harness(bench)) ||
	    (error = format_find(&format, format_name, EVERY_FORMAT, "the format")))
		return error;

	struct float_controls controls = cpu_mask_floats();
	bench_report(text, bench, format);
	cpu_restore_floats(controls);
	return text->has_failed ? fail_out_of_memory() : 0;
}

BENCH_ENTRY int32_t tare_bench_report(tare_bench *bench, const char *format, char *buffer,
				      uint64_t size, uint64_t *needed)
{
	struct text text = { 0 };

	return text_hand_over(&text, write_report(&text, bench, format), buffer, size, needed);
}

BENCH_ENTRY int32_t tare_bench_report_file(tare_bench *bench, const char *format, const char *path)
{
	struct text text = { 0 };
	int error = path ? write_report(&text, bench, format)
			 : fail(TARE_EINVAL, "the path is null; name a file");

	if (!error)
		error = os_replace_file(path, text.data, text.length);
	text_free(&text);
	return error;
}

BENCH_ENTRY int32_t tare_bench_convert(tare_bench *bench, double value, uint32_t from, uint32_t to,
				       double *converted)
{
	if (!bench || !converted)
		return fail(TARE_EINVAL, "the harness or 'converted' is null; pass both");

	struct float_controls controls = cpu_mask_floats();
	int error = clocks_convert(&bench->clocks, value, from, to, converted);
	cpu_restore_floats(controls);
	return error;
}

static __attribute__((noinline)) int describe_copy(double *copy, uint32_t count,
						   tare_statistics *statistics)
{
	tare_statistics found;

	for (uint32_t i = 0; i < count; i++)
		if (!is_number(copy[i]))
			return fail(TARE_EINVAL, "value %u is not finite; leave it out", i);
	statistics_describe(copy, count, &found);
	copy_out(statistics, &found, sizeof(found));
	return 0;
}

BENCH_ENTRY int32_t tare_describe(const double *values, uint32_t count, tare_statistics *statistics)
{
	int error = check_out(statistics);

	if (error)
		return error;
	if (!values || !count)
		return fail(TARE_EINVAL, "there are no values; give at least one");

	double *copy = calloc(count, sizeof(*copy));
	if (!copy)
		return fail_out_of_memory();

	struct float_controls controls = cpu_mask_floats();
	error = describe_copy(memcpy(copy, values, count * sizeof(*copy)), count, statistics);
	cpu_restore_floats(controls);
	free(copy);
	return error;
}

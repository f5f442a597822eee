/* A harness and its list of benchmarks. */
#include "harness.h"

#include "os/clock.h"

#include <inttypes.h>

#define FIRST_CASE_BYTES (offsetof(tare_bench_case, finish) + sizeof(tare_bench_function))

static int check_method(tare_bench *bench)
{
	struct settings *settings = &bench->settings;

	if (settings->method == METHODS)
		settings->method = bench->clocks.best;
	if (!bench->clocks.methods[settings->method].is_available)
		return fail(TARE_ENOTSUP, "this machine lacks the method '%s'; use auto, or all",
			    method_names[settings->method]);
	/* It would hold a counter that the counting passes may need. */
	if (settings->method != METHOD_CYCLES && !settings->uses_all_methods)
		clocks_close(&bench->clocks);
	return 0;
}

static int prepare(tare_bench *bench, const char *events, const char *options)
{
	char earlier_error[ERROR_BYTES];

	os_clock_start();

	int error = settings_read(&bench->settings, options);
	if (error)
		return error;
	/* Finding out what the machine can do meets errors that are none of the caller's. */
	snprintf(earlier_error, sizeof(earlier_error), "%s", tare_last_error());
	clocks_open(&bench->clocks);
	if ((error = check_method(bench)) || (error = counts_plan(bench, events)))
		return error;
	bench->blank.method = bench->settings.method;
	bench->blank.estimated_s = bench->blank.elapsed_s = NO_NUMBER;
	error_set("%s", earlier_error);
	return 0;
}

BENCH_ENTRY int32_t tare_bench_open(tare_bench **out, const char *events, const char *options)
{
	if (!out)
		return fail(TARE_EINVAL,
			    "tare_bench_open was given a null 'out'; pass a handle's address");
	*out = calloc(1, sizeof(**out));
	if (!*out)
		return fail_out_of_memory();

	struct float_controls controls = cpu_mask_floats();
	int error = prepare(*out, events, options);
	cpu_restore_floats(controls);
	if (error) {
		tare_bench_close(*out);
		*out = NULL;
	}
	return error;
}

static void drop_from(tare_bench *bench, uint32_t index)
{
	while (bench->count > index)
		free(bench->benchmarks[--bench->count]);
}

BENCH_ENTRY void tare_bench_close(tare_bench *bench)
{
	if (!bench)
		return;
	drop_from(bench, 0);
	clocks_close(&bench->clocks);
	free(bench->benchmarks);
	free(bench);
}

int bench_check_idle(const tare_bench *bench)
{
	if (!bench)
		return fail(TARE_EINVAL, "the harness is null; check tare_bench_open's result");
	if (bench->is_running)
		return fail(TARE_EINVAL, "the harness is running; wait until it has ended");
	return 0;
}

int bench_add_row(tare_bench *bench, const struct row *row)
{
	if (bench->count == TARE_MAX_BENCHMARKS)
		return fail(TARE_ETOOMANY, "a harness holds at most %u benchmarks; use two",
			    TARE_MAX_BENCHMARKS);
	if (!array_reserve(&bench->benchmarks, &bench->capacity, bench->count + 1,
			   sizeof(struct benchmark *)))
		return fail_out_of_memory();

	struct benchmark *benchmark = calloc(1, sizeof(*benchmark));
	if (!benchmark)
		return fail_out_of_memory();
	benchmark->row = *row;
	benchmark->is_done = true;
	bench->benchmarks[bench->count++] = benchmark;
	return 0;
}

static int add_one(tare_bench *bench, const struct subject *subject, int64_t n,
		   uint32_t first_index)
{
	char size[24] = "";
	int error = bench_add_row(bench, &bench->blank);

	if (error)
		return error;

	struct benchmark *benchmark = bench->benchmarks[bench->count - 1];
	struct row *row = &benchmark->row;
	bool names_method = bench->settings.uses_all_methods && !subject->source.run;
	if (subject->code.factor)
		snprintf(size, sizeof(size), "/%" PRId64, n);
	snprintf(row->name, sizeof(row->name), "%s%s%s%s", subject->code.name, size,
		 names_method ? "/method:" : "", names_method ? method_names[subject->method] : "");
	row->n = n;
	row->method = subject->method;
	row->family = bench->family_count;
	row->instance = bench->count - 1 - first_index;
	benchmark->is_done = false;
	benchmark->subject = *subject;
	benchmark->subject.code.name = row->name;
	return 0;
}

static int add_methods(tare_bench *bench, struct subject *subject, int64_t n, uint32_t first_index)
{
	int error = 0;

	subject->method = subject->source.run ? METHOD_OS : bench->settings.method;
	if (!bench->settings.uses_all_methods || subject->source.run)
		return add_one(bench, subject, n, first_index);
	for (subject->method = 0; subject->method < METHODS && !error; subject->method++)
		if (bench->clocks.methods[subject->method].is_available)
			error = add_one(bench, subject, n, first_index);
	return error;
}

static int check_case(const tare_bench_case *added, bool needs_body)
{
	if (!added || added->size < FIRST_CASE_BYTES)
		return fail(TARE_EINVAL, "the case is null or has no size; set it to its sizeof");
	if (!added->name || !*added->name || strlen(added->name) > TARE_MAX_NAME_BYTES)
		return fail(TARE_EINVAL,
			    "a benchmark's name is missing or too long; give 1 to %u bytes",
			    TARE_MAX_NAME_BYTES);
	if (needs_body && !added->body)
		return fail(TARE_EINVAL, "'%s' has no body; give it a function", added->name);
	if (added->factor && (added->first < 0 || added->last < added->first))
		return fail(TARE_EINVAL,
			    "the sizes of '%s' must rise from 0 or more; fix first and last",
			    added->name);
	return 0;
}

/* A factor of 1 takes every whole number. The last size is always taken. */
static int64_t next_size(const tare_bench_case *added, int64_t n)
{
	if (!n || added->factor == 1)
		return n + 1;
	return n > added->last / added->factor ? added->last : n * added->factor;
}

int bench_add(tare_bench *bench, const tare_bench_case *added, const struct source *source)
{
	int error;

	if ((error = bench_check_idle(bench)) || (error = check_case(added, !source)))
		return error;

	struct subject subject = { .code = *added, .clocks = &bench->clocks };
	uint32_t first_index = bench->count;
	if (source)
		subject.source = *source;
	for (int64_t n = added->first;; n = next_size(added, n)) {
		error = add_methods(bench, &subject, n, first_index);
		if (error || !added->factor || n == added->last)
			break;
	}
	if (error)
		drop_from(bench, first_index);
	bench->family_count += !error;
	return error;
}

BENCH_ENTRY int32_t tare_bench_add(tare_bench *bench, const tare_bench_case *added)
{
	return bench_add(bench, added, NULL);
}

BENCH_ENTRY int32_t tare_bench_add_function(tare_bench *bench, const char *name, void (*body)(void))
{
	const tare_bench_case added = { .size = sizeof(added),
					.name = name,
					.body = (tare_bench_function)body };

	return bench_add(bench, &added, NULL);
}

BENCH_ENTRY int32_t tare_bench_on_progress(tare_bench *bench, tare_bench_callback callback,
					   void *context)
{
	int error = bench_check_idle(bench);

	if (error)
		return error;
	bench->on_progress = callback;
	bench->context = context;
	return 0;
}

#include "clocks.h"

#include "base/error.h"
#include "os/clock.h"
#include "results/statistics/statistics.h"

#define RATE_SPAN_NS 1500000
#define PAIRING_TRIES 8
#define SURVEY_READINGS 101u
#define MIN_SAMPLE_NS 10e3
#define MAX_SAMPLE_NS 1e6
#define SAMPLE_PER_JITTER 500
/* A stable method's jitter is within half its overhead, or within this: a few steps of a TSC. */
#define ALWAYS_STABLE_NS 25
#define MIN_MULTIPLY_CYCLES 3u

const char *const method_names[METHODS] = {
	"cpuid", "lfence", "mfence", "rdtscp", "serialize", "os", "cycles",
};

static const uint32_t method_needs[METHODS] = {
	[METHOD_CPUID] = CPU_HAS_TSC,
	[METHOD_LFENCE] = CPU_HAS_TSC | CPU_HAS_FENCES,
	[METHOD_MFENCE] = CPU_HAS_TSC | CPU_HAS_FENCES,
	[METHOD_RDTSCP] = CPU_HAS_RDTSCP | CPU_HAS_FENCES,
	[METHOD_SERIALIZE] = CPU_HAS_TSC | CPU_HAS_SERIALIZE | CPU_HAS_FENCES,
};

/* An asm statement's text cannot be in parentheses. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define TSC_READER(name, instructions)                                                             \
	static int64_t name(void)                                                                  \
	{                                                                                          \
		uint32_t low, high;                                                                \
                                                                                                   \
		__asm__ volatile(instructions                                                      \
				 : "=a"(low), "=d"(high)                                           \
				 :                                                                 \
				 : "ebx", "ecx", "cc", "memory");                                  \
		return (int64_t)((uint64_t)high << 32 | low);                                      \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

/* The last lfence keeps the timed code from starting before the counter is read. */
TSC_READER(read_after_cpuid, "xor %%eax, %%eax\ncpuid\nrdtsc")
TSC_READER(read_after_lfence, "lfence\nrdtsc\nlfence")
TSC_READER(read_after_mfence, "mfence\nlfence\nrdtsc\nlfence")
TSC_READER(read_by_rdtscp, "rdtscp\nlfence")
TSC_READER(read_after_serialize, ".byte 0x0f, 0x01, 0xe8\nrdtsc\nlfence")
TSC_READER(read_unordered, "rdtsc")

static int64_t (*const readers[METHODS])(void) = {
	read_after_cpuid, read_after_lfence,	read_after_mfence,
	read_by_rdtscp,	  read_after_serialize, os_time_ns,
};

static double count_cycles(tare *counter, loop_function loop, void *context, uint32_t passes)
{
	int64_t cycles;

	tare_begin(counter);
	loop(context, passes);
	tare_end();
	cpu_mask_floats();
	return tare_read(counter, TARE_LAST, 0, &cycles, NULL) ? NO_NUMBER : (double)cycles;
}

double clocks_time_ns(const struct clocks *clocks, enum method method, loop_function loop,
		      void *context, uint32_t passes)
{
	if (method == METHOD_CYCLES)
		return count_cycles(clocks->cycle_counter, loop, context, passes) * 1e9 /
		       clocks->core_hz;

	int64_t (*read)(void) = readers[method];
	int64_t start = read();
	loop(context, passes);
	int64_t ticks = read() - start;

	/* The timed code may have unmasked exceptions, or left the x87 stack full. */
	cpu_mask_floats();
	return method == METHOD_OS ? (double)ticks : (double)ticks * 1e9 / clocks->tsc_hz;
}

/* Reads both clocks at one moment, keeping the try that was interrupted least. */
static void read_both(int64_t *time_ns, int64_t *ticks)
{
	int64_t narrowest = INT64_MAX;

	for (int i = 0; i < PAIRING_TRIES; i++) {
		int64_t before = read_unordered();
		int64_t now_ns = os_time_ns();
		int64_t width = read_unordered() - before;

		if (width >= narrowest)
			continue;
		narrowest = width;
		*time_ns = now_ns;
		*ticks = before + width / 2;
	}
}

static double measure_tsc_hz(void)
{
	int64_t start_ns = 0, end_ns = 0, start_ticks = 0, end_ticks = 0;

	read_both(&start_ns, &start_ticks);
	do
		read_both(&end_ns, &end_ticks);
	while (end_ns - start_ns < RATE_SPAN_NS);
	return (double)(end_ticks - start_ticks) * 1e9 / (double)(end_ns - start_ns);
}

static void run_nothing(void *context, uint32_t passes)
{
	(void)context;
	(void)passes;
}

/* A clock that is too coarse to see its own overhead would otherwise seem perfect. */
static double measure_step_ns(const struct clocks *clocks, enum method method)
{
	double time_ns = 0;

	for (uint32_t passes = 1; passes < 1u << 20 && !(time_ns > 0); passes *= 2)
		time_ns = clocks_time_ns(clocks, method, cpu_chain_adds, NULL, passes);
	return time_ns;
}

static void survey(struct clocks *clocks, enum method method)
{
	tare_bench_method *found = &clocks->methods[method];
	double readings[SURVEY_READINGS];

	for (uint32_t i = 0; i < SURVEY_READINGS; i++) {
		readings[i] = clocks_time_ns(clocks, method, run_nothing, NULL, 1);
		if (!is_number(readings[i]))
			return;
	}
	found->is_available = true;
	found->overhead_ns = statistics_median(readings, SURVEY_READINGS);
	found->jitter_ns = statistics_quantile(readings, SURVEY_READINGS, 0.9) -
			   statistics_quantile(readings, SURVEY_READINGS, 0.1);
	if (method != METHOD_CYCLES && readings[0] <= 0)
		found->jitter_ns = larger_of(found->jitter_ns, measure_step_ns(clocks, method));
	found->is_stable =
		found->jitter_ns <= larger_of(found->overhead_ns / 2, ALWAYS_STABLE_NS) &&
		(method >= METHOD_OS || cpu_features() & CPU_HAS_STEADY_TSC);
}

/* The cycle counter is no candidate, since it stands still while the thread waits. */
static void choose_best(struct clocks *clocks)
{
	double least_ns = __builtin_inf();

	clocks->best = METHOD_OS;
	for (enum method method = 0; method <= METHOD_OS; method++) {
		const tare_bench_method *found = &clocks->methods[method];

		if (found->is_stable && found->overhead_ns + found->jitter_ns < least_ns) {
			least_ns = found->overhead_ns + found->jitter_ns;
			clocks->best = method;
		}
	}
	clocks->methods[clocks->best].is_best = true;
}

static double measure_core_hz(const struct clocks *clocks)
{
	double cycle_ns[15];

	for (size_t i = 0; i < ARRAY_COUNT(cycle_ns); i++)
		cycle_ns[i] = pace_cycle_ns(clocks_read_pace(clocks, clocks->best));
	return 1e9 / statistics_median(cycle_ns, ARRAY_COUNT(cycle_ns));
}

void clocks_open(struct clocks *clocks)
{
	uint32_t features = cpu_features();

	clocks->tsc_hz = features & CPU_HAS_TSC ? measure_tsc_hz() : NO_NUMBER;
	for (enum method method = 0; method < METHODS; method++) {
		clocks->methods[method] = (tare_bench_method){ .size = sizeof(tare_bench_method),
							       .overhead_ns = NO_NUMBER,
							       .jitter_ns = NO_NUMBER,
							       .name = method_names[method] };
		if (method != METHOD_CYCLES && !(method_needs[method] & ~features))
			survey(clocks, method);
	}
	choose_best(clocks);
	clocks->core_hz = measure_core_hz(clocks);
	if (!tare_open(&clocks->cycle_counter, "cycles", "backend=auto"))
		survey(clocks, METHOD_CYCLES);
}

void clocks_close(struct clocks *clocks)
{
	tare_close(clocks->cycle_counter);
	clocks->cycle_counter = NULL;
}

double clocks_sample_ns(const struct clocks *clocks, enum method method)
{
	return clamp(clocks->methods[method].jitter_ns * SAMPLE_PER_JITTER, MIN_SAMPLE_NS,
		     MAX_SAMPLE_NS);
}

static double time_instruction(const struct clocks *clocks, enum method method, loop_function loop,
			       uint32_t passes)
{
	double time_ns = clocks_time_ns(clocks, method, loop, NULL, passes) -
			 clocks->methods[method].overhead_ns;

	return larger_of(time_ns, 1) / (passes * CPU_PASS_LENGTH);
}

struct pace clocks_read_pace(const struct clocks *clocks, enum method method)
{
	/* At 3 GHz, each chain then takes two fifths of a sample. */
	uint32_t passes = (uint32_t)(clocks_sample_ns(clocks, method) * 1.2 / CPU_PASS_LENGTH);
	struct pace pace;

	pace.wide_ns = time_instruction(clocks, method, cpu_run_wide, passes);
	pace.add_ns = time_instruction(clocks, method, cpu_chain_adds, passes);
	pace.multiply_ns = time_instruction(clocks, method, cpu_chain_multiplies,
					    passes / MIN_MULTIPLY_CYCLES);
	return pace;
}

/*
 * A busy sibling thread delays a chain of adds, and one of multiplies far less. A multiply takes a
 * whole number of cycles, which the adds tell, and on no x86 under 3. Nothing makes either too
 * fast.
 */
double pace_cycle_ns(struct pace pace)
{
	double latency =
		(uint32_t)clamp(pace.multiply_ns / pace.add_ns + 0.5, MIN_MULTIPLY_CYCLES, 100);

	return smaller_of(pace.add_ns, pace.multiply_ns / latency);
}

int clocks_convert(const struct clocks *clocks, double value, uint32_t from, uint32_t to,
		   double *converted)
{
	const double per_second[] = { 1e9, 1e6, 1e3, 1, clocks->tsc_hz, clocks->core_hz };

	if (from > TARE_UNIT_HZ || to > TARE_UNIT_HZ)
		return fail(TARE_EINVAL, "%u is no unit; give a TARE_UNIT_* constant",
			    from > to ? from : to);

	double seconds = from == TARE_UNIT_HZ ? 1 / value : value / per_second[from];
	double result = to == TARE_UNIT_HZ ? 1 / seconds : seconds * per_second[to];
	if (!is_number(result))
		return fail(TARE_EINVAL,
			    "%g has no finite value in that unit; a rate and its period cannot be "
			    "0, and ticks need a time-stamp counter",
			    value);
	*converted = result;
	return 0;
}

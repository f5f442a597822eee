#include "subject.h"

#include "os/clock.h"
#include "os/process.h"

#define MAX_PASSES (1u << 24)
#define MAX_GROWTH 16
/* With set-up, a sample may take this many times as long as what it measures should. */
#define MAX_SET_UP_STRETCH 10
/* Shorter than this, the clocks' own cost would pass for time off the CPU. */
#define MIN_STEAL_SPAN_NS 1000000
#define SNIPPET_RESOLUTION_CYCLES 0.02
#define OPCODE_RET 0xc3

struct caller {
	tare_bench_function function;
	tare_bench_state *state;
	const char *changed_register;
};

/*
 * The machine code of a loop_function that calls one function with its context. The assembly has a
 * pattern for each calling convention.
 */
extern const uint8_t loop_pattern[], loop_pattern_return[], loop_pattern_end[];

/* `target` must be within a direct call's reach of `code`. */
static void write_loop(uint8_t *code, uintptr_t target)
{
	uint8_t *after_call = code + ((uintptr_t)loop_pattern_return - (uintptr_t)loop_pattern);
	uint32_t distance = (uint32_t)(target - (uintptr_t)after_call);

	memcpy(code, loop_pattern, (uintptr_t)loop_pattern_end - (uintptr_t)loop_pattern);
	memcpy(after_call - sizeof(distance), &distance, sizeof(distance));
}

/*
 * Writes the loops, with direct calls. An indirect call will not do: Zen predicts one target of a
 * call site 3 cycles sooner than the others, and which one changes. Gives NULL if the system has no
 * executable memory to give.
 */
static struct loop_pages *make_loops(tare_bench_function function)
{
	struct loop_pages *pages = loop_pages_map_near((uintptr_t)function);

	if (!pages)
		return NULL;
	pages->nothing = OPCODE_RET;
	write_loop(pages->body, (uintptr_t)function);
	write_loop(pages->baseline, (uintptr_t)&pages->nothing);
	if (loop_pages_seal(pages))
		return pages;
	loop_pages_unmap(pages);
	return NULL;
}

/* For where make_loops fails. */
static __attribute__((noinline, aligned(64))) void call_repeatedly(void *context, uint32_t passes)
{
	const struct caller *caller = context;
	tare_bench_function function = caller->function;
	tare_bench_state *state = caller->state;

	do
		function(state);
	while (--passes);
}

static void call_checked(void *context, uint32_t passes)
{
	struct caller *caller = context;

	(void)passes;
	caller->changed_register = system_call_checked(caller->function, caller->state);
}

/* Fails if the code has set an error, or if this is a process that it forked. */
static int check_state(const struct subject *subject)
{
	if (os_process_id() != subject->process_id)
		return fail(TARE_EINVAL,
			    "the body forked and the child returned; end it with _exit");
	return subject->state.error ? fail(TARE_EFAILED, "%s", subject->state.error) : 0;
}

static int call_unmeasured(struct subject *subject, tare_bench_function function)
{
	struct caller caller = { function, &subject->state, NULL };

	if (!function)
		return 0;
	call_checked(&caller, 1);
	cpu_mask_floats();
	if (caller.changed_register)
		return fail(
			TARE_EFAILED,
			"a set-up function changes %s, which the calling convention has it keep; "
			"save and restore it",
			caller.changed_register);
	return subject->state.error ? check_state(subject) : 0;
}

void subject_set_body(struct subject *subject, tare_bench_function body)
{
	if (subject->loops)
		loop_pages_unmap(subject->loops);
	subject->code.body = body;
	subject->loops = body ? make_loops(body) : NULL;
}

int subject_start(struct subject *subject, int64_t n)
{
	subject->process_id = os_process_id();
	subject->state = (tare_bench_state){ .size = sizeof(tare_bench_state),
					     .n = n,
					     .bytes = subject->code.bytes,
					     .items = subject->code.items,
					     .data = subject->code.data };

	int error = call_unmeasured(subject, subject->code.start);
	if (!error)
		subject_set_body(subject, subject->code.body);
	return error;
}

int subject_finish(struct subject *subject)
{
	if (subject->loops)
		loop_pages_unmap(subject->loops);
	subject->loops = NULL;
	subject->state.error = NULL;
	return call_unmeasured(subject, subject->code.finish);
}

/* The body or the baseline, ready to run. */
struct side {
	loop_function loop;
	void *context;
	tare_bench_function setup;
	struct caller caller;
};

static void choose_side(struct side *side, struct subject *subject, bool is_body)
{
	const struct source *source = &subject->source;

	side->caller = (struct caller){ is_body ? subject->code.body : cpu_do_nothing,
					&subject->state, NULL };
	side->setup = is_body ? subject->code.setup : NULL;
	if (source->loop) {
		side->loop = is_body ? source->loop : source->baseline;
		side->context = source->context;
	} else if (subject->is_tried && subject->loops) {
		side->loop =
			(loop_function)(is_body ? subject->loops->body : subject->loops->baseline);
		side->context = &subject->state;
	} else {
		side->loop = subject->is_tried ? call_repeatedly : call_checked;
		side->context = &side->caller;
	}
}

/* With set-up each call is timed alone. The first has had its set-up already. */
static double time_side(struct subject *subject, const struct side *side)
{
	uint32_t stretches = subject->code.setup ? subject->passes : 1;
	double time_ns = 0;

	for (uint32_t i = 0; i < stretches && !subject->state.error; i++) {
		if (i && side->setup)
			side->setup(&subject->state);
		if (!subject->state.error)
			time_ns += clocks_time_ns(subject->clocks, subject->method, side->loop,
						  side->context, subject->passes / stretches);
	}
	return time_ns;
}

static void note_usage(struct sample *sample, const struct thread_usage *before,
		       const struct thread_usage *after, int64_t span_ns)
{
	bool was_preempted = after->preemptions != before->preemptions;

	sample->has_waited = after->waits != before->waits;
	sample->disturbances =
		(uint8_t)(was_preempted << BY_SWITCH | (after->cpu != before->cpu) << BY_MIGRATION |
			  (after->faults != before->faults) << BY_FAULT);
	if (was_preempted || sample->has_waited || span_ns >= MIN_STEAL_SPAN_NS)
		sample->idle_ns =
			clamp((double)(span_ns - (after->cpu_ns - before->cpu_ns)) / sample->calls,
			      0, sample->body_ns);
}

static uint32_t calls_in(const struct subject *subject, uint32_t passes)
{
	return passes * (subject->source.loop ? subject->source.calls_per_pass : 1);
}

static int sample_code(struct subject *subject, struct sample *sample)
{
	struct thread_usage before, after;
	struct side body, baseline;

	choose_side(&body, subject, true);
	choose_side(&baseline, subject, false);

	int error = call_unmeasured(subject, body.setup);
	if (error)
		return error;
	system_read_usage(&before);

	int64_t start_ns = os_time_ns();
	subject->batch_ns = time_side(subject, &body);
	int64_t span_ns = os_time_ns() - start_ns;

	/* Each side comes straight after the same system calls, which disturb the predictors. */
	system_read_usage(&after);
	sample->baseline_ns = time_side(subject, &baseline) / sample->calls;
	sample->body_ns = subject->batch_ns / sample->calls;
	note_usage(sample, &before, &after, span_ns);
	if (body.caller.changed_register)
		return fail(
			TARE_EFAILED,
			"the function changes %s, which the calling convention has it keep; save "
			"and restore it",
			body.caller.changed_register);
	if (!is_number(sample->body_ns + sample->baseline_ns))
		return fail(TARE_EFAILED, "the cycle counter was not running; use another method");
	return check_state(subject);
}

static int sample_program(struct subject *subject, struct sample *sample)
{
	int64_t time_ns = 0, cpu_ns = 0;
	int error = subject->source.run(subject->source.context, &time_ns, &cpu_ns);

	sample->body_ns = subject->batch_ns = (double)time_ns;
	sample->idle_ns = (double)(time_ns - cpu_ns);
	sample->has_waited = true;
	return error;
}

int subject_sample(struct subject *subject, struct sample *sample)
{
	int64_t start_ns = os_time_ns();

	*sample = (struct sample){ .calls = calls_in(subject, subject->passes) };

	int error = (subject->source.run ? sample_program : sample_code)(subject, sample);
	subject->sample_ns = (double)(os_time_ns() - start_ns);
	return error;
}

int subject_try(struct subject *subject)
{
	subject->passes = 1;

	int error = subject_sample(subject, &subject->first);
	subject->first.disturbances |= 1u << BY_COLD_START;
	subject->is_tried = !error;
	return error;
}

bool subject_resize(struct subject *subject, double target_ns)
{
	/* The whole sample's time is a bound too, in case the method's clock stands still. */
	double scale = smaller_of(target_ns / larger_of(subject->batch_ns, 1),
				  target_ns * MAX_SET_UP_STRETCH / subject->sample_ns);
	uint32_t former = subject->passes;

	if (subject->source.run)
		return true;
	subject->passes =
		(uint32_t)clamp(former * smaller_of(scale, MAX_GROWTH) + 0.5, 1, MAX_PASSES);
	return subject->passes <= former + former / 4 && subject->passes >= former - former / 4;
}

static __attribute__((noinline)) void count_once(tare *set, const struct side *side,
						 uint32_t passes)
{
	tare_begin(set);
	side->loop(side->context, passes);
	tare_end();
	cpu_mask_floats();
}

static void add_counts(tare *set, double weight, double *sums, uint32_t *qualities)
{
	for (uint32_t event = 0; event < tare_event_count(set); event++) {
		uint32_t quality = TARE_INVALID;
		int64_t value;

		if (!tare_read(set, TARE_LAST, event, &value, &quality))
			sums[event] += weight * (double)value;
		qualities[event] = quality > qualities[event] ? quality : qualities[event];
	}
}

int subject_count(struct subject *subject, tare *set, uint32_t passes, double *per_call,
		  uint32_t *qualities)
{
	uint32_t stretches = subject->code.setup ? passes : 1;
	struct side side;
	int error = 0;

	for (uint32_t event = 0; event < tare_event_count(set); event++)
		per_call[event] = 0;
	for (int is_body = 0; is_body <= 1; is_body++) {
		choose_side(&side, subject, is_body);
		for (uint32_t i = 0; i < stretches && !error; i++) {
			error = call_unmeasured(subject, side.setup);
			if (error)
				break;
			count_once(set, &side, passes / stretches);
			add_counts(set, is_body ? 1 : -1, per_call, qualities);
			error = check_state(subject);
		}
	}
	for (uint32_t event = 0; event < tare_event_count(set); event++)
		per_call[event] = larger_of(per_call[event] / calls_in(subject, passes), 0);
	return error;
}

double subject_resolution_cycles(const struct subject *subject)
{
	return subject->source.loop ? SNIPPET_RESOLUTION_CYCLES : 1;
}

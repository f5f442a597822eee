/* A stepped thread's state, as the markers' tracer. */
#include "os/thread.h"
#include "step.h"

#include <stdlib.h>

static OS_THREAD_LOCAL struct tracer *current;
static OS_THREAD_LOCAL bool may_get_strays;

static bool is_busy(const struct tracer *tracer)
{
	return tracer->state != STEP_IDLE && tracer->state != STEP_ARRIVED;
}

struct tracer *step_find_tracer(uintptr_t ip)
{
	struct tracer *tracer = current;

	if (!tracer || !is_busy(tracer))
		return NULL;
	return tracer->state != STEP_STARTING || tracer->next.address == ip ? tracer : NULL;
}

bool step_expects_strays(void)
{
	return may_get_strays;
}

bool step_let_go(struct tracer *tracer, enum flaw flaw, uintptr_t address)
{
	if (flaw == FLAW_REDIRECTED || flaw == FLAW_TRAP_FLAG)
		may_get_strays = flaw == FLAW_REDIRECTED;
	tracer->state = STEP_IDLE;
	tracer->flaw = flaw;
	tracer->flaw_address = address;
	return false;
}

void step_start(struct tracer *tracer, uint32_t kind, uintptr_t return_address)
{
	tracer->next.address = return_address;
	tracer->has_argument = step_leaves_argument(kind);
	step_host_enter(tracer);
}

enum flaw tracer_acquire(struct tracer **tracer, const struct tracer_setup *setup)
{
	enum flaw flaw = step_host_install();

	(void)setup;
	*tracer = flaw ? NULL : calloc(1, sizeof(**tracer));
	if (!*tracer)
		return flaw ? flaw : FLAW_OUT_OF_MEMORY;
	(*tracer)->interrupted = current;
	current = *tracer;
	return FLAW_NONE;
}

void tracer_release(struct tracer *tracer)
{
	may_get_strays |= is_busy(tracer);
	if (current == tracer)
		current = tracer->interrupted;
	free(tracer);
}

bool tracer_suits(const struct tracer *tracer, const struct options *options)
{
	(void)tracer, (void)options;
	return true;
}

/* Every event is always counted, since that costs nothing beside the trap. */
enum flaw tracer_prepare(struct tracer *tracer, const struct tracer_setup *setup, bool is_outermost)
{
	(void)tracer, (void)setup, (void)is_outermost;
	return FLAW_NONE;
}

void tracer_arm(struct tracer *tracer)
{
	may_get_strays |= is_busy(tracer);
	tracer->flaw = FLAW_NONE;
	tracer->state = STEP_STARTING;
}

bool tracer_has_left(struct tracer *tracer, uintptr_t entry_stack_pointer)
{
	if (tracer->state == STEP_ARRIVED && tracer->marker_stack == entry_stack_pointer)
		tracer->state = STEP_IDLE;
	return tracer->state == STEP_IDLE;
}

enum flaw tracer_flaw(const struct tracer *tracer, uint64_t *address)
{
	*address = tracer->flaw_address;
	return tracer->flaw;
}

void tracer_read(const struct tracer *tracer, int64_t counts[TRACED_EVENTS])
{
	for (uint32_t event = 0; event < STEP_EVENTS; event++)
		counts[event] = tracer->counts[event];
}

/* The part of launch.h that is the same on every system. */
#include "run.h"

int launch_put_variable(struct launch *launch, const char *format, ...)
{
	struct text variable = { 0 };
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(&variable, format, arguments);
	va_end(arguments);
	if (!variable.has_failed && ARRAY_ADD(launch->variables, variable.data))
		return 0;
	text_free(&variable);
	return fail_out_of_memory();
}

int launch_open_mailbox(struct launch *launch, const char *variable)
{
	int error = mailbox_make(&launch->mailbox);

	if (error)
		return error;
	launch->mailbox.variable = variable;
	return launch_put_variable(launch, "%s=%s", variable, launch->mailbox.path);
}

void run_destroy(struct launch *launch)
{
	if (launch->run)
		launch->operations->destroy(launch->run);
	launch->run = NULL;
}

void launch_free(struct launch *launch)
{
	run_destroy(launch);
	mailbox_remove(&launch->mailbox);
	notes_free(&launch->notes);
	foreach (variable, launch->variables)
		free(*variable);
	free(launch->variables.items);
}

void run_cast_doubts(struct event_result *result, enum event_id id, uint32_t doubts)
{
	const char *reason = NULL;

	if (doubts & RUN_CUT_SHORT)
		reason = "a child outlived the program and is counted only up to its end; make the "
			 "program wait for its children";
	else if (doubts & RUN_UNKNOWN_INSTRUCTIONS && id != EVENT_INSTRUCTIONS)
		reason = "instructions that the decoder does not know were run and counted only as "
			 "instructions; use a newer Zydis or the perf backend";
	if (!reason || result->quality == TARE_INVALID)
		return;
	result->quality = TARE_ESTIMATED;
	snprintf(result->reason, sizeof(result->reason), "%s", reason);
}

void launch_doubt(const struct launch *launch, struct event_result events[TARE_MAX_EVENTS])
{
	for (uint32_t i = 0; launch->was_outlived && i < launch->plan->events.count; i++)
		run_cast_doubts(&events[i], launch->plan->events.events[i].id, RUN_CUT_SHORT);
}

static void read_clocks(const struct launch *launch, struct event_result events[TARE_MAX_EVENTS])
{
	for (uint32_t i = 0; i < launch->plan->events.count; i++) {
		const struct event *event = &launch->plan->events.events[i];

		run_result_begin(&events[i], event);
		if (event->sources == FROM_CLOCK)
			events[i].value = event->id == EVENT_TIME ? launch->elapsed_ns
								  : launch->elapsed_ticks;
	}
}

/* What has no counter to tell its times was counted all the while. */
static void complete(const struct launch *launch, struct event_result events[TARE_MAX_EVENTS])
{
	for (uint32_t i = 0; i < launch->plan->events.count; i++)
		if (!events[i].enabled_ns && events[i].quality != TARE_INVALID)
			events[i].enabled_ns = events[i].running_ns =
				(uint64_t)(launch->end_ns - launch->start_ns);
	launch_doubt(launch, events);
}

void launch_read(const struct launch *launch, struct event_result events[TARE_MAX_EVENTS])
{
	read_clocks(launch, events);
	if (launch->run)
		launch->operations->read(launch->run, events);
	complete(launch, events);
}

bool launch_read_cpu(const struct launch *launch, uint32_t index, uint32_t *cpu,
		     struct event_result events[TARE_MAX_EVENTS])
{
	if (!launch->run || !launch->operations->cpu)
		return false;
	read_clocks(launch, events);
	if (!launch->operations->cpu(launch->run, index, cpu, events))
		return false;
	complete(launch, events);
	return true;
}

bool launch_read_task(const struct launch *launch, uint32_t *next, struct task_result *task)
{
	return launch->run && launch->operations->task &&
	       launch->operations->task(launch->run, next, task);
}

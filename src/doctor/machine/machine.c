#include "machine.h"

#include "bench/bench.h"

#include <stdio.h>
#include <string.h>

void backend_add_problem(struct backend_facts *facts, const char *id, const char *cause,
			 const char *remedy)
{
	struct problem *problem = &facts->problems[facts->problem_count++];

	problem->id = id;
	snprintf(problem->cause, sizeof(problem->cause), "%s", cause);
	snprintf(problem->remedy, sizeof(problem->remedy), "%s", remedy);
}

bool backend_try(struct backend_facts *facts)
{
	char cause[ERROR_BYTES], options[64];
	tare *set;

	snprintf(options, sizeof(options), "backend=%s", facts->backend->name);
	if (!tare_open(&set, "instructions", options)) {
		tare_close(set);
		return true;
	}
	snprintf(cause, sizeof(cause), "%s", tare_last_error());

	/* The library's errors read "cause; remedy". */
	char *split = strstr(cause, "; ");
	if (split)
		*split = '\0';
	backend_add_problem(facts, "refused", cause, split ? split + 2 : "");
	return false;
}

static enum backend_status status_of(const struct backend_facts *facts, uint32_t subjects)
{
	if (facts->wrong_answers)
		return BACKEND_FAULTY;
	if (!subjects)
		return BACKEND_UNAVAILABLE;
	if (!facts->checked_subjects)
		return BACKEND_UNCHECKED;
	return facts->checked_subjects == CHECK_KERNEL ? BACKEND_LIMITED : BACKEND_WORKS;
}

static void examine_backend(struct machine_facts *machine, const struct backend *backend)
{
	struct backend_facts *facts = &machine->backends[machine->backend_count++];
	uint32_t subjects = CHECK_CLOCK;

	facts->backend = backend;
	facts->paranoid = facts->free_counters = TARE_NO_VALUE;
	if (backend->traces && !backend_try(facts))
		subjects = 0;
	else if (backend->traces)
		subjects = backend->steps ? CHECK_EXACT : CHECK_EXACT | CHECK_SOFT;
	else if (backend != &clock_backend)
		subjects = doctor_look_at_hardware(facts);
	checks_run(facts, subjects);
	facts->status = status_of(facts, subjects);
	machine->wrong_answers += facts->wrong_answers;
}

static void examine_tsc(struct machine_facts *machine)
{
	struct clocks clocks;

	clocks_open(&clocks);
	clocks_close(&clocks);
	machine->tsc_hz = clocks.tsc_hz > 0 ? (int64_t)clocks.tsc_hz : TARE_NO_VALUE;
	machine->is_tsc_invariant = cpu_features() & CPU_HAS_STEADY_TSC;
}

int doctor_check_machine(struct text *text, const struct output *output, bool *has_wrong_answers)
{
	static struct machine_facts machine;
	struct plan plan;
	int error = cpu_facts_find(&machine.cpu, NULL);

	if (error)
		return error;
	examine_tsc(&machine);
	for (const struct backend *const *backend = backends; *backend; backend++)
		if (!(*backend)->is_on_request)
			examine_backend(&machine, *backend);
	if (!plan_make(&plan, "@basic", "backend=auto"))
		machine.default_backend = plan.backend->name;
	machine_write(text, output, &machine);
	*has_wrong_answers = machine.wrong_answers;
	return 0;
}

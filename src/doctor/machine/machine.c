#include "machine.h"

#include "bench/bench.h"
#include "doctor/cpu/cpu.h"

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

/* Gives how many of its answers are wrong. */
static uint32_t examine_backend(struct draft *draft, const struct backend *backend)
{
	struct backend_facts facts = { .backend = backend,
				       .paranoid = TARE_NO_VALUE,
				       .free_counters = TARE_NO_VALUE };
	uint32_t subjects = CHECK_CLOCK;

	if (backend->traces && !backend_try(&facts))
		subjects = 0;
	else if (backend->traces)
		subjects = backend->steps ? CHECK_EXACT : CHECK_EXACT | CHECK_SOFT;
	else if (backend != &clock_backend)
		subjects = doctor_look_at_hardware(&facts);
	checks_run(&facts, subjects);
	facts.status = status_of(&facts, subjects);
	backend_write(draft, &facts);
	return facts.wrong_answers;
}

static void examine_tsc(struct draft *draft)
{
	bool is_invariant = cpu_features() & CPU_HAS_STEADY_TSC;
	struct clocks clocks;

	clocks_open(&clocks);
	clocks_close(&clocks);
	text_printf(
		draft->text, "TSC    %.3f GHz, %s\n", clocks.tsc_hz > 0 ? clocks.tsc_hz / 1e9 : 0,
		is_invariant ? "invariant" : "not known to be invariant; prefer 'time' to 'tsc'");
	json_open_row(&draft->json, "tsc");
	json_put_truth(&draft->json, "invariant", is_invariant);
	json_put_count(&draft->json, "hz",
		       clocks.tsc_hz > 0 ? (int64_t)clocks.tsc_hz : TARE_NO_VALUE);
	json_close(&draft->json);
}

int doctor_check_machine(struct text *text, const struct output *output, bool *has_wrong_answers)
{
	uint32_t wrong_answers = 0;
	struct cpu_facts cpu;
	struct draft draft;
	struct plan plan;
	int error = cpu_facts_find(&cpu, NULL);

	if (error)
		return error;
	draft_open(&draft, text, output, "tare-doctor");
	cpu_facts_write(&draft, &cpu);
	examine_tsc(&draft);
	json_open_array(&draft.json, "backends");
	for (const struct backend *const *backend = backends; *backend; backend++)
		if (!(*backend)->is_on_request)
			wrong_answers += examine_backend(&draft, *backend);
	json_close(&draft.json);

	const char *chosen = plan_make(&plan, "@basic", "backend=auto") ? NULL : plan.backend->name;
	json_put_string(&draft.json, "default_backend", chosen);
	json_put_count(&draft.json, "wrong_answers", wrong_answers);
	text_printf(draft.text, "\nThe default backend here is %s.\n", chosen ? chosen : "none");
	if (wrong_answers)
		text_add(draft.text,
			 "Do not trust the events marked wrong; use another backend for them.\n");
	draft_close(&draft);
	*has_wrong_answers = wrong_answers;
	return 0;
}

/* Which backends work here, and what stands in the way of the others. */
#include "doctor.h"

#include <stdio.h>
#include <string.h>

void doctor_add_problem(json_t *problems, const char *id, const char *cause, const char *remedy)
{
	json_array_append_new(
		problems, json_pack("{s:s, s:s, s:s}", "id", id, "cause", cause, "remedy", remedy));
}

bool doctor_try_backend(const struct backend *backend, json_t *problems)
{
	char cause[ERROR_BYTES], options[64];
	tare *set;

	snprintf(options, sizeof(options), "backend=%s", backend->name);
	if (!tare_open(&set, "instructions", options)) {
		tare_close(set);
		return true;
	}
	snprintf(cause, sizeof(cause), "%s", tare_last_error());

	/* The library's errors read "cause; remedy". */
	char *split = strstr(cause, "; ");
	if (split)
		*split = '\0';
	doctor_add_problem(problems, "refused", cause, split ? split + 2 : "");
	return false;
}

static const char *status_of(uint32_t subjects, const struct doctor_verdict *verdict)
{
	if (verdict->failures)
		return "faulty";
	if (!subjects)
		return "unavailable";
	if (!verdict->checked_subjects)
		return "unchecked";
	return verdict->checked_subjects == CHECK_KERNEL ? "limited" : "works";
}

static json_t *describe(const struct backend *backend, uint32_t *failures)
{
	json_t *object = json_pack("{s:s, s:s}", "name", backend->name, "status", "");
	json_t *problems = json_array();
	struct doctor_verdict verdict = { 0 };
	uint32_t subjects = CHECK_CLOCK;

	if (backend->traces && !doctor_try_backend(backend, problems))
		subjects = 0;
	else if (backend->traces)
		subjects = strcmp(backend->name, "soft") ? CHECK_EXACT : CHECK_EXACT | CHECK_SOFT;
	else if (backend != &clock_backend)
		subjects = doctor_look_at_hardware(backend, object, problems);
	json_object_set_new(object, "problems", problems);
	json_object_set_new(object, "checks", doctor_run_checks(backend->name, subjects, &verdict));
	json_object_set_new(object, "status", json_string(status_of(subjects, &verdict)));
	*failures += verdict.failures;
	return object;
}

json_t *doctor_describe_backends(uint32_t *failures)
{
	json_t *array = json_array();

	for (const struct backend *const *backend = backends; *backend; backend++)
		json_array_append_new(array, describe(*backend, failures));
	return array;
}

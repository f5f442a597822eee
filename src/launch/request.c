#include "request.h"

#include "launch.h"
#include "os/process.h"

const char *const cpu_level_names[CPU_LEVELS] = { "host", "x86-64-v1", "x86-64-v2", "x86-64-v3",
						  "x86-64-v4" };

const char *launch_request_events(const struct launch_request *request)
{
	const char *text =
		request->events.data ? request->events.data : os_environment("TARE_EVENTS");

	return text && *text ? text : NULL;
}

int launch_request_backend(const struct launch_request *request, const struct backend **backend)
{
	const char *text =
		request->options.data ? request->options.data : os_environment("TARE_OPTIONS");
	struct options options = { 0 };
	int error = request->events.has_failed || request->options.has_failed
			    ? fail_out_of_memory()
			    : options_parse(&options, text ? text : "");

	*backend = options.backend;
	return error;
}

void launch_request_set_option(struct launch_request *request, const char *name, const char *value)
{
	const char *inherited = os_environment("TARE_OPTIONS");
	struct text *options = &request->options;

	if (!options->length && inherited)
		text_add(options, inherited);
	text_printf(options, "%s%s=%s", options->length ? "," : "", name, value);
}

int launch_request_put_variables(const struct launch_request *request, struct launch *launch)
{
	foreach (word, request->variables) {
		/* Only a reproducible run has lost tare's own. */
		const char *kept = request->settings.is_reproducible ? getenv(*word) : NULL;

		if (strchr(*word, '=') ? launch_put_variable(launch, "%s", *word)
				       : kept && launch_put_variable(launch, "%s=%s", *word, kept))
			return TARE_ENOMEM;
	}
	return 0;
}

void launch_request_free(struct launch_request *request)
{
	text_free(&request->events);
	text_free(&request->options);
	free(request->variables.items);
}

#include "job_flags.h"

static int add_option(struct job *job, const char *flag, const char *value)
{
	char option[JOB_LIST_BYTES];

	if (!*value || strpbrk(value, ", \t\r\n"))
		return fail(TARE_EINVAL, "%s cannot be '%s'; give one word, with no space or comma",
			    flag, value);
	snprintf(option, sizeof(option), "%s=%s", flag + strlen("--"), value);
	return job_list_add(job->options, option);
}

int job_request_take(struct job_request *request, const struct flag_reader *reader, int flag)
{
	struct job *job = request->job;
	const char *value = reader->value;

	switch (flag) {
	case FLAG_HELP:
		request->wants_help = true;
		return 0;
	case FLAG_FORMAT:
		return output_set_format(&request->output, value, EVERY_FORMAT);
	case FLAG_OUTPUT:
		request->output.path = value;
		request->has_output = true;
		return output_settle(&request->output, EVERY_FORMAT);
	case FLAG_EVENT:
		return job_list_add(job->events, value);
	case FLAG_TIMEOUT:
		if (numbers_read_seconds(value, &job->timeout_s))
			return 0;
		return fail(TARE_EINVAL, "--timeout cannot be '%s'; give a time such as 30s",
			    value);
	case FLAG_SETUP:
		return job_copy_text(job->setup, sizeof(job->setup), value, "--setup");
	case FLAG_SHOW_OUTPUT:
		job->shows_output = true;
		return 0;
	case FLAG_OPTIONS:
		return job_list_add(job->options, value);
	default:
		return add_option(job, reader->flags[flag].name, value);
	}
}

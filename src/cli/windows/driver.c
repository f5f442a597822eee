/* tare driver: installs, starts, stops and removes tare.sys, and says what it can do here. */
#include "base/flags.h"
#include "cli/commands.h"
#include "count/backends/driver/service.h"
#include "results/write/document.h"

#include "count/backends/driver/link.h"

#include <string.h>

static const char help[] =
	"Usage: tare driver install [FILE] | start | stop | remove\n"
	"       tare driver status [--format text|json] [-o FILE]\n"
	"\n"
	"Manages tare.sys, which gives programs the hardware's counters. All but status need an\n"
	"elevated prompt, and so do the programs that use it.\n"
	"\n"
	"  install   copy FILE, or the tare.sys beside tare.exe, into Windows and register it\n"
	"  start     load it, until the next restart; it has to be signed (docs/driver.md)\n"
	"  stop      unload it\n"
	"  remove    stop it, and take it out of Windows\n"
	"  status    say whether it runs and what it offers; exits 1 unless it can count\n";

static const char *const state_names[] = {
	[SERVICE_IS_ABSENT] = "not installed",
	[SERVICE_IS_STOPPED] = "stopped",
	[SERVICE_IS_RUNNING] = "running",
	[SERVICE_IS_STOPPING] = "stopping",
};

static void add_ability(json_t *document, struct text *text, const char *key, const char *label,
			bool is_there)
{
	json_object_set_new(document, key, json_boolean(is_there));
	text_printf(text, "%-22s%s\n", label, is_there ? "yes" : "no");
}

static void add_facts(json_t *document, struct text *text, const struct driver_facts *facts)
{
	json_object_set_new(document, "general_counters", json_integer(facts->general_counters));
	json_object_set_new(document, "fixed_counters", json_integer(facts->fixed_counters));
	json_object_set_new(document, "model", json_boolean(facts->flags & DRIVER_IS_MODEL));
	text_printf(text, "%-22s%u general and %u fixed, which count all that runs on their CPU\n",
		    "counters", facts->general_counters, facts->fixed_counters);
	add_ability(document, text, "rdpmc", "user RDPMC", facts->flags & DRIVER_CAN_RDPMC);
	add_ability(document, text, "sampling", "sampling", facts->flags & DRIVER_CAN_SAMPLE);
	add_ability(document, text, "tracing", "branch tracing", facts->flags & DRIVER_CAN_TRACE);
	add_ability(document, text, "page_table_isolation", "page-table isolation",
		    facts->flags & DRIVER_HAS_ISOLATION);
	if (facts->flags & DRIVER_IS_MODEL)
		text_add(text, "This is a test build: its counters are a model.\n");
}

static int show_status(const struct output *output)
{
	struct driver_link link = { 0 };
	struct text text = { 0 };
	enum service_state state;

	if (service_find_state(&state))
		return output_error(EXIT_USAGE);

	json_t *document = document_new("tare-driver");
	int problem = link_open(&link);
	if (!problem && link.facts.error)
		problem = link_fail(link.facts.error, link.facts.absence, NULL);
	json_object_set_new(document, "state", document_string(state_names[state]));
	json_object_set_new(document, "problem",
			    document_string(problem ? tare_last_error() : NULL));
	text_printf(&text, "%-22s%s\n", "driver", state_names[state]);
	if (problem)
		text_printf(&text, "%-22s%s\n", "cannot count", tare_last_error());
	else
		add_facts(document, &text, &link.facts);
	link_close(&link);
	if (output->format == FORMAT_JSON)
		text_free(&text);
	if (document_report(output, document, &text))
		return output_error(EXIT_USAGE);
	return problem ? EXIT_FINDING : 0;
}

static int finish(int error, const char *message)
{
	return error || output_string(STDOUT_FILENO, message) ? output_error(EXIT_USAGE) : 0;
}

int driver_command(char **words)
{
	const char *verb = *words && **words != '-' ? *words++ : "";
	bool installs = !strcmp(verb, "install");
	const char *file = NULL;
	struct output output;
	int status;

	if (!flags_read_for_report("driver", words, help, &output, installs ? &file : NULL,
				   &status))
		return status;
	if (!strcmp(verb, "status"))
		return show_status(&output);
	if (output.path || output.format != FORMAT_TEXT)
		error_set("only 'tare driver status' takes --format and -o; leave them out");
	else if (installs)
		return finish(service_install(file), "Installed. Now run 'tare driver start'.\n");
	else if (!strcmp(verb, "start"))
		return finish(service_start(), "The driver is running.\n");
	else if (!strcmp(verb, "stop"))
		return finish(service_stop(), "The driver is not running.\n");
	else if (!strcmp(verb, "remove"))
		return finish(service_remove(), "The driver is not installed.\n");
	else
		error_set(
			"'tare driver' needs to know what to do; give install, start, stop, remove "
			"or status");
	return output_error(EXIT_USAGE);
}

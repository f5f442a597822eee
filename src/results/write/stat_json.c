/* The report of `tare stat` as JSON. */
#include "document.h"
#include "stat/stat.h"

#include "recording/writer/writer.h"

#include <inttypes.h>
#include <sys/wait.h>

static void put_interval(struct stat_results *results, const struct counts *counts, bool is_first)
{
	text_printf(&results->intervals, "%s{\"time_ns\": %" PRId64 ",", is_first ? "" : ",",
		    counts->end_ns);
	report_write_json_events(&results->intervals, counts->events, counts->count, false, "");
	text_add(&results->intervals, "}");
}

static void add_counts(json_t *object, const struct counts *counts)
{
	struct text members = { 0 };

	report_write_json_events(&members, counts->events, counts->count, false, "");
	document_add_members(object, &members);
}

static void add_spread(json_t *event, const struct stat_results *results, uint32_t index)
{
	const struct spread *spread = &results->spreads[index];
	bool has_stddev = spread->min != TARE_NO_VALUE && results->run_count > 1;
	json_t *values = json_array();

	for (uint32_t run = 0; run < results->run_count; run++)
		json_array_append_new(values, document_count(results->run_values[run][index]));
	json_object_set_new(event, "min", document_count(spread->min));
	json_object_set_new(event, "max", document_count(spread->max));
	json_object_set_new(event, "stddev", has_stddev ? json_real(spread->stddev) : json_null());
	json_object_set_new(event, "values", values);
}

static json_t *describe_tasks(const struct stat_results *results, const struct task_list *list)
{
	json_t *array = json_array();
	struct counts counts;

	for (size_t i = 0; i < list->count; i++) {
		const struct task_result *task = &list->tasks[i];
		json_t *object = json_pack("{s:i, s:i, s:o}", "pid", task->process_id, "tid",
					   task->thread_id, "name", document_string(task->name));

		counts_of_task(&counts, results, task);
		add_counts(object, &counts);
		json_array_append_new(array, object);
	}
	return array;
}

static json_t *describe_cpus(const struct stat_results *results)
{
	json_t *array = json_array();

	for (uint32_t i = 0; i < results->cpu_count; i++) {
		json_t *object = json_pack("{s:i}", "cpu", (int)results->cpus[i].cpu);

		add_counts(object, &results->cpus[i].counts);
		json_array_append_new(array, object);
	}
	return array;
}

/* For `tare compare` and `tare report`, which tell results apart by these. */
static void add_machine(json_t *document)
{
	struct recording_run run = { 0 };

	recording_describe_host(&run);
	json_object_set_new(document, "cpu", document_string(run.cpu));
	json_object_set_new(document, "host", document_string(run.host));
	json_object_set_new(document, "rank", run.rank < 0 ? json_null() : json_integer(run.rank));
}

static void add_run(json_t *document, const struct stat_results *results)
{
	const struct run_settings *settings = &results->request->settings;
	int status = results->wait_status;
	json_t *command = json_array();

	for (char **word = results->request->command; *word; word++)
		json_array_append_new(command, document_string(*word));
	json_object_set_new(document, "backend", json_string(results->plan->backend->name));
	json_object_set_new(document, "command", command);
	json_object_set_new(document, "exit_status",
			    WIFEXITED(status) ? json_integer(WEXITSTATUS(status)) : json_null());
	json_object_set_new(document, "signal",
			    WIFSIGNALED(status) ? json_integer(WTERMSIG(status)) : json_null());
	json_object_set_new(document, "reproducible", json_boolean(settings->is_reproducible));
	json_object_set_new(document, "cpu_level",
			    json_string(cpu_level_names[settings->cpu_level]));
	if (results->request->repeats)
		json_object_set_new(document, "runs", json_integer(results->run_count));
}

static void add_parts(json_t *document, const struct stat_results *results)
{
	const struct stat_request *request = results->request;
	struct text members = { 0 };

	if (request->wants_threads)
		json_object_set_new(document, "threads",
				    describe_tasks(results, &results->threads));
	if (request->wants_processes)
		json_object_set_new(document, "processes",
				    describe_tasks(results, &results->processes));
	if (results->cpu_count)
		json_object_set_new(document, "cpus", describe_cpus(results));
	if (results->intervals.length) {
		text_printf(&members, "\"intervals\": [%s]", results->intervals.data);
		document_add_members(document, &members);
	}
	if (request->wants_regions) {
		report_write_json_regions(&members, &results->regions);
		document_add_members(document, &members);
	}
}

static void put_report(struct text *text, const struct stat_results *results)
{
	json_t *document = document_new("tare-stat");
	json_t *notes = json_array();

	add_run(document, results);
	add_machine(document);
	add_counts(document, &results->totals);
	for (uint32_t i = 0; results->request->repeats && i < results->totals.count; i++)
		add_spread(json_array_get(json_object_get(document, "events"), i), results, i);
	add_parts(document, results);
	for (size_t i = 0; i < results->note_count; i++)
		json_array_append_new(notes, document_string(results->notes[i]));
	json_object_set_new(document, "notes", notes);
	document_finish(text, document);
}

const struct stat_writer stat_json_writer = { put_interval, put_report, .is_live = false };

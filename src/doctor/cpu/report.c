/* The reports on CPUs that need not be this machine's. */
#include "base/table.h"
#include "doctor/doctor.h"
#include "plan.h"

int doctor_decode_cpu(struct text *text, const struct output *output, const char *choice,
		      const char *events, uint64_t period)
{
	static struct cpu_facts cpu;
	static struct plan_facts plan;
	struct json json = { .text = text };
	int error = cpu_facts_find(&cpu, choice);

	if (error || (events && (error = plan_facts_find(&plan, &cpu, events, period))))
		return error;
	if (output->format == FORMAT_TEXT) {
		cpu_facts_write_name(text, &cpu);
		cpu_facts_write_pmu(text, &cpu);
		if (events)
			plan_facts_write_text(text, &plan);
		return 0;
	}
	json_open_document(&json, "tare-doctor");
	cpu_facts_write_json(&json, &cpu);
	if (events)
		plan_facts_write_json(&json, &plan);
	json_close(&json);
	return 0;
}

void doctor_list_profiles(struct text *text, const struct output *output)
{
	struct json json = { .text = text };
	struct table table = { 0 };
	struct model_cpu cpu;
	const char *name;

	if (output->format == FORMAT_JSON) {
		json_open_document(&json, "tare-doctor");
		json_open_array(&json, "profiles");
		for (uint32_t i = 0; (name = model_profile_name(i)); i++)
			json_put_string(&json, NULL, name);
		json_close(&json);
		json_close(&json);
		return;
	}
	for (uint32_t i = 0; (name = model_profile_name(i)); i++) {
		model_cpu_from_profile(&cpu, name);
		table_add_pair(&table, name, cpu.brand);
	}
	table_finish(&table, text);
}

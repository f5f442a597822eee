#include "cpu.h"

#include "base/table.h"
#include "base/words.h"
#include "vpmu/vpmu.h"

#include <stdio.h>
#include <string.h>

#define LEAF_HYPERVISOR 0x40000000u
#define CORE_TYPE_E 0x20u
#define CORE_TYPE_P 0x40u
#define CPU_NAME_BYTES (sizeof(((struct model_cpu *)NULL)->brand) + 1)

static const char *const kind_names[] = {
	[PMU_KIND_NONE] = "none",
	[PMU_KIND_PENTIUM] = "pentium",
	[PMU_KIND_P6] = "p6",
	[PMU_KIND_PENTIUM4] = "pentium4",
	[PMU_KIND_ARCHITECTURAL] = "architectural",
	[PMU_KIND_AMD] = "amd",
};

static void trim(char name[CPU_NAME_BYTES], const void *letters, size_t bytes)
{
	char copy[CPU_NAME_BYTES] = { 0 };

	memcpy(copy, letters, bytes);
	for (size_t end = strlen(copy); end && copy[end - 1] == ' ';)
		copy[--end] = '\0';
	snprintf(name, CPU_NAME_BYTES, "%s", copy + strspn(copy, " "));
}

static void find_events(struct cpu_facts *cpu)
{
	static struct pmu_plan plan;
	const char **next = cpu->events;

	for (uint32_t id = 0; id < PMU_RAW; id++) {
		const struct pmu_request request = { .event_count = 1, .events[0].id = id };

		if (!pmu_plan(&plan, &cpu->caps, &request))
			*next++ = pmu_event_name(id);
	}
	*next = NULL;
}

int cpu_facts_find(struct cpu_facts *cpu, const char *choice)
{
	const struct pmu_caps *caps = &cpu->caps;
	struct model_cpu chosen;
	struct pmu_port port;
	int error = cpu_choose(&chosen, choice);

	if (error)
		return error;
	model_init(&cpu->model, &chosen);
	port_on_model(&port, &cpu->model);
	port_probe_model(&cpu->caps, &port);
	cpu->is_host = !choice || words_equal(choice, "host");
	cpu->general_counters = pmu_count_counters(caps->counters & PMU_ALL_GENERAL);
	cpu->fixed_counters = pmu_count_counters(caps->counters) - cpu->general_counters;
	find_events(cpu);
	return 0;
}

/* "E", "P" or NULL. */
static const char *core_type_of(const struct pmu_caps *caps)
{
	return caps->core_type == CORE_TYPE_E ? "E" : caps->core_type == CORE_TYPE_P ? "P" : NULL;
}

static void write_name(struct draft *draft, const struct model_cpu *cpu,
		       const struct pmu_caps *caps)
{
	const struct model_leaf leaf = model_cpu_leaf(cpu, LEAF_HYPERVISOR, 0);
	const uint32_t letters[] = { leaf.ebx, leaf.ecx, leaf.edx };
	char vendor[CPU_NAME_BYTES], brand[CPU_NAME_BYTES], hypervisor[CPU_NAME_BYTES];
	struct text *text = draft->text;

	trim(hypervisor, letters, sizeof(letters));
	trim(vendor, caps->vendor_name, sizeof(caps->vendor_name));
	trim(brand, cpu->brand, sizeof(cpu->brand));
	text_add(text, "CPU    ");
	text_add_visible(text, brand);
	text_add(text, *brand ? " (" : "(");
	text_add_visible(text, vendor);
	text_printf(text, ", family %u, model %u)", caps->family, caps->model);
	if (caps->features & PMU_HAS_HYBRID && core_type_of(caps))
		text_printf(text, ", hybrid: one of its %s-cores", core_type_of(caps));
	if (cpu->hypervisor) {
		text_add(text, *hypervisor ? ", under the hypervisor " : ", under a hypervisor");
		text_add_visible(text, hypervisor);
	}
	text_add(text, "\n");
	json_put_string(&draft->json, "vendor", vendor);
	json_put_count(&draft->json, "family", caps->family);
	json_put_count(&draft->json, "model", caps->model);
	json_put_count(&draft->json, "stepping", caps->stepping);
	json_put_string(&draft->json, "brand", brand);
	json_put_string(&draft->json, "hypervisor", cpu->hypervisor ? hypervisor : NULL);
}

static void put_numbers(struct text *text, uint32_t counters)
{
	for (const char *before = ""; counters; counters &= counters - 1, before = ", ")
		text_printf(text, "%s%d", before, __builtin_ctz(counters));
}

static void put_counters(struct text *text, const struct cpu_facts *cpu)
{
	const struct pmu_caps *caps = &cpu->caps;

	text_printf(text, "PMU    %s", kind_names[caps->kind]);
	if (caps->version)
		text_printf(text, ", version %u", caps->version);
	text_printf(text, "\n       %u general counters of %u bits", cpu->general_counters,
		    cpu->general_counters ? caps->general_width_bits : 0);
	if (!(caps->features & PMU_HAS_FULL_WIDTH_WRITES) && caps->kind != PMU_KIND_PENTIUM &&
	    caps->kind != PMU_KIND_PENTIUM4)
		text_add(text, "; a write sets 32 bits and extends the sign");
	if ((uint32_t)caps->unreliable_counters) {
		text_add(text, "; an erratum rules out number ");
		put_numbers(text, (uint32_t)caps->unreliable_counters);
	}
	if (cpu->fixed_counters) {
		text_printf(text, "\n       %u fixed counters of %u bits, numbered ",
			    cpu->fixed_counters, caps->fixed_width_bits);
		put_numbers(text, (uint32_t)(caps->counters >> PMU_FIRST_FIXED));
	}
	text_add(text, caps->features & PMU_HAS_RDPMC ? "\n" : "\n       no RDPMC instruction\n");
}

static void put_pmu(struct text *text, const struct cpu_facts *cpu)
{
	const struct pmu_caps *caps = &cpu->caps;

	if (cpu->model.cpu.pmu_uncertain) {
		text_add(text, "PMU    unknown: in a VM, only a write shows whether AMD's four old "
			       "counters exist\n");
	} else if (caps->kind == PMU_KIND_NONE) {
		text_add(text, "PMU    none\n");
		return;
	} else {
		put_counters(text, cpu);
	}
	text_add(text, "Events ");
	for (size_t i = 0; cpu->events[i]; i++)
		text_printf(text, "%s%s", i ? ", " : "", cpu->events[i]);
	text_printf(text, "\nBTS    %s\n",
		    !(caps->features & PMU_HAS_BTS)   ? "none"
		    : caps->features & PMU_HAS_DTES64 ? "24-byte records, even in 32-bit mode"
						      : "12-byte records");
	if (caps->lbr.depth)
		text_printf(text, "LBR    depth %u\n", caps->lbr.depth);
	else
		text_add(text, "LBR    none\n");
}

static void write_numbers(struct json *json, const char *key, uint32_t counters)
{
	json_open_list(json, key);
	for (; counters; counters &= counters - 1)
		json_put_count(json, NULL, __builtin_ctz(counters));
	json_close(json);
}

static int64_t width_of(uint32_t counters, uint32_t width_bits)
{
	return counters && width_bits ? width_bits : TARE_NO_VALUE;
}

static void write_counters(struct json *json, const struct cpu_facts *cpu)
{
	const struct pmu_caps *caps = &cpu->caps;
	bool is_known = !cpu->model.cpu.pmu_uncertain;

	json_put_string(json, "pmu", is_known ? kind_names[caps->kind] : "unknown");
	json_put_count(json, "perfmon_version", caps->version);
	json_put_count(json, "general_counters", is_known ? cpu->general_counters : TARE_NO_VALUE);
	json_put_count(json, "general_width",
		       width_of(is_known ? cpu->general_counters : 0, caps->general_width_bits));
	json_put_count(json, "fixed_counters", cpu->fixed_counters);
	json_put_count(json, "fixed_width", width_of(cpu->fixed_counters, caps->fixed_width_bits));
	write_numbers(json, "fixed_counter_numbers", (uint32_t)(caps->counters >> PMU_FIRST_FIXED));
	write_numbers(json, "unreliable_counter_numbers", (uint32_t)caps->unreliable_counters);
	json_put_strings(json, "events", cpu->events);
}

void cpu_facts_write(struct draft *draft, const struct cpu_facts *cpu)
{
	static const struct {
		const char *key;
		uint32_t feature;
	} features[] = {
		{ "ds", PMU_HAS_DS },	      { "dtes64", PMU_HAS_DTES64 },
		{ "hybrid", PMU_HAS_HYBRID }, { "full_width_writes", PMU_HAS_FULL_WIDTH_WRITES },
		{ "rdpmc", PMU_HAS_RDPMC },   { "bts", PMU_HAS_BTS },
	};
	const struct pmu_caps *caps = &cpu->caps;
	struct json *json = &draft->json;

	json_open_object(json, "cpu");
	write_name(draft, &cpu->model.cpu, caps);
	write_counters(json, cpu);
	for (size_t i = 0; i < ARRAY_COUNT(features); i++)
		json_put_count(json, features[i].key, (caps->features & features[i].feature) != 0);
	json_put_string(json, "core_type", core_type_of(caps));
	json_put_count(json, "lbr_depth", caps->lbr.depth);
	json_close(json);
}

int doctor_decode_cpu(struct text *text, const struct output *output, const char *choice,
		      const char *events, uint64_t period)
{
	struct cpu_facts cpu;
	struct draft draft;
	int error = cpu_facts_find(&cpu, choice);

	if (error)
		return error;
	draft_open(&draft, text, output, "tare-doctor");
	cpu_facts_write(&draft, &cpu);
	put_pmu(draft.text, &cpu);
	if (events)
		error = cpu_write_plan(&draft, &cpu, events, period);
	draft_close(&draft);
	return error;
}

void doctor_list_profiles(struct text *text, const struct output *output)
{
	struct table table = { 0 };
	struct model_cpu cpu;
	struct draft draft;
	const char *name;

	draft_open(&draft, text, output, "tare-doctor");
	json_open_array(&draft.json, "profiles");
	for (uint32_t i = 0; (name = model_profile_name(i)); i++) {
		model_cpu_from_profile(&cpu, name);
		table_add_pair(&table, name, cpu.brand);
		json_put_string(&draft.json, NULL, name);
	}
	json_close(&draft.json);
	table_finish(&table, draft.text);
	draft_close(&draft);
}

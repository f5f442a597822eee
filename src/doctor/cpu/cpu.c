#include "cpu.h"

#include "base/words.h"
#include "vpmu/vpmu.h"

#include <stdio.h>
#include <string.h>

#define LEAF_HYPERVISOR 0x40000000u
#define CORE_TYPE_E 0x20u
#define CORE_TYPE_P 0x40u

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

	struct model_leaf leaf = model_cpu_leaf(&chosen, LEAF_HYPERVISOR, 0);
	const uint32_t hypervisor[] = { leaf.ebx, leaf.ecx, leaf.edx };
	trim(cpu->hypervisor, hypervisor, sizeof(hypervisor));
	trim(cpu->vendor, caps->vendor_name, sizeof(caps->vendor_name));
	trim(cpu->brand, chosen.brand, sizeof(chosen.brand));
	cpu->is_host = !choice || words_equal(choice, "host");
	cpu->core_type = caps->core_type == CORE_TYPE_E	  ? "E"
			 : caps->core_type == CORE_TYPE_P ? "P"
							  : NULL;
	cpu->general_counters = pmu_count_counters(caps->counters & PMU_ALL_GENERAL);
	cpu->fixed_counters = pmu_count_counters(caps->counters) - cpu->general_counters;
	find_events(cpu);
	return 0;
}

void cpu_facts_write_name(struct text *text, const struct cpu_facts *cpu)
{
	text_add(text, "CPU    ");
	text_add_visible(text, cpu->brand);
	text_add(text, *cpu->brand ? " (" : "(");
	text_add_visible(text, cpu->vendor);
	text_printf(text, ", family %u, model %u)", cpu->caps.family, cpu->caps.model);
	if (cpu->caps.features & PMU_HAS_HYBRID && cpu->core_type)
		text_printf(text, ", hybrid: one of its %s-cores", cpu->core_type);
	if (cpu->model.cpu.hypervisor) {
		text_add(text,
			 *cpu->hypervisor ? ", under the hypervisor " : ", under a hypervisor");
		text_add_visible(text, cpu->hypervisor);
	}
	text_add(text, "\n");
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

void cpu_facts_write_pmu(struct text *text, const struct cpu_facts *cpu)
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

void cpu_facts_write_json(struct json *json, const struct cpu_facts *cpu)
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

	json_open_object(json, "cpu");
	json_put_string(json, "vendor", cpu->vendor);
	json_put_count(json, "family", caps->family);
	json_put_count(json, "model", caps->model);
	json_put_count(json, "stepping", caps->stepping);
	json_put_string(json, "brand", cpu->brand);
	json_put_string(json, "hypervisor", cpu->model.cpu.hypervisor ? cpu->hypervisor : NULL);
	write_counters(json, cpu);
	for (size_t i = 0; i < ARRAY_COUNT(features); i++)
		json_put_count(json, features[i].key, (caps->features & features[i].feature) != 0);
	json_put_string(json, "core_type", cpu->core_type);
	json_put_count(json, "lbr_depth", caps->lbr.depth);
	json_close(json);
}

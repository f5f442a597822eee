/* A processor and its PMU, as the ring-0 core sees them. */
#include "doctor.h"

#include <string.h>

#define LEAF_HYPERVISOR 0x40000000u
#define CORE_TYPE_E 0x20u
#define CORE_TYPE_P 0x40u
#define NOTHING 0u

static const char *const kind_names[] = {
	[PMU_KIND_NONE] = "none",
	[PMU_KIND_PENTIUM] = "pentium",
	[PMU_KIND_P6] = "p6",
	[PMU_KIND_PENTIUM4] = "pentium4",
	[PMU_KIND_ARCHITECTURAL] = "architectural",
	[PMU_KIND_AMD] = "amd",
};

static json_t *trimmed(const void *letters, size_t bytes)
{
	char copy[sizeof(((struct model_cpu *)NULL)->brand) + 1] = { 0 };

	memcpy(copy, letters, bytes);
	for (size_t end = strlen(copy); end && copy[end - 1] == ' ';)
		copy[--end] = '\0';
	return document_string(copy + strspn(copy, " "));
}

static json_t *describe_hypervisor(const struct model_cpu *cpu)
{
	struct model_leaf leaf = model_cpu_leaf(cpu, LEAF_HYPERVISOR, 0);
	const uint32_t name[] = { leaf.ebx, leaf.ecx, leaf.edx };

	return cpu->hypervisor ? trimmed(name, sizeof(name)) : json_null();
}

static void set_number(json_t *object, const char *key, uint32_t number)
{
	json_object_set_new(object, key, json_integer(number));
}

static void set_unless_nothing(json_t *object, const char *key, uint32_t number)
{
	json_object_set_new(object, key, number == NOTHING ? json_null() : json_integer(number));
}

static json_t *list_counters(uint64_t counters)
{
	json_t *numbers = json_array();

	for (uint32_t i = 0; i < PMU_FIRST_FIXED; i++)
		if (counters >> i & 1)
			json_array_append_new(numbers, json_integer(i));
	return numbers;
}

static json_t *list_events(const struct pmu_caps *caps)
{
	static struct pmu_plan plan;
	json_t *names = json_array();

	for (uint32_t id = 0; id < PMU_RAW; id++) {
		const struct pmu_request request = { .event_count = 1, .events[0].id = id };

		if (!pmu_plan(&plan, caps, &request))
			json_array_append_new(names, json_string(pmu_event_name(id)));
	}
	return names;
}

static void add_counters(json_t *cpu, const struct doctor_subject *subject)
{
	const struct pmu_caps *caps = &subject->caps;
	uint32_t general = pmu_count_counters(caps->counters & PMU_ALL_GENERAL);
	uint32_t fixed = pmu_count_counters(caps->counters) - general;
	bool is_uncertain = subject->model.cpu.pmu_uncertain;

	json_object_set_new(cpu, "pmu",
			    json_string(is_uncertain ? "unknown" : kind_names[caps->kind]));
	set_number(cpu, "perfmon_version", caps->version);
	json_object_set_new(cpu, "general_counters",
			    is_uncertain ? json_null() : json_integer(general));
	set_unless_nothing(cpu, "general_width",
			   general && !is_uncertain ? caps->general_width_bits : NOTHING);
	set_number(cpu, "fixed_counters", fixed);
	set_unless_nothing(cpu, "fixed_width", fixed ? caps->fixed_width_bits : NOTHING);
	json_object_set_new(cpu, "fixed_counter_numbers",
			    list_counters(caps->counters >> PMU_FIRST_FIXED));
	json_object_set_new(cpu, "unreliable_counter_numbers",
			    list_counters(caps->unreliable_counters));
	json_object_set_new(cpu, "events", list_events(caps));
}

static void add_features(json_t *cpu, const struct doctor_subject *subject)
{
	static const struct {
		const char *key;
		uint32_t feature;
	} features[] = {
		{ "ds", PMU_HAS_DS },	      { "dtes64", PMU_HAS_DTES64 },
		{ "hybrid", PMU_HAS_HYBRID }, { "full_width_writes", PMU_HAS_FULL_WIDTH_WRITES },
		{ "rdpmc", PMU_HAS_RDPMC },   { "bts", PMU_HAS_BTS },
	};
	const struct pmu_caps *caps = &subject->caps;
	const char *core_type = caps->core_type == CORE_TYPE_E	 ? "E"
				: caps->core_type == CORE_TYPE_P ? "P"
								 : NULL;

	for (size_t i = 0; i < ARRAY_COUNT(features); i++)
		set_number(cpu, features[i].key, (caps->features & features[i].feature) != 0);
	json_object_set_new(cpu, "core_type", document_string(core_type));
	set_number(cpu, "lbr_depth", caps->lbr.depth);
}

json_t *doctor_describe_cpu(const struct doctor_subject *subject)
{
	const struct model_cpu *described = &subject->model.cpu;
	const struct pmu_caps *caps = &subject->caps;
	json_t *cpu = json_object();

	json_object_set_new(cpu, "vendor", trimmed(caps->vendor_name, sizeof(caps->vendor_name)));
	set_number(cpu, "family", caps->family);
	set_number(cpu, "model", caps->model);
	set_number(cpu, "stepping", caps->stepping);
	json_object_set_new(cpu, "brand", trimmed(described->brand, sizeof(described->brand)));
	json_object_set_new(cpu, "hypervisor", describe_hypervisor(described));
	add_counters(cpu, subject);
	add_features(cpu, subject);
	return cpu;
}

void doctor_put_cpu(struct text *text, const json_t *cpu)
{
	text_add(text, "CPU    ");
	text_add_visible(text, document_member(cpu, "brand"));
	text_add(text, *document_member(cpu, "brand") ? " (" : "(");
	text_add_visible(text, document_member(cpu, "vendor"));
	text_printf(text, ", family %d, model %d)", (int)number_in(cpu, "family"),
		    (int)number_in(cpu, "model"));
	if (number_in(cpu, "hybrid") && has(cpu, "core_type"))
		text_printf(text, ", hybrid: one of its %s-cores",
			    document_member(cpu, "core_type"));
	if (has(cpu, "hypervisor")) {
		text_add(text, *document_member(cpu, "hypervisor") ? ", under the hypervisor "
								   : ", under a hypervisor");
		text_add_visible(text, document_member(cpu, "hypervisor"));
	}
	text_add(text, "\n");
}

static void put_list(struct text *text, const json_t *array)
{
	for (size_t i = 0; i < json_array_size(array); i++) {
		const json_t *item = json_array_get(array, i);

		text_add(text, i ? ", " : "");
		if (json_is_string(item))
			text_add(text, json_string_value(item));
		else
			text_printf(text, "%d", (int)json_integer_value(item));
	}
}

static void put_counters(struct text *text, const json_t *cpu)
{
	const json_t *unreliable = json_object_get(cpu, "unreliable_counter_numbers");

	text_printf(text, "PMU    %s", document_member(cpu, "pmu"));
	if (number_in(cpu, "perfmon_version"))
		text_printf(text, ", version %d", (int)number_in(cpu, "perfmon_version"));
	text_printf(text, "\n       %d general counters of %d bits",
		    (int)number_in(cpu, "general_counters"), (int)number_in(cpu, "general_width"));
	if (!number_in(cpu, "full_width_writes") &&
	    strcmp(document_member(cpu, "pmu"), "pentium") &&
	    strcmp(document_member(cpu, "pmu"), "pentium4"))
		text_add(text, "; a write sets 32 bits and extends the sign");
	if (json_array_size(unreliable)) {
		text_add(text, "; an erratum rules out number ");
		put_list(text, unreliable);
	}
	if (number_in(cpu, "fixed_counters")) {
		text_printf(text, "\n       %d fixed counters of %d bits, numbered ",
			    (int)number_in(cpu, "fixed_counters"),
			    (int)number_in(cpu, "fixed_width"));
		put_list(text, json_object_get(cpu, "fixed_counter_numbers"));
	}
	text_add(text, number_in(cpu, "rdpmc") ? "\n" : "\n       no RDPMC instruction\n");
}

void doctor_put_pmu(struct text *text, const json_t *cpu)
{
	if (!strcmp(document_member(cpu, "pmu"), "none")) {
		text_add(text, "PMU    none\n");
		return;
	}
	if (has(cpu, "general_counters"))
		put_counters(text, cpu);
	else
		text_add(text, "PMU    unknown: in a VM, only a write shows whether AMD's four old "
			       "counters exist\n");
	text_add(text, "Events ");
	put_list(text, json_object_get(cpu, "events"));
	text_printf(text, "\nBTS    %s\n",
		    !number_in(cpu, "bts")     ? "none"
		    : number_in(cpu, "dtes64") ? "24-byte records, even in 32-bit mode"
					       : "12-byte records");
	if (number_in(cpu, "lbr_depth"))
		text_printf(text, "LBR    depth %d\n", (int)number_in(cpu, "lbr_depth"));
	else
		text_add(text, "LBR    none\n");
}

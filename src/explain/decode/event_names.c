/* libpfm4's names for one CPU's event codes. Without the library, the model's few names serve. */
#include "decode.h"

#include "base/words.h"
#include "count/events/events.h"

#define UMASK_BITS UINT64_C(0xff00)
#define MODIFIER_BITS UINT64_C(0xff840000)
/* USR, OS, INT and EN, which are no part of a code. */
#define CONTROL_BITS UINT64_C(0x530000)

/* The first row that fits, and that the installed library has, is used. */
static const struct table {
	enum model_core core;
	uint32_t family; /* or 0 for any */
	uint8_t models[6];
	bool is_exact;
	const char *pmu;
} tables[] = {
	{ MODEL_CORE_CORE2, 0, { 0 }, true, "core" },
	{ MODEL_CORE_NEHALEM, 0, { 0x25, 0x2c, 0x2f }, true, "wsm_dp" },
	{ MODEL_CORE_NEHALEM, 0, { 0 }, true, "nhm" },
	{ MODEL_CORE_SANDY_BRIDGE, 0, { 0x3a, 0x3e }, true, "ivb" },
	{ MODEL_CORE_SANDY_BRIDGE, 0, { 0 }, true, "snb" },
	{ MODEL_CORE_HASWELL, 0, { 0x3d, 0x47, 0x4f, 0x56 }, true, "bdw" },
	{ MODEL_CORE_HASWELL, 0, { 0 }, true, "hsw" },
	{ MODEL_CORE_SKYLAKE, 0, { 0 }, true, "skl" },
	{ MODEL_CORE_ICE_LAKE, 0, { 0 }, true, "icl" },
	{ MODEL_CORE_GOLDEN_COVE, 6, { 0x8f, 0xcf, 0x97, 0x9a, 0xb7 }, true, "spr" },
	{ MODEL_CORE_GOLDEN_COVE, 0, { 0 }, false, "spr" },
	{ MODEL_CORE_BONNELL, 0, { 0 }, true, "atom" },
	{ MODEL_CORE_SILVERMONT, 0, { 0x57, 0x85 }, true, "knl" },
	{ MODEL_CORE_SILVERMONT, 0, { 0 }, true, "slm" },
	{ MODEL_CORE_GOLDMONT, 0, { 0x5c, 0x5f }, true, "glm" },
	{ MODEL_CORE_GOLDMONT, 0, { 0 }, false, "glm" },
	{ MODEL_CORE_GRACEMONT, 0, { 0 }, false, "adl_grt" },
	{ MODEL_CORE_GRACEMONT, 0, { 0 }, false, "tmt" },
	{ MODEL_CORE_K7, 6, { 0 }, true, "amd64_k7" },
	{ MODEL_CORE_K7, 0xf, { 0 }, true, "amd64_k8_revg" },
	{ MODEL_CORE_K7, 0x14, { 0 }, true, "amd64_fam14h_bobcat" },
	{ MODEL_CORE_K7, 0x16, { 0 }, true, "amd64_fam16h" },
	{ MODEL_CORE_K7, 0, { 0 }, false, "amd64_fam10h_istanbul" },
	{ MODEL_CORE_BULLDOZER, 0, { 0 }, true, "amd64_fam15h_interlagos" },
	{ MODEL_CORE_ZEN1, 0, { 0 }, true, "amd64_fam17h_zen1" },
	{ MODEL_CORE_ZEN2, 0x17, { 0 }, true, "amd64_fam17h_zen2" },
	{ MODEL_CORE_ZEN2, 0, { 0 }, true, "amd64_fam19h_zen3" },
	{ MODEL_CORE_ZEN4, 0x19, { 0 }, true, "amd64_fam19h_zen4" },
	{ MODEL_CORE_ZEN4, 0, { 0 }, false, "amd64_fam19h_zen4" },
};

static void add_name(void *context, const char *name, uint64_t select)
{
	struct event_names *names = context;
	char *copy = strdup(name);

	if (!copy || !ARRAY_ADD(*names, (struct named_event){ select, copy })) {
		free(copy);
		names->has_failed = true;
	}
}

static void load(struct event_names *names, const struct model_cpu *cpu)
{
	if (names->is_loaded)
		return;
	names->is_loaded = true;
	for (const struct table *table = tables; table < tables + ARRAY_COUNT(tables); table++) {
		if (table->core != cpu->core || (table->family && table->family != cpu->family) ||
		    (table->models[0] &&
		     !memchr(table->models, (int)cpu->model, sizeof(table->models))))
			continue;

		int error = model_codes_visit(table->pmu, add_name, names);
		names->lacks_library = error == TARE_ENOTSUP;
		names->has_failed |= error == TARE_ENOMEM;
		if (names->count) {
			names->is_exact = table->is_exact;
			return;
		}
	}
}

static const struct named_event *find(const struct event_names *names, uint64_t select,
				      uint64_t bits)
{
	for (size_t i = 0; i < names->count; i++)
		if (!((names->items[i].select ^ select) & bits))
			return &names->items[i];
	return NULL;
}

static enum event_match name_umasks(const struct event_names *names, uint64_t select,
				    uint64_t event_bits, struct text *text)
{
	const struct named_event *event = find(names, select, event_bits);
	uint64_t left = select & UMASK_BITS;

	if (!event)
		return MATCH_NONE;
	text_printf(text, "%.*s", (int)strcspn(event->name, ":"), event->name);
	for (; event < names->items + names->count; event++) {
		uint64_t umask = event->select & UMASK_BITS;

		if (!((event->select ^ select) & event_bits) && !(event->select & MODIFIER_BITS) &&
		    !(umask & ~select) && (umask & left)) {
			text_add(text, event->name + strcspn(event->name, ":"));
			left &= ~umask;
		}
	}
	if (left || !(select & UMASK_BITS))
		text_printf(text, " with unit mask 0x%02x", (unsigned)(select >> 8 & 0xff));
	return left || !(select & UMASK_BITS) ? MATCH_EVENT : MATCH_COMBINED;
}

enum event_match name_event(struct event_names *names, const struct model_cpu *cpu, uint64_t select,
			    struct text *text)
{
	uint64_t bits = CODE_BITS | (cpu->pmu == MODEL_PMU_AMD ? AMD_EVENT_BITS : 0);
	const char *own = model_event_name(model_code_event(cpu, select & bits));
	struct text name = { 0 };
	enum event_match match = MATCH_EXACT;

	load(names, cpu);

	const struct named_event *event = find(names, select, bits | MODIFIER_BITS);
	if (!event)
		event = find(names, select & ~MODIFIER_BITS, bits | MODIFIER_BITS);
	if (event)
		text_add(&name, event->name);
	else
		match = name_umasks(names, select, bits & ~UMASK_BITS, &name);
	if (text && own && match >= MATCH_COMBINED && name.length)
		text_printf(text, "%s (%s)", name.data, own);
	else if (text && own)
		text_add(text, own);
	else if (text && name.length)
		text_printf(text, "%s%s", name.data, names->is_exact ? "" : ", on a related core");
	names->has_failed |= name.has_failed;
	text_free(&name);
	return own ? MATCH_EXACT : match;
}

bool event_names_find(struct event_names *names, const struct model_cpu *cpu, const char *name,
		      uint64_t *code)
{
	load(names, cpu);
	foreach (event, *names) {
		*code = event->select & ~CONTROL_BITS;
		if (names->is_exact && words_equal(name, event->name))
			return true;
	}
	return false;
}

void event_names_free(struct event_names *names)
{
	for (size_t i = 0; i < names->count; i++)
		free(names->items[i].name);
	free(names->items);
}

#include "rig.h"

#include "../support/seeded.h"

#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_CPUS 128
#define MAX_DUMP_BYTES (4u << 20)
#define IA32_APIC_BASE 0x1bu
#define APIC_BASE_EXTD 0x400u

struct rig rig;

static struct {
	struct model_cpu cpu;
	char name[128];
} cpus[MAX_CPUS];
static size_t cpu_count;
static uint64_t random_state = 1;

int rig_probe(void)
{
	return port_probe_model(&rig.caps, &rig.port);
}

int rig_boot_cpu(const struct model_cpu *cpu, const char *name)
{
	memset(&rig, 0, sizeof(rig));
	rig.name = name;
	model_init(&rig.model, cpu);
	port_on_model(&rig.port, &rig.model);
	port_share_memory(&rig.model);
	return rig_probe();
}

int rig_boot(const char *profile)
{
	struct model_cpu cpu;

	assert_true(model_cpu_from_profile(&cpu, profile));
	return rig_boot_cpu(&cpu, profile);
}

static void add_dump(const char *path)
{
	static char text[MAX_DUMP_BYTES];
	struct model_dump_report report = { .cpus = 1 };
	FILE *file = fopen(path, "rb");

	assert_non_null(file);

	size_t length = fread(text, 1, sizeof(text), file);
	fclose(file);
	for (uint32_t turn = 0; turn < 2 && turn < report.cpus && cpu_count < MAX_CPUS; turn++) {
		uint32_t index = turn ? report.cpus - 1 : 0;

		if (!model_cpu_from_dump(&cpus[cpu_count].cpu, text, length, index, &report))
			fail_msg("%s: %s", path, report.message);
		snprintf(cpus[cpu_count].name, sizeof(cpus->name), "%s@%u", strrchr(path, '/') + 1,
			 index);
		cpu_count += !turn || cpus[cpu_count].cpu.hybrid;
	}
}

static void load_cpus(void)
{
	const char *folder = getenv("TARE_CPUID_DUMPS");
	const char *name;
	char pattern[4096];
	glob_t found;

	for (; (name = model_profile_name((uint32_t)cpu_count)); cpu_count++) {
		model_cpu_from_profile(&cpus[cpu_count].cpu, name);
		snprintf(cpus[cpu_count].name, sizeof(cpus->name), "%s", name);
	}
	if (!folder) {
		print_message("only the profiles are used: TARE_CPUID_DUMPS is not set\n");
		return;
	}
	snprintf(pattern, sizeof(pattern), "%s/*.{txt,test}", folder);
	assert_int_equal(glob(pattern, GLOB_BRACE, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++)
		add_dump(found.gl_pathv[i]);
	globfree(&found);
}

void for_each_cpu(void (*test)(void))
{
	if (!cpu_count)
		load_cpus();
	for (size_t i = 0; i < cpu_count; i++) {
		int error = rig_boot_cpu(&cpus[i].cpu, cpus[i].name);

		assert_on_cpu(error == (cpus[i].cpu.pmu == MODEL_PMU_NONE ? PMU_ENOPMU : 0));
		seed_random(i + 1);
		if (!error)
			test();
	}
}

int rig_plan(const char *events)
{
	assert_int_equal(pmu_parse_events(&rig.request, events), 0);
	return pmu_plan(&rig.plan, &rig.caps, &rig.request);
}

void rig_start(const char *events)
{
	int error = rig_plan(events);

	if (!error)
		error = pmu_start(&rig.session, &rig.port, &rig.plan);
	if (error)
		fail_msg("on %s: %s (last fault at %#x)", rig.name, pmu_error_text(error),
			 rig.model.fault.address);
}

static bool is_record(enum model_register_kind kind)
{
	return kind == MODEL_REG_LBR_FROM || kind == MODEL_REG_LBR_TO ||
	       kind == MODEL_REG_LBR_INFO || kind == MODEL_REG_LBR_TOS ||
	       kind == MODEL_REG_LAST_BRANCH;
}

void registers_save(struct registers *saved)
{
	struct model_register next;
	uint32_t cursor = 0;

	saved->count = 0;
	while (model_next_register(&rig.model, &cursor, &next)) {
		if (is_record(next.kind))
			continue;
		assert_true(saved->count < MAX_REGISTERS);
		saved->msrs[saved->count] = next.msr;
		saved->values[saved->count++] = next.value;
	}
	saved->cr4 = rig.model.cr4;
	saved->lvt = model_lvt(&rig.model);
}

void assert_restored(const struct registers *saved)
{
	struct registers now;

	registers_save(&now);
	assert_on_cpu(now.count == saved->count && now.cr4 == saved->cr4 && now.lvt == saved->lvt);
	for (uint32_t i = 0; i < now.count && i < saved->count; i++)
		if (now.values[i] != saved->values[i])
			fail_msg("on %s: MSR %#x was %#" PRIx64 " and is %#" PRIx64, rig.name,
				 now.msrs[i], saved->values[i], now.values[i]);
}

uint64_t read_msr(uint32_t msr)
{
	uint64_t value;

	assert_on_cpu(model_rdmsr(&rig.model, msr, &value) == MODEL_OK);
	return value;
}

void write_msr(uint32_t msr, uint64_t value)
{
	assert_on_cpu(model_wrmsr(&rig.model, msr, value) == MODEL_OK);
}

void enter_x2apic_mode(void)
{
	write_msr(IA32_APIC_BASE, read_msr(IA32_APIC_BASE) | APIC_BASE_EXTD);
	assert_int_equal(rig_probe(), 0);
}

uint32_t serve_interrupts(uint64_t address)
{
	uint32_t count = 0, vector;

	while ((vector = model_take_interrupt(&rig.model, true))) {
		assert_on_cpu(vector == (rig.request.delivery ? rig.request.vector : MODEL_NMI));
		assert_on_cpu(pmu_interrupt(&rig.session, address) == 1);
		if (vector != MODEL_NMI)
			assert_on_cpu(pmu_end_of_interrupt(&rig.session) == 0);
		count++;
	}
	return count;
}

uint32_t retire_serving(enum model_event event, uint64_t amount, uint32_t ring)
{
	uint32_t interrupts = 0;

	for (uint64_t done = 0; done < amount;) {
		uint64_t step = model_until_overflow(&rig.model, event, ring);

		step = step < amount - done ? step : amount - done;
		model_retire_event(&rig.model, event, step, ring);
		done += step;
		interrupts += serve_interrupts(done);
	}
	return interrupts;
}

void seed_random(uint64_t seed)
{
	random_state = first_seed() + seed;
}

uint64_t random_bits(void)
{
	uint64_t bits = random_next(&random_state);

	return bits ^ bits >> 32;
}

uint32_t rig_below(uint32_t limit)
{
	return random_below(&random_state, limit);
}

#include "run.h"

#include "os/linux/temporary_folder.h"
#include "report.h"

#include <stdio.h>
#include <string.h>

#define LINEAR_ADDRESS_BITS 48u

static int choose_cpu(struct model_cpu *cpu, const char *choice, const char **stand_in_for)
{
	int error = cpu_choose(cpu, choice);

	if (error)
		return error;
	if (!choice && (cpu->pmu == MODEL_PMU_NONE || cpu->pmu_uncertain)) {
		model_cpu_from_profile(cpu, cpu->vendor == MODEL_VENDOR_AMD ? "zen3" : "skylake");
		*stand_in_for = "this machine's CPUID describes none";
	}
	/* Whatever the CPU was, the program is 64-bit, and so are the addresses that it gives. */
	cpu->has_long_mode = true;
	/* CPUID shows the host's MMX, which on a Pentium promises RDPMC. */
	cpu->has_rdpmc = true;
	if (cpu->linear_address_bits < LINEAR_ADDRESS_BITS)
		cpu->linear_address_bits = LINEAR_ADDRESS_BITS;
	return 0;
}

/* Libraries read one vendor's cache leaves differently from another's, so they get made-up ones. */
static uint32_t cpu_level_for(const struct model_cpu *cpu)
{
	struct model_cpu host;

	cpu_choose(&host, NULL);
	return strcmp(host.vendor_id, cpu->vendor_id) ? launch_host_cpu_level() : 0;
}

static int set_up(struct launch *launch, const struct model_cpu *cpu, uint32_t ring,
		  const char *folder)
{
	if (strlen(folder) >= VIRTUAL_FOLDER_BYTES)
		return fail(TARE_EINVAL, "TMPDIR is too long; set it to a shorter path");
	launch->settings.cpu_level = cpu_level_for(cpu);
	launch->settings.device_bytes = virtual_memory_bytes();

	int error = launch_count(launch);
	if (error)
		return error;

	struct virtual_header *header = launch->device_memory;
	header->setup.cpu = *cpu;
	header->setup.ring = ring;
	snprintf(header->setup.folder, sizeof(header->setup.folder), "%s", folder);
	return virtual_fill_folder(&header->setup);
}

int run_program(const struct run_request *request, const struct output *output,
		struct program_end *end)
{
	const char *stand_in_for = NULL;
	struct text report = { 0 };
	struct temporary_folder folder;
	struct model_cpu cpu;
	struct plan plan;
	struct launch launch = { .command = request->command, .plan = &plan };

	/* @basic is all the exact events. TARE_EVENTS and TARE_OPTIONS are the program's. */
	if (choose_cpu(&cpu, request->cpu, &stand_in_for) ||
	    plan_make_on(&plan, &soft_backend, "@basic", request->options))
		return EXIT_OWN_FAILURE;
	launch_take_signals();
	if (temporary_folder_make(&folder))
		return EXIT_OWN_FAILURE;

	int status = set_up(&launch, &cpu, request->ring, folder.path) ? EXIT_OWN_FAILURE
								       : launch_run(&launch);
	if (!status) {
		const char *cpu_name = cpu.profile[0] ? cpu.profile
				       : request->cpu ? request->cpu
						      : "host";

		run_write_report(&report, output, &launch, cpu_name, stand_in_for);
		status = output_write(output, &report) ? EXIT_OWN_FAILURE : 0;
		text_free(&report);
	}
	*end = launch.end;
	launch_free(&launch);
	temporary_folder_remove(&folder);
	return status;
}

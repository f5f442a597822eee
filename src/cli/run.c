/* tare run: runs a program with a virtual PMU. */
#include "explain/virtual/virtual.h"

#include "base/flags.h"
#include "commands.h"
#include "launch/launch.h"
#include "os/linux/temporary_folder.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LINEAR_ADDRESS_BITS 48u
#define USER_RING 3u

static const char help[] =
	"Usage: tare run [FLAGS] [--] COMMAND [ARGUMENTS]\n"
	"\n"
	"Runs a 64-bit program with a virtual PMU that counts its real instructions. cpuid, "
	"rdmsr,\n"
	"wrmsr, rdpmc, /dev/cpu/N/msr and perf_event_open all work, with no PMU and no "
	"privileges.\n"
	"A register access that would fault stops the program, and is explained.\n"
	"\n" CPU_CHOICE_HELP "  --ring user|kernel  which counters see the program; by default it "
	"is user code, and also\n"
	"                      kernel code once it has run rdmsr or wrmsr\n"
	"  --options TEXT      the library's options, such as sim-l1d=48K:12:64\n"
	"  --format text|json  of the report, which goes to standard error\n"
	"  -o, --output FILE\n"
	"\n" EXIT_STATUS_HELP "\n"
	"Examples:\n"
	"  tare run --cpu core2 -- ./driver_tests\n"
	"  tare run -- ./uses_papi\n";

enum run_flag {
	HELP,
	CPU,
	RING,
	OPTIONS,
	FORMAT,
	OUTPUT,
	RUN_FLAGS
};

struct session {
	struct output output;
	const char *cpu_choice;
	const char *options;
	uint32_t ring;
	bool wants_help;
	struct model_cpu cpu;
	struct plan plan;
	struct launch launch;
	struct event_result events[TARE_MAX_EVENTS];
	struct virtual_outcome outcome;
};

static int set_ring(uint32_t *ring, const char *name)
{
	*ring = words_equal(name, "user") ? USER_RING : 0;
	if (*ring || words_equal(name, "kernel"))
		return 0;
	return fail(TARE_EINVAL, "--ring cannot be '%s'; give user or kernel", name);
}

static int read_flags(struct session *session, char **words)
{
	static const struct flag flags[RUN_FLAGS] = {
		[HELP] = { "--help", 'h', FLAG_PLAIN },
		[CPU] = { "--cpu", 0, FLAG_WITH_VALUE },
		[RING] = { "--ring", 0, FLAG_WITH_VALUE },
		[OPTIONS] = { "--options", 0, FLAG_WITH_VALUE },
		[FORMAT] = { "--format", 0, FLAG_WITH_VALUE },
		[OUTPUT] = { "--output", 'o', FLAG_WITH_VALUE },
	};
	struct flag_reader reader = { "run", flags, RUN_FLAGS, words, NULL };
	int flag, error = 0;

	while (!error && !session->wants_help && (flag = flags_next(&reader)) != RUN_FLAGS) {
		if (flag == CPU)
			session->cpu_choice = reader.value;
		else if (flag == RING)
			error = set_ring(&session->ring, reader.value);
		else if (flag == OPTIONS)
			session->options = reader.value;
		else if (flag == FORMAT)
			error = output_set_format(&session->output, reader.value, FORMAT_JSON);
		else if (flag == OUTPUT)
			session->output.path = reader.value;
		else
			error = flag < 0 ? flag : 0;
		session->wants_help = flag == HELP;
	}
	session->launch.command = reader.words;
	if (!error && !session->wants_help && !*reader.words)
		return fail(TARE_EINVAL, "no program to run; name one, as in 'tare run -- ./test'");
	return error;
}

static int choose_cpu(struct session *session)
{
	struct model_cpu *cpu = &session->cpu;
	int error = cpu_choose(cpu, session->cpu_choice);

	if (error)
		return error;
	if (!session->cpu_choice && (cpu->pmu == MODEL_PMU_NONE || cpu->pmu_uncertain)) {
		model_cpu_from_profile(cpu, cpu->vendor == MODEL_VENDOR_AMD ? "zen3" : "skylake");
		session->outcome.stand_in_for = "this machine's CPUID describes none";
	}
	/* Whatever the CPU was, the program is 64-bit, and so are the addresses that it gives. */
	cpu->has_long_mode = true;
	/* CPUID shows the host's MMX, which on a Pentium promises RDPMC. */
	cpu->has_rdpmc = true;
	if (cpu->linear_address_bits < LINEAR_ADDRESS_BITS)
		cpu->linear_address_bits = LINEAR_ADDRESS_BITS;
	session->outcome.cpu_name = cpu->profile[0]	  ? cpu->profile
				    : session->cpu_choice ? session->cpu_choice
							  : "host";
	return 0;
}

/* Libraries read one vendor's cache leaves differently from another's, so they get made-up ones. */
static uint32_t cpu_level_for(const struct model_cpu *cpu)
{
	struct model_cpu host;

	cpu_choose(&host, NULL);
	return strcmp(host.vendor_id, cpu->vendor_id) ? launch_host_cpu_level() : 0;
}

static void note_estimate(struct virtual_outcome *outcome, enum event_id event, const char *reason)
{
	outcome->estimated = reason;
	outcome->has_estimated_instructions |= event == EVENT_INSTRUCTIONS;
}

static int follow(struct session *session, const struct virtual_log *log)
{
	struct event_result *events = session->events;
	struct launch *launch = &session->launch;
	int status = launch_run(launch);

	if (status)
		return status;
	launch_read(launch, events);
	session->outcome.command = launch->command;
	session->outcome.log = log;
	session->outcome.uncounted = events[0].quality == TARE_INVALID ? events[0].reason : NULL;
	for (uint32_t i = 0; i < session->plan.events.count; i++)
		if (events[i].quality == TARE_ESTIMATED)
			note_estimate(&session->outcome, session->plan.events.events[i].id,
				      events[i].reason);
	session->outcome.shortage = launch->shortage;
	session->outcome.end = launch->end;

	struct text report = { 0 };
	virtual_write_report(&report, &session->output, &session->outcome);
	status = output_write(&session->output, &report) ? EXIT_OWN_FAILURE : 0;
	text_free(&report);
	return status;
}

/* Gives 0 or an exit status, with the error set. */
static int run_in_folder(struct session *session, const char *folder)
{
	struct launch *launch = &session->launch;

	if (strlen(folder) >= VIRTUAL_FOLDER_BYTES)
		return fail(EXIT_OWN_FAILURE, "TMPDIR is too long; set it to a shorter path");
	launch->plan = &session->plan;
	launch->settings.cpu_level = cpu_level_for(&session->cpu);
	launch->settings.device_bytes = virtual_memory_bytes();
	if (launch_count(launch))
		return EXIT_OWN_FAILURE;

	struct virtual_header *header = launch->device_memory;
	header->setup.cpu = session->cpu;
	header->setup.ring = session->ring;
	snprintf(header->setup.folder, sizeof(header->setup.folder), "%s", folder);

	int status = virtual_fill_folder(&header->setup) ? EXIT_OWN_FAILURE
							 : follow(session, &header->log);
	launch_free(launch);
	return status;
}

int run_command(char **words)
{
	struct session session = { .output.fd = STDERR_FILENO, .ring = VIRTUAL_RING_BY_CONDUCT };
	struct temporary_folder folder;

	if (read_flags(&session, words))
		return output_error(EXIT_OWN_FAILURE);
	if (session.wants_help)
		return output_string(STDOUT_FILENO, help) ? output_error(EXIT_OWN_FAILURE) : 0;
	/* Its @basic is all the exact events. The environment's events and options are the
	 * program's. */
	if (choose_cpu(&session) ||
	    plan_make_on(&session.plan, &soft_backend, "@basic",
			 session.options ? session.options : "") ||
	    output_settle(&session.output, FORMAT_JSON))
		return output_error(EXIT_OWN_FAILURE);
	launch_take_signals();
	if (temporary_folder_make(&folder))
		return output_error(EXIT_OWN_FAILURE);

	int status = run_in_folder(&session, folder.path);
	temporary_folder_remove(&folder);
	return status ? output_error(status) : launch_imitate_end(&session.launch.end);
}

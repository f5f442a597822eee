/* Reads the command line, and chooses between the CPU's PMU and the model. */
#include "machine.h"
#include "measure.h"
#include "scaffold/stepper.h"

#define DEFAULT_PROFILE "core2"
#define MULTIBOOT_HAS_COMMAND_LINE 0x4u
/* Its high half is reserved where it exists at all, so even QEMU faults on a write there. */
#define IA32_PKRS 0x6e1u

struct multiboot_information {
	uint32_t flags, low_memory, high_memory, boot_device, command_line;
};

struct options {
	const char *profile; /* NULL to try the CPU first */
	bool dumps_trace;
};

_Noreturn void kernel_main(const struct multiboot_information *information);

/* The rest of the word, or NULL if it starts otherwise. */
static const char *after(const char *word, const char *prefix)
{
	while (*prefix)
		if (*word++ != *prefix++)
			return NULL;
	return word;
}

/* Other words are passed over, since some loaders put the kernel's path first. */
static void read_options(struct options *options, char *line)
{
	while (*line) {
		const char *word = line;

		while (*line && *line != ' ')
			line++;
		if (*line)
			*line++ = '\0';
		if (after(word, "cpu="))
			options->profile = after(word, "cpu=");
		else if (after(word, "dump") && !*after(word, "dump"))
			options->dumps_trace = true;
	}
}

static bool find_real_pmu(struct pmu_port *port, struct pmu_caps *caps)
{
	measure_make_port(port);
	if (pmu_probe(caps, port)) {
		print("this CPU has no PMU: %s\n", pmu_absence_text(caps->absence));
		return false;
	}
	print("source: this CPU's PMU, with %d counters\n", pmu_count_counters(caps->counters));
	return true;
}

_Noreturn void kernel_main(const struct multiboot_information *information)
{
	static struct pmu_port port;
	static struct pmu_caps caps;
	struct options options = { 0 };

	machine_start();
	print("tare's example kernel, %d-bit\n", (int)sizeof(void *) * 8);
	print("a write to a reserved MSR bit %s\n", machine_write_msr(NULL, IA32_PKRS, 1ull << 63)
							    ? "faults, and the kernel recovers"
							    : "is ignored");
	if (information->flags & MULTIBOOT_HAS_COMMAND_LINE)
		read_options(&options, (char *)(uintptr_t)information->command_line);

	bool is_real = !options.profile && find_real_pmu(&port, &caps);
	if (!is_real &&
	    !stepper_start(&port, &caps, options.profile ? options.profile : DEFAULT_PROFILE))
		machine_exit(false);

	bool has_succeeded = measure_all(&port, &caps, options.dumps_trace);
	if (!is_real)
		has_succeeded &= stepper_finish();
	print("%s\n", has_succeeded ? "done" : "FAILED");
	machine_exit(has_succeeded);
}

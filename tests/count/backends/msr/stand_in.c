#include "stand_in.h"

#include "ports/port_dev_cpu.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_FDS 1024
#define CPUS (sizeof(machine->cpus) / sizeof(*machine->cpus))

int __wrap_dev_cpu_open(struct dev_cpu *device, uint32_t cpu);

static struct stand_in *machine;
static struct model *models_by_fd[MAX_FDS];

static int open_file(int flags)
{
	const char *path = getenv(STAND_IN_VARIABLE);

	return path ? open(path, O_RDWR | O_CLOEXEC | flags, 0600) : -1;
}

static struct stand_in *map_file(int flags)
{
	int fd = open_file(flags);

	if (fd < 0 || ftruncate(fd, sizeof(*machine)))
		abort();
	machine = mmap(NULL, sizeof(*machine), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (machine == MAP_FAILED)
		abort();
	return machine;
}

struct stand_in *stand_in_create(const char *profile)
{
	struct model_cpu cpu;

	if (!model_cpu_from_profile(&cpu, profile))
		abort();
	model_init(&map_file(O_CREAT | O_TRUNC)->at_reset, &cpu);
	return machine;
}

struct stand_in *stand_in_find(void)
{
	return machine ? machine : map_file(0);
}

void stand_in_become_guest(void)
{
	struct model_cpu *cpu = &stand_in_find()->at_reset.cpu;

	for (uint32_t i = 0; i < cpu->leaf_count; i++)
		cpu->leaves[i].ecx |= (uint32_t)(cpu->leaves[i].leaf == 1) << 31;
}

struct model *stand_in_cpu(uint32_t cpu)
{
	if (!stand_in_find()->is_booted[cpu])
		machine->cpus[cpu] = machine->at_reset;
	machine->is_booted[cpu] = true;
	return &machine->cpus[cpu];
}

void stand_in_retire(enum model_event event, uint64_t amount, uint32_t ring)
{
	model_retire_event(stand_in_cpu((uint32_t)sched_getcpu()), event, amount, ring);
}

bool stand_in_is_untouched(void)
{
	struct model_register at_reset, now;

	stand_in_find();
	for (uint32_t cpu = 0; cpu < CPUS; cpu++) {
		uint32_t cursor = 0;

		while (machine->is_booted[cpu] &&
		       model_next_register(&machine->at_reset, &cursor, &at_reset)) {
			model_find_register(&machine->cpus[cpu], at_reset.msr, &now);
			if (now.value != at_reset.value)
				return false;
		}
	}
	return true;
}

static struct model *model_of(const void *device)
{
	return models_by_fd[((const struct dev_cpu *)device)->fd];
}

static void run_cpuid(void *device, uint32_t leaf, uint32_t subleaf, uint32_t out[4])
{
	model_cpuid(model_of(device), leaf, subleaf, out);
}

static int read_msr(void *device, uint32_t msr, uint64_t *value)
{
	model_retire_event(model_of(device), MODEL_INSTRUCTIONS, machine->read_cost, 3);
	model_retire_event(model_of(device), MODEL_BRANCHES, machine->read_cost, 3);
	return model_rdmsr(model_of(device), msr, value);
}

static int write_msr(void *device, uint32_t msr, uint64_t value)
{
	((struct dev_cpu *)device)->write_errno = machine->write_errno;
	return machine->write_errno || model_wrmsr(model_of(device), msr, value);
}

int __wrap_dev_cpu_open(struct dev_cpu *device, uint32_t cpu)
{
	device->fd = stand_in_find()->open_errno ? -1 : open_file(0);
	if (device->fd < 0)
		return machine->open_errno ? machine->open_errno : errno;
	models_by_fd[device->fd] = stand_in_cpu(cpu);
	device->port.context = device;
	device->port.cpuid = run_cpuid;
	device->port.read_msr = read_msr;
	device->port.write_msr = write_msr;
	return 0;
}

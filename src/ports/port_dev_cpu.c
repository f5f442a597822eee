#include "port_dev_cpu.h"

#include <cpuid.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>

static void run_cpuid(void *context, uint32_t leaf, uint32_t subleaf, uint32_t out[4])
{
	(void)context;
	__cpuid_count(leaf, subleaf, out[0], out[1], out[2], out[3]);
}

/* The file's offset is the register's number. */
static int read_msr(void *context, uint32_t msr, uint64_t *value)
{
	const struct dev_cpu *device = context;

	return linux_call(SYS_pread64, device->fd, (long)value, sizeof(*value), msr) !=
	       sizeof(*value);
}

static int write_msr(void *context, uint32_t msr, uint64_t value)
{
	struct dev_cpu *device = context;
	long result = linux_call(SYS_pwrite64, device->fd, (long)&value, sizeof(value), msr);

	if (result < 0)
		device->write_errno = (int)-result;
	return result != sizeof(value);
}

int dev_cpu_open(struct dev_cpu *device, uint32_t cpu)
{
	char path[sizeof(DEV_CPU_PATH_FORMAT) + 10];

	snprintf(path, sizeof(path), DEV_CPU_PATH_FORMAT, cpu);
	*device = (struct dev_cpu){ .port = { .context = device,
					      .cpuid = run_cpuid,
					      .read_msr = read_msr,
					      .write_msr = write_msr } };
	device->fd = open(path, O_RDWR | O_CLOEXEC);
	return device->fd < 0 ? errno : 0;
}

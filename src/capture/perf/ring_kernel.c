#include "ring_kernel.h"

#include "count/backends/perf/perf.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The list is as "0-3,8,10-11". */
static uint32_t read_online_cpus(int cpus[RING_MAX_CPUS])
{
	FILE *file = fopen("/sys/devices/system/cpu/online", "re");
	char *range = NULL, *end;
	size_t capacity = 0;
	uint32_t count = 0;

	if (!file)
		return 0;
	while (getdelim(&range, &capacity, ',', file) > 0) {
		long cpu = strtol(range, &end, 10);
		long last = *end == '-' ? strtol(end + 1, NULL, 10) : cpu;

		while (cpu <= last && count < RING_MAX_CPUS)
			cpus[count++] = (int)cpu++;
	}
	free(range);
	fclose(file);
	return count;
}

uint32_t ring_kernel_cpus(int cpus[RING_MAX_CPUS])
{
	uint32_t count = read_online_cpus(cpus);
	long guess = count ? 0 : sysconf(_SC_NPROCESSORS_CONF);

	for (; count < guess && count < RING_MAX_CPUS; count++)
		cpus[count] = (int)count;
	return count;
}

/* The kernel lists this PMU only where the CPU has the store and page-table isolation is off. */
bool ring_kernel_has_bts(void)
{
	return !access(PERF_DEVICES_PATH "/intel_bts", F_OK);
}

int ring_kernel_open(const struct perf_event_attr *attribute, int process, int cpu)
{
	if (perf_seccomp_kills())
		return -EPERM;

	long fd = syscall(SYS_perf_event_open, attribute, process, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : (int)fd;
}

bool ring_kernel_redirect(int fd, int owner, uint64_t *id)
{
	return !ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, owner) && !ioctl(fd, PERF_EVENT_IOC_ID, id);
}

struct perf_event_mmap_page *ring_kernel_map(int fd, size_t data_bytes)
{
	void *ring = mmap(NULL, PAGE_BYTES + data_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return ring == MAP_FAILED ? NULL : ring;
}

bool ring_kernel_wait(struct pollfd *rings, size_t count, int timeout_ms)
{
	return poll(rings, count, timeout_ms) <= 0 || !(rings[0].revents & POLLHUP);
}

void ring_kernel_disable(int fd)
{
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
}

long ring_kernel_read(int fd, void *buffer, size_t bytes)
{
	return read(fd, buffer, bytes);
}

#include "kernel.h"

#include "base/units.h"
#include "os/linux/system_call.h"

#include <cpuid.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CPUID_HYPERVISOR (1u << 31)

int perf_kernel_open(const struct perf_event_attr *attribute, int process, int leader)
{
	if (perf_seccomp_kills())
		return -EPERM;

	long fd =
		syscall(SYS_perf_event_open, attribute, process, -1, leader, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : (int)fd;
}

void perf_kernel_close(int fd)
{
	close(fd);
}

void perf_kernel_enable_group(int leader)
{
	ioctl(leader, PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP);
}

long perf_kernel_read(int fd, void *buffer, size_t bytes)
{
	return linux_call(SYS_read, fd, (long)buffer, (long)bytes, 0);
}

const volatile struct perf_event_mmap_page *perf_kernel_map(int fd)
{
	void *page = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 0);

	return page == MAP_FAILED ? NULL : page;
}

void perf_kernel_unmap(const volatile struct perf_event_mmap_page *page)
{
	munmap((void *)page, PAGE_BYTES);
}

bool perf_kernel_setting(const char *path, const char *label, int *value)
{
	FILE *file = fopen(path, "re");
	size_t label_length = label ? strlen(label) : 0;
	bool is_found = false;
	char line[256];

	if (!file)
		return false;
	while (!is_found && fgets(line, sizeof(line), file))
		is_found = !label || !strncmp(line, label, label_length);
	fclose(file);
	if (is_found)
		*value = (int)strtol(line + label_length, NULL, 10);
	return is_found;
}

bool perf_kernel_is_guest(void)
{
	unsigned eax, ebx, ecx, edx;

	__cpuid(1, eax, ebx, ecx, edx);
	return ecx & CPUID_HYPERVISOR;
}

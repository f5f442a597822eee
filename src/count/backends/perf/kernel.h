/* Every contact with the kernel's perf_event interface, so that tests can stand in for it. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>

/* Gives a descriptor or a negative errno. `process` 0 is this thread; `leader` -1 is none. */
int perf_kernel_open(const struct perf_event_attr *attribute, int process, int leader);
void perf_kernel_close(int fd);
void perf_kernel_enable_group(int leader);
/* Gives the bytes read or a negative errno. It touches no vector register. */
long perf_kernel_read(int fd, void *buffer, size_t bytes);
/* The event's first page, or NULL. */
const volatile struct perf_event_mmap_page *perf_kernel_map(int fd);
void perf_kernel_unmap(const volatile struct perf_event_mmap_page *page);
/* The number in a file under /proc or /sys: at its start, or after `label` if that is not NULL. */
bool perf_kernel_setting(const char *path, const char *label, int *value);
/* Whether it runs under a hypervisor. */
bool perf_kernel_is_guest(void);

/* Whether perf_event_open would be this thread's death. Ask before making that call directly. */
bool perf_seccomp_kills(void);

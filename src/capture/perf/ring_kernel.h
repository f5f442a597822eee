/* Every contact that sampling has with the kernel, so that tests can stand in for it. */
#pragma once

#include "base/units.h"

#include <linux/perf_event.h>
#include <poll.h>
#include <stdbool.h>

#define RING_MAX_CPUS 8192u

/* Gives how many CPUs are online, and their numbers. */
uint32_t ring_kernel_cpus(int cpus[RING_MAX_CPUS]);
bool ring_kernel_has_bts(void);
/* Gives a descriptor or a negative errno. `process` 0 is this thread; `cpu` -1 is any. */
int ring_kernel_open(const struct perf_event_attr *attribute, int process, int cpu);
/* Sends the event's records to the ring of `owner`, and finds the id that they will have. */
bool ring_kernel_redirect(int fd, int owner, uint64_t *id);
/* The control page and then the data; or NULL. It is undone by munmap. */
struct perf_event_mmap_page *ring_kernel_map(int fd, size_t data_bytes);
/* Until a ring is filling up, or every watched task has gone, which gives false. */
bool ring_kernel_wait(struct pollfd *rings, size_t count, int timeout_ms);
void ring_kernel_disable(int fd);
/* Gives the bytes read, or -1. */
long ring_kernel_read(int fd, void *buffer, size_t bytes);

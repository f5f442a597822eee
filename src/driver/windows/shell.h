/* The parts of tare.sys round the dispatcher. */
#pragma once

#include "driver/driver.h"

#include <ntddk.h>

/* The one driver. */
extern struct driver shell_driver;

DRIVER_INITIALIZE DriverEntry;

/* Makes a device that only administrators and the system can open. */
NTSTATUS device_create(DRIVER_OBJECT *driver, UNICODE_STRING *name, DEVICE_OBJECT **device);

/* A function that not every kernel has, or NULL. */
void (*system_find(const wchar_t *name))(void);
/* Fills in what has nothing to do with the PMU: the CPUs, memory and the lock. */
void system_fill_host(struct driver_host *host);

/* Fills in the rest, and puts it away. A test build has these two on the model. */
NTSTATUS hardware_open(struct driver_host *host);
void hardware_close(void);

/* Has the host's hook and unhook run in the system's process, whichever client asks. */
NTSTATUS hook_owner_open(struct driver_host *host, DEVICE_OBJECT *device);
void hook_owner_close(void);

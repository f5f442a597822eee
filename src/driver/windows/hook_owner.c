/*
 * Windows gives the counters' interrupt to a process, and lets only that process give it back. But
 * the first client to need it is not always the last, and a handler that stayed hooked would crash
 * the machine once the driver was unloaded. So both are done by a thread of the system's process.
 *
 * That is also where other drivers hook it, and Windows lets a process replace its own handler with
 * no word. It refuses any other process, though, so the client's is asked to try first.
 */
#include "shell.h"

/* The dispatcher's lock lets only one request at a time use these. */
static PIO_WORKITEM work_item;
static KEVENT done;
static bool (*hardware_hook)(void);
static void (*hardware_unhook)(void);
static bool is_hooked;

static void NTAPI switch_hook(DEVICE_OBJECT *device, void *unused)
{
	(void)device, (void)unused;
	if (is_hooked)
		hardware_unhook();
	is_hooked = !is_hooked && hardware_hook();
	KeSetEvent(&done, IO_NO_INCREMENT, FALSE);
}

static void switch_as_system(void)
{
	IoQueueWorkItem(work_item, switch_hook, DelayedWorkQueue, NULL);
	KeWaitForSingleObject(&done, Executive, KernelMode, FALSE, NULL);
}

static bool hook(void)
{
	if (!hardware_hook())
		return false;
	hardware_unhook();
	switch_as_system();
	return is_hooked;
}

NTSTATUS hook_owner_open(struct driver_host *host, DEVICE_OBJECT *device)
{
	/* Made now, so that unhooking cannot fail for want of memory. */
	work_item = IoAllocateWorkItem(device);
	if (!work_item)
		return STATUS_INSUFFICIENT_RESOURCES;
	KeInitializeEvent(&done, SynchronizationEvent, FALSE);
	hardware_hook = host->hook;
	hardware_unhook = host->unhook;
	host->hook = hook;
	host->unhook = switch_as_system;
	return STATUS_SUCCESS;
}

void hook_owner_close(void)
{
	if (work_item)
		IoFreeWorkItem(work_item);
}

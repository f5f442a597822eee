/* The test build of the driver: the real shell, on the model, taking a test's orders as well. */
#include "model_host.h"
#include "shell.h"

DRIVER_INITIALIZE TestDriverEntry;

static DRIVER_DISPATCH *real_dispatch;

static struct driver_host on_model;
static HANDLE hooking_process;

static bool hook(void)
{
	hooking_process = PsGetCurrentProcessId();
	return on_model.hook();
}

/* As in Windows's HAL, only the process that hooked can unhook. */
static void unhook(void)
{
	if (PsGetCurrentProcessId() == hooking_process)
		on_model.unhook();
}

NTSTATUS hardware_open(struct driver_host *host)
{
	if (!model_host_open(host, &shell_driver))
		return STATUS_NO_MEMORY;
	on_model = *host;
	host->hook = hook;
	host->unhook = unhook;
	return STATUS_SUCCESS;
}

void hardware_close(void)
{
	model_host_close();
}

/* Wine runs a driver's requests in one thread, so the model needs no lock. */
static NTSTATUS NTAPI take_order(DEVICE_OBJECT *device, IRP *irp)
{
	const IO_STACK_LOCATION *location = IoGetCurrentIrpStackLocation(irp);

	if (location->Parameters.DeviceIoControl.IoControlCode != ORDER_CODE ||
	    location->Parameters.DeviceIoControl.InputBufferLength != sizeof(struct order) ||
	    location->Parameters.DeviceIoControl.OutputBufferLength != sizeof(struct order_reply))
		return real_dispatch(device, irp);

	struct order order = *(const struct order *)irp->AssociatedIrp.SystemBuffer;
	model_host_obey(&order, irp->AssociatedIrp.SystemBuffer);
	irp->IoStatus.Status = STATUS_SUCCESS;
	irp->IoStatus.Information = sizeof(struct order_reply);
	IoCompleteRequest(irp, IO_NO_INCREMENT);
	return STATUS_SUCCESS;
}

NTSTATUS NTAPI TestDriverEntry(DRIVER_OBJECT *driver, UNICODE_STRING *registry_path)
{
	NTSTATUS status = DriverEntry(driver, registry_path);

	real_dispatch = driver->MajorFunction[IRP_MJ_DEVICE_CONTROL];
	driver->MajorFunction[IRP_MJ_DEVICE_CONTROL] = take_order;
	return status;
}

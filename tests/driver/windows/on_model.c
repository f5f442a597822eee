/* The test build of the driver: the real shell, on the model, taking a test's orders as well. */
#include "driver/windows/shell.h"
#include "model_host.h"

DRIVER_INITIALIZE TestDriverEntry;

static DRIVER_DISPATCH *real_dispatch;

static struct driver_host on_model;
static HANDLE system_process, hooking_process;

/* Windows's HAL has one handler. The process that set it may replace it, and no other may. */
static bool hook(void)
{
	if (hooking_process && hooking_process != PsGetCurrentProcessId())
		return false;
	if (!on_model.hook())
		return false;
	hooking_process = PsGetCurrentProcessId();
	return true;
}

static void unhook(void)
{
	if (PsGetCurrentProcessId() != hooking_process)
		return;
	on_model.unhook();
	hooking_process = NULL;
}

NTSTATUS hardware_open(struct driver_host *host)
{
	if (!model_host_open(host, &shell_driver))
		return STATUS_NO_MEMORY;
	on_model = *host;
	system_process = PsGetCurrentProcessId();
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
	if (order.kind == ORDER_RESET)
		hooking_process = order.amount & HOST_HAS_OTHER_HOOK ? system_process : NULL;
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

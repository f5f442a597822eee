/* The WDM shell: it passes each handle's requests to the dispatcher, one at a time. */
#include "shell.h"

struct handle {
	KMUTEX mutex;
	struct driver_client client;
};

struct driver shell_driver;
static struct driver_host host;
static UNICODE_STRING link_name = RTL_CONSTANT_STRING(L"\\DosDevices\\" DRIVER_NAME);

static NTSTATUS complete(IRP *irp, NTSTATUS status, size_t bytes)
{
	irp->IoStatus.Status = status;
	irp->IoStatus.Information = bytes;
	IoCompleteRequest(irp, IO_NO_INCREMENT);
	return status;
}

static NTSTATUS NTAPI on_create(DEVICE_OBJECT *device, IRP *irp)
{
	FILE_OBJECT *file = IoGetCurrentIrpStackLocation(irp)->FileObject;

	(void)device;
	if (file->FileName.Length)
		return complete(irp, STATUS_OBJECT_NAME_NOT_FOUND, 0);

	struct handle *handle = host.allocate(sizeof(*handle));
	if (!handle)
		return complete(irp, STATUS_INSUFFICIENT_RESOURCES, 0);
	KeInitializeMutex(&handle->mutex, 0);
	handle->client = (struct driver_client){ .driver = &shell_driver };
	file->FsContext = handle;
	return complete(irp, STATUS_SUCCESS, 0);
}

/* Waits for the handle's other requests. NULL if the request is not for a handle of ours. */
static struct handle *enter(IRP *irp)
{
	FILE_OBJECT *file = IoGetCurrentIrpStackLocation(irp)->FileObject;
	struct handle *handle = file ? file->FsContext : NULL;

	if (handle)
		KeWaitForSingleObject(&handle->mutex, Executive, KernelMode, FALSE, NULL);
	return handle;
}

/* Windows sends a cleanup when the handle closes or its process dies. Wine sends only the close. */
static NTSTATUS NTAPI on_cleanup_or_close(DEVICE_OBJECT *device, IRP *irp)
{
	struct handle *handle = enter(irp);

	(void)device;
	if (handle) {
		driver_close(&handle->client);
		KeReleaseMutex(&handle->mutex, FALSE);
		if (IoGetCurrentIrpStackLocation(irp)->MajorFunction == IRP_MJ_CLOSE)
			host.release(handle);
	}
	return complete(irp, STATUS_SUCCESS, 0);
}

/* Every code that the dispatcher knows is METHOD_BUFFERED, so no client's address is ever used. */
static NTSTATUS NTAPI on_request(DEVICE_OBJECT *device, IRP *irp)
{
	static const NTSTATUS statuses[] = {
		[DRIVER_ANSWERED] = STATUS_SUCCESS,
		[DRIVER_UNKNOWN_CODE] = STATUS_INVALID_DEVICE_REQUEST,
		[DRIVER_BAD_INPUT_LENGTH] = STATUS_INVALID_PARAMETER,
		[DRIVER_SHORT_OUTPUT] = STATUS_BUFFER_TOO_SMALL,
		[DRIVER_CLOSED] = STATUS_FILE_CLOSED,
	};
	const IO_STACK_LOCATION *location = IoGetCurrentIrpStackLocation(irp);
	struct driver_message message = {
		.code = location->Parameters.DeviceIoControl.IoControlCode,
		.buffer = irp->AssociatedIrp.SystemBuffer,
		.input_bytes = location->Parameters.DeviceIoControl.InputBufferLength,
		.output_bytes = location->Parameters.DeviceIoControl.OutputBufferLength,
	};
	struct handle *handle = enter(irp);

	(void)device;
	if (!handle)
		return complete(irp, STATUS_INVALID_DEVICE_REQUEST, 0);

	enum driver_outcome outcome = driver_dispatch(&handle->client, &message);
	KeReleaseMutex(&handle->mutex, FALSE);
	return complete(irp, statuses[outcome], message.written_bytes);
}

/* Windows unloads a driver only once its last handle has closed, so nothing is running. */
static void NTAPI on_unload(DRIVER_OBJECT *driver)
{
	IoDeleteSymbolicLink(&link_name);
	hook_owner_close();
	IoDeleteDevice(driver->DeviceObject);
	hardware_close();
}

static NTSTATUS publish(DRIVER_OBJECT *driver)
{
	UNICODE_STRING name = RTL_CONSTANT_STRING(L"\\Device\\" DRIVER_NAME);
	DEVICE_OBJECT *device;
	NTSTATUS status = device_create(driver, &name, &device);

	if (!NT_SUCCESS(status))
		return status;
	status = hook_owner_open(&host, device);
	if (NT_SUCCESS(status))
		status = IoCreateSymbolicLink(&link_name, &name);
	if (!NT_SUCCESS(status)) {
		hook_owner_close();
		IoDeleteDevice(device);
	}
	return status;
}

NTSTATUS NTAPI DriverEntry(DRIVER_OBJECT *driver, UNICODE_STRING *registry_path)
{
	(void)registry_path;
	system_fill_host(&host);

	NTSTATUS status = hardware_open(&host);
	if (!NT_SUCCESS(status))
		return status;
	shell_driver.host = &host;
	driver->MajorFunction[IRP_MJ_CREATE] = on_create;
	driver->MajorFunction[IRP_MJ_CLEANUP] = on_cleanup_or_close;
	driver->MajorFunction[IRP_MJ_CLOSE] = on_cleanup_or_close;
	driver->MajorFunction[IRP_MJ_DEVICE_CONTROL] = on_request;
	driver->DriverUnload = on_unload;
	status = publish(driver);
	if (!NT_SUCCESS(status))
		hardware_close();
	return status;
}

/* The device, which is for administrators and the system from the moment that it can be opened. */
#include "access_list.h"
#include "shell.h"

typedef NTSTATUS NTAPI secure_creator(DRIVER_OBJECT *, ULONG, UNICODE_STRING *, DEVICE_TYPE, ULONG,
				      BOOLEAN, const UNICODE_STRING *, const GUID *,
				      DEVICE_OBJECT **);

/* These two are in ntifs.h, which cannot be included beside ntddk.h. */
NTKERNELAPI NTSTATUS NTAPI ObOpenObjectByPointer(void *, ULONG, ACCESS_STATE *, ACCESS_MASK,
						 POBJECT_TYPE, KPROCESSOR_MODE, HANDLE *);
NTSYSAPI NTSTATUS NTAPI ZwSetSecurityObject(HANDLE, SECURITY_INFORMATION, void *);

/* No one can open a device before DriverEntry returns, so there is no gap between the two steps. */
static NTSTATUS create_then_protect(DRIVER_OBJECT *driver, UNICODE_STRING *name,
				    DEVICE_OBJECT **device)
{
	HANDLE handle;
	NTSTATUS status = IoCreateDevice(driver, 0, name, FILE_DEVICE_UNKNOWN,
					 FILE_DEVICE_SECURE_OPEN, FALSE, device);

	if (!NT_SUCCESS(status))
		return status;
	status = ObOpenObjectByPointer(*device, OBJ_KERNEL_HANDLE, NULL, WRITE_DAC, NULL,
				       KernelMode, &handle);
	if (NT_SUCCESS(status)) {
		status = ZwSetSecurityObject(handle, DACL_SECURITY_INFORMATION,
					     (void *)access_descriptor);
		ZwClose(handle);
	}
	if (!NT_SUCCESS(status))
		IoDeleteDevice(*device);
	return status;
}

NTSTATUS device_create(DRIVER_OBJECT *driver, UNICODE_STRING *name, DEVICE_OBJECT **device)
{
	/* A class of tare's own, so that no other class's settings can loosen the access list. */
	static const GUID class = {
		0x6b1f0c52, 0x9d3e, 0x4a77, { 0x8c, 0x41, 0x2e, 0x5d, 0x90, 0xb3, 0x7a, 0xe6 }
	};
	static const UNICODE_STRING access = RTL_CONSTANT_STRING(ACCESS_TEXT);
	secure_creator *create = (secure_creator *)system_find(L"IoCreateDeviceSecure");

	if (!create)
		return create_then_protect(driver, name, device);
	return create(driver, 0, name, FILE_DEVICE_UNKNOWN, FILE_DEVICE_SECURE_OPEN, FALSE, &access,
		      &class, device);
}

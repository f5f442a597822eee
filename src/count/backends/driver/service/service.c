#include "service.h"

#include "base/error.h"
#include "os/windows/windows_os.h"
#include "service_errors.h"

#include "driver/protocol.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <winsvc.h>

#define FILE_NAME DRIVER_NAME L".sys"
#define STOP_WAIT_MS 5000u
#define STOP_POLL_MS 50u

static int fail_to(const char *verb, DWORD error)
{
	char reason[WINDOWS_REASON_BYTES];
	int code = error == ERROR_ACCESS_DENIED ? TARE_EACCES : TARE_EIO;

	if (driver_explain(error))
		return fail(code, "cannot %s the driver (error %lu): %s", verb, error,
			    driver_explain(error));
	return fail(code, "cannot %s the driver (error %lu): %s; see Windows's System log", verb,
		    error, windows_reason(reason, error));
}

/* NULL, with Windows's error set, if it cannot be had. */
static SC_HANDLE open_service(DWORD access)
{
	SC_HANDLE manager = OpenSCManagerW(NULL, NULL, SC_MANAGER_CONNECT);
	SC_HANDLE service = manager ? OpenServiceW(manager, DRIVER_NAME, access) : NULL;
	DWORD error = GetLastError();

	if (manager)
		CloseServiceHandle(manager);
	SetLastError(error);
	return service;
}

/* Gives 0, or the Windows error of what has just failed. `service` may be NULL. */
static DWORD close_service(SC_HANDLE service, bool has_succeeded)
{
	DWORD error = has_succeeded ? 0 : GetLastError();

	if (service)
		CloseServiceHandle(service);
	return error;
}

int service_find_state(enum service_state *state)
{
	SERVICE_STATUS status = { 0 };
	SC_HANDLE service = open_service(SERVICE_QUERY_STATUS);
	DWORD error = close_service(service, service && QueryServiceStatus(service, &status));

	if (error)
		*state = SERVICE_IS_ABSENT;
	else if (status.dwCurrentState == SERVICE_STOPPED)
		*state = SERVICE_IS_STOPPED;
	else
		*state = status.dwCurrentState == SERVICE_STOP_PENDING ? SERVICE_IS_STOPPING
								       : SERVICE_IS_RUNNING;
	return error && error != ERROR_SERVICE_DOES_NOT_EXIST ? fail_to("find", error) : 0;
}

/* A 32-bit program sees another System32 than the kernel does. */
static int check_width(const char *verb)
{
	BOOL is_emulated = FALSE;

	if (IsWow64Process(GetCurrentProcess(), &is_emulated) && is_emulated)
		return fail(TARE_ENOTSUP,
			    "a 32-bit tare.exe cannot %s the driver of a 64-bit Windows; use the "
			    "64-bit one, whose driver serves 32-bit programs too",
			    verb);
	return 0;
}

/* Only administrators can write there, so no one else can swap what the kernel will load. */
static void find_installed_path(wchar_t path[2 * MAX_PATH])
{
	UINT length = GetSystemDirectoryW(path, MAX_PATH);

	wcscpy_s(path + (length < MAX_PATH ? length : 0), MAX_PATH, L"\\drivers\\" FILE_NAME);
}

static wchar_t *find_file_beside_us(void)
{
	wchar_t *path = calloc(LONGEST_PATH + ARRAY_COUNT(FILE_NAME), sizeof(*path));
	wchar_t *slash =
		path && GetModuleFileNameW(NULL, path, LONGEST_PATH) ? wcsrchr(path, L'\\') : NULL;

	if (slash)
		memcpy(slash + 1, FILE_NAME, sizeof(FILE_NAME));
	return path;
}

/* Windows would say so only at the start, and less clearly. */
static bool is_driver_of_our_width(HANDLE file)
{
	IMAGE_DOS_HEADER stub;
	IMAGE_NT_HEADERS headers;
	DWORD bytes;

	return ReadFile(file, &stub, sizeof(stub), &bytes, NULL) && bytes == sizeof(stub) &&
	       stub.e_magic == IMAGE_DOS_SIGNATURE &&
	       SetFilePointer(file, stub.e_lfanew, NULL, FILE_BEGIN) != INVALID_SET_FILE_POINTER &&
	       ReadFile(file, &headers, sizeof(headers), &bytes, NULL) &&
	       bytes == sizeof(headers) && headers.Signature == IMAGE_NT_SIGNATURE &&
	       headers.OptionalHeader.Magic == IMAGE_NT_OPTIONAL_HDR_MAGIC &&
	       headers.OptionalHeader.Subsystem == IMAGE_SUBSYSTEM_NATIVE;
}

static int check_file(const wchar_t *path, const char *name)
{
	char reason[WINDOWS_REASON_BYTES];
	HANDLE file =
		CreateFileW(path, GENERIC_READ, FILE_SHARE_READ, NULL, OPEN_EXISTING, 0, NULL);

	if (file == INVALID_HANDLE_VALUE)
		return fail(TARE_EINVAL, "cannot read %s (%s); give the path of tare.sys", name,
			    windows_reason(reason, GetLastError()));

	bool is_driver = is_driver_of_our_width(file);
	CloseHandle(file);
	if (is_driver)
		return 0;
	return fail(TARE_EINVAL, "%s is not a %d-bit driver; give the tare.sys from build/win%d",
		    name, (int)sizeof(void *) * 8, (int)sizeof(void *) * 8);
}

/* Through a second name, so that a failure leaves the former driver whole. */
static DWORD copy_into_place(const wchar_t *source, const wchar_t *target)
{
	wchar_t draft[2 * MAX_PATH];

	wcscpy_s(draft, ARRAY_COUNT(draft), target);
	wcscat_s(draft, ARRAY_COUNT(draft), L".new");
	if (CopyFileW(source, draft, FALSE) && SetFileAttributesW(draft, FILE_ATTRIBUTE_NORMAL) &&
	    MoveFileExW(draft, target, MOVEFILE_REPLACE_EXISTING))
		return 0;

	DWORD error = GetLastError();
	DeleteFileW(draft);
	return error;
}

/* A service of that name may have been made by hand, for a file elsewhere. */
static DWORD point_at(const wchar_t *path)
{
	SC_HANDLE service = open_service(SERVICE_CHANGE_CONFIG);

	return close_service(
		service, service && ChangeServiceConfigW(service, SERVICE_KERNEL_DRIVER,
							 SERVICE_DEMAND_START, SERVICE_NO_CHANGE,
							 path, NULL, NULL, NULL, NULL, NULL, NULL));
}

static DWORD put_in_place(const wchar_t *source)
{
	SC_HANDLE manager = OpenSCManagerW(NULL, NULL, SC_MANAGER_CREATE_SERVICE);
	wchar_t target[2 * MAX_PATH];

	if (!manager)
		return GetLastError();
	find_installed_path(target);

	DWORD error = copy_into_place(source, target);
	if (!error) {
		SC_HANDLE service = CreateServiceW(
			manager, DRIVER_NAME, L"tare performance counters", SERVICE_QUERY_STATUS,
			SERVICE_KERNEL_DRIVER, SERVICE_DEMAND_START, SERVICE_ERROR_NORMAL, target,
			NULL, NULL, NULL, NULL, NULL);

		error = close_service(service, service);
	}
	if (error == ERROR_SERVICE_EXISTS)
		error = point_at(target);
	CloseServiceHandle(manager);
	return error;
}

int service_install(const char *file)
{
	enum service_state state;
	int error = check_width("install");

	if (!error)
		error = service_find_state(&state);
	if (error)
		return error;
	if (state > SERVICE_IS_STOPPED)
		return fail(TARE_EIO, "the driver cannot be replaced while it runs; run 'tare "
				      "driver stop' first");

	wchar_t *source = file ? windows_path(file) : find_file_beside_us();
	if (!source)
		return fail(TARE_EINVAL, "that is not a path; give the path of tare.sys");
	error = check_file(source, file ? file : "the tare.sys beside tare.exe");

	DWORD result = error ? 0 : put_in_place(source);
	free(source);
	return result ? fail_to("install", result) : error;
}

static int fail_in_use(void)
{
	return fail(TARE_EIO, "the driver will stop once no program has it open; close those");
}

int service_start(void)
{
	enum service_state state;

	if (!service_find_state(&state) && state == SERVICE_IS_STOPPING)
		return fail_in_use();

	SC_HANDLE service = open_service(SERVICE_START);
	DWORD error = close_service(service, service && StartServiceW(service, 0, NULL));
	return error && error != ERROR_SERVICE_ALREADY_RUNNING ? fail_to("start", error) : 0;
}

static DWORD ask_to_stop(void)
{
	SC_HANDLE service = open_service(SERVICE_STOP);
	SERVICE_STATUS status;

	return close_service(service,
			     service && ControlService(service, SERVICE_CONTROL_STOP, &status));
}

int service_stop(void)
{
	enum service_state state;
	int error = service_find_state(&state);
	DWORD result = state == SERVICE_IS_RUNNING ? ask_to_stop() : 0;

	if (result && result != ERROR_SERVICE_NOT_ACTIVE)
		return fail_to("stop", result);
	for (DWORD waited_ms = 0; !error && state > SERVICE_IS_STOPPED; waited_ms += STOP_POLL_MS) {
		if (waited_ms >= STOP_WAIT_MS)
			return fail_in_use();
		Sleep(STOP_POLL_MS);
		error = service_find_state(&state);
	}
	return error;
}

int service_remove(void)
{
	wchar_t path[2 * MAX_PATH];
	int error = check_width("remove");

	if (!error)
		error = service_stop();
	if (error)
		return error;

	SC_HANDLE service = open_service(DELETE);
	DWORD result = close_service(service, service && DeleteService(service));
	if (result && result != ERROR_SERVICE_DOES_NOT_EXIST)
		return fail_to("remove", result);
	find_installed_path(path);
	if (!DeleteFileW(path) && GetLastError() != ERROR_FILE_NOT_FOUND)
		return fail_to("delete the file of", GetLastError());
	return 0;
}

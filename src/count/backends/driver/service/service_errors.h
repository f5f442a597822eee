/* What the errors of the service manager mean for tare.sys. */
#pragma once

#include <windows.h>

#ifndef ERROR_INVALID_IMAGE_HASH
#define ERROR_INVALID_IMAGE_HASH 577
#endif

/* The cause and the remedy, or NULL if Windows's own words have to do. */
static inline const char *driver_explain(DWORD error)
{
	switch (error) {
	case ERROR_ACCESS_DENIED:
		return "only an administrator may do that; use an elevated prompt";
	case ERROR_SERVICE_DOES_NOT_EXIST:
		return "it is not installed; run 'tare driver install'";
	case ERROR_SERVICE_MARKED_FOR_DELETE:
		return "it is being removed; close the programs that use it, and the Services "
		       "window";
	case ERROR_FILE_NOT_FOUND:
	case ERROR_PATH_NOT_FOUND:
		return "its file is gone; run 'tare driver install' again";
	case ERROR_INVALID_IMAGE_HASH:
		return "Windows does not accept its signature; sign tare.sys with a test "
		       "certificate and install it again, turn off Secure Boot, run 'bcdedit /set "
		       "testsigning on', and restart (docs/driver.md has the commands)";
	case ERROR_DRIVER_BLOCKED:
		return "Windows has blocked it, as it does to an unsigned driver under Memory "
		       "Integrity or an application control policy, and to one of the wrong width; "
		       "test-sign the tare.sys of this Windows's width (docs/driver.md), or turn "
		       "Memory Integrity off";
	default:
		return NULL;
	}
}

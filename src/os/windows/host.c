#include "os/host.h"

#include "windows_os.h"

const char *host_name(void)
{
	static char *name;
	wchar_t wide[256];
	DWORD length = sizeof(wide) / sizeof(*wide);

	if (!name && GetComputerNameExW(ComputerNameDnsHostname, wide, &length))
		name = windows_narrow(wide);
	return name ? name : "";
}

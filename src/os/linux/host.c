#include "os/host.h"

#include <limits.h>
#include <unistd.h>

const char *host_name(void)
{
	static char name[HOST_NAME_MAX + 1];

	return gethostname(name, sizeof(name)) ? "" : name;
}

#include "os/process.h"

#include <stdlib.h>
#include <unistd.h>

const char *(*os_environment_fallback)(const char *name);

uint32_t os_process_id(void)
{
	return (uint32_t)getpid();
}

const char *os_environment(const char *name)
{
	const char *value = secure_getenv(name);

	return value || !os_environment_fallback ? value : os_environment_fallback(name);
}

/* What `tare doctor` and `tare list` need from Windows. */
#include "base/units.h"
#include "doctor/machine/machine.h"
#include "os/memory.h"
#include "os/windows/windows_os.h"

#define LONGEST_TICK_MS 16

uint32_t doctor_look_at_hardware(struct backend_facts *facts)
{
	return backend_try(facts) ? CHECK_PMU : 0;
}

/* There are none on Windows. */
bool doctor_counts_model_events(void)
{
	return false;
}

char *doctor_map_small_pages(size_t bytes)
{
	return os_map(bytes);
}

/* Sleep may return up to a tick early. */
void doctor_sleep(int32_t least_ns)
{
	Sleep((DWORD)(least_ns / NS_PER_MS) + LONGEST_TICK_MS);
}

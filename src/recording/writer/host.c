#include "writer.h"

#include "os/host.h"

#include <limits.h>
#include <time.h>
#include <unistd.h>

_Static_assert(RECORDING_NO_RANK == HOST_NO_RANK, "a rank is copied as it is");

void recording_describe_host(struct recording_run *run)
{
	static char directory[PATH_MAX];
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	run->host = host_name();
	run->cpu = host_cpu_brand();
	run->directory = getcwd(directory, sizeof(directory));
	run->tare_version = TARE_VERSION;
	run->rank = host_rank();
	run->start_unix_ns = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

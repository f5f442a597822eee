#include "link.h"

#include "base/error.h"
#include "os/thread.h"

#include <limits.h>

#define OTHER_USERS                                                                                \
	"another profiler, an ETW session, Microsoft Defender's threat detection or Hyper-V"

static int fail_to_open(DWORD error)
{
	char reason[WINDOWS_REASON_BYTES];

	if (error == ERROR_FILE_NOT_FOUND || error == ERROR_PATH_NOT_FOUND)
		return fail(TARE_ENOTSUP,
			    "the hardware's counters need tare.sys, which is not running; as an "
			    "administrator, run 'tare driver install' and 'tare driver start'");
	if (error == ERROR_ACCESS_DENIED)
		return fail(TARE_EACCES, "tare.sys serves only administrators; run this program "
					 "from an elevated prompt");
	return fail(TARE_ENOTSUP, "tare.sys cannot be opened (%s); see 'tare driver status'",
		    windows_reason(reason, error));
}

bool link_ask(const struct driver_link *link, DWORD code, const void *input, size_t input_bytes,
	      void *output, size_t least_bytes, size_t most_bytes)
{
	DWORD bytes = 0;

	if (!DeviceIoControl(link->device, code, (void *)input, (DWORD)input_bytes, output,
			     (DWORD)most_bytes, &bytes, NULL))
		return false;
	if (bytes < least_bytes)
		SetLastError(ERROR_INVALID_DATA);
	return bytes >= least_bytes;
}

int link_fail_to_ask(void)
{
	char reason[WINDOWS_REASON_BYTES];

	return fail(TARE_ENOTSUP, "tare.sys did not answer (%s); see 'tare driver status'",
		    windows_reason(reason, GetLastError()));
}

int link_open(struct driver_link *link)
{
	struct driver_query query = { windows_current_cpu() };
	HANDLE device = CreateFileW(L"\\\\.\\" DRIVER_NAME, GENERIC_READ | GENERIC_WRITE, 0, NULL,
				    OPEN_EXISTING, 0, NULL);

	if (device == INVALID_HANDLE_VALUE)
		return fail_to_open(GetLastError());
	link->device = device;
	if (link_ask(link, DRIVER_QUERY, &query, sizeof(query), &link->facts, sizeof(link->facts),
		     sizeof(link->facts)) &&
	    link->facts.version == DRIVER_VERSION)
		return 0;
	link_close(link);
	return fail(TARE_ENOTSUP,
		    "the running tare.sys is of another version; run 'tare driver "
		    "remove', then install and start the one that came with this tare");
}

void link_close(struct driver_link *link)
{
	struct driver_counts counts;

	/* Closing would stop it too, but perhaps only after the next start has been refused. */
	if (link->pin)
		link_ask(link, DRIVER_STOP, NULL, 0, &counts, sizeof(counts), sizeof(counts));
	if (link->device)
		CloseHandle(link->device);
	os_unpin(link->pin);
	link->device = NULL;
	link->pin = NULL;
}

int link_fail(int error, uint32_t absence, const struct event *event)
{
	switch (error) {
	case PMU_ENOPMU:
		return fail(TARE_ENOTSUP,
			    "this CPU has no usable PMU, as %s; in a VM, turn on the virtual PMU",
			    pmu_absence_text(absence));
	case PMU_ENOBTS:
	case PMU_EFILTER:
		return fail(TARE_ENOTSUP,
			    "this CPU has no Branch Trace Store that can keep to user "
			    "mode; sample 'branches' instead");
	case PMU_EPERIOD:
		return fail(TARE_EINVAL,
			    "the counter cannot take that period; give %u to 2^31 - 1, and for "
			    "r01c0 on Broadwell a multiple of 64",
			    DRIVER_MIN_PERIOD);
	case DRIVER_ECPU:
		return fail(TARE_EINVAL, "tare.sys does not know this CPU; restart the driver");
	case DRIVER_EOWNED:
		return fail(TARE_ETOOMANY,
			    "another thread or program has this CPU's counters; close its set, "
			    "pin to another CPU, or use backend=step");
	case DRIVER_ENOMEMORY:
		return fail(TARE_ENOMEM, "tare.sys is out of memory; ask for fewer records");
	case PMU_EBUSY:
	case DRIVER_ECLAIMED:
		return fail(TARE_ETOOMANY, "the counters are busy, perhaps with " OTHER_USERS
					   "; stop that, or use backend=step");
	case DRIVER_EISOLATION:
		return fail(TARE_ENOTSUP, "tracing would crash Windows, whose page tables are "
					  "isolated here; sample 'branches' instead");
	case DRIVER_ENOHOOK:
		return fail(TARE_ENOTSUP,
			    "Windows would not hand over the counters' interrupt, which may belong "
			    "to " OTHER_USERS "; stop that, or count without sampling");
	default:
		if (error > DRIVER_EFIELD)
			return core_fail(error, event);
		return fail(TARE_EINVAL, "tare.sys refused the request with error %d; report it",
			    error);
	}
}

int link_fail_to_place(const struct driver_placement *placement, const struct core_events *events,
		       const struct event_list *list)
{
	return link_fail(placement->error, placement->absence,
			 core_culprit(events, list, placement->failed_event));
}

struct driver_event link_event(const struct pmu_event *event)
{
	bool is_raw = event->id == PMU_RAW;

	return (struct driver_event){ is_raw ? DRIVER_RAW_EVENT : event->id, event->rings,
				      is_raw ? event->code : 0, event->period };
}

void link_set_events(struct driver_setup *setup, const struct pmu_request *request)
{
	setup->event_count = request->event_count;
	for (uint32_t i = 0; i < request->event_count; i++)
		setup->events[i] = link_event(&request->events[i]);
}

int link_place(const struct driver_link *link, DWORD code, const struct driver_setup *setup,
	       struct driver_placement *placement)
{
	return link_ask(link, code, setup, sizeof(*setup), placement, sizeof(*placement),
			sizeof(*placement))
		       ? 0
		       : link_fail_to_ask();
}

static bool is_allowed(uint32_t cpu)
{
	DWORD_PTR process, system;

	/* Windows gives no mask for a process in several groups; os_pin then has the last word. */
	return cpu >= sizeof(process) * CHAR_BIT || GetActiveProcessorGroupCount() > 1 ||
	       !GetProcessAffinityMask(GetCurrentProcess(), &process, &system) ||
	       process >> cpu & 1;
}

int link_start(struct driver_link *link, bool may_move)
{
	int error = link_open(link);
	uint32_t first = windows_current_cpu();
	uint32_t tries = may_move && first < link->facts.cpu_count ? link->facts.cpu_count : 1;

	for (uint32_t i = 0; !error && i < tries; i++) {
		link->setup.cpu = i ? (first + i) % tries : first;
		if (i && !is_allowed(link->setup.cpu))
			continue;
		error = os_pin(&link->pin, (int32_t)link->setup.cpu);
		if (!error)
			error = link_place(link, DRIVER_START, &link->setup, &link->placement);
		if (!error && !link->placement.error)
			return 0;
		os_unpin(link->pin);
		link->pin = NULL;
		if (link->placement.error != DRIVER_EOWNED)
			break;
	}
	return error;
}

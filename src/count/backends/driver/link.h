/* A handle on tare.sys. What gives an int gives 0 or a TARE_E* code, with the error set. */
#pragma once

#include "count/events/core/core.h"
#include "os/windows/windows_os.h"

#include "driver/protocol.h"
#include "os/thread.h"

/* All zeros is closed. */
struct driver_link {
	HANDLE device;
	struct os_pin *pin;
	struct driver_facts facts; /* of the CPU that the thread was on; `error` may be set */
	struct driver_setup setup;
	struct driver_placement placement;
};

/* Opens the device, and makes sure that it speaks this version. */
int link_open(struct driver_link *link);
/* The driver then puts the registers back. */
void link_close(struct driver_link *link);

/* Whether a reply came, of at least `least_bytes`. It sets no error but Windows's. */
bool link_ask(const struct driver_link *link, DWORD code, const void *input, size_t input_bytes,
	      void *output, size_t least_bytes, size_t most_bytes);
int link_fail_to_ask(void);
/* For one of the protocol's errors. `event` may be NULL. */
int link_fail(int error, uint32_t absence, const struct event *event);

struct driver_event link_event(const struct pmu_event *event);
/* Gives the setup these events, in their order. */
void link_set_events(struct driver_setup *setup, const struct pmu_request *request);
/* DRIVER_CHECK or DRIVER_START. It fails only if no reply came: the placement has the verdict. */
int link_place(const struct driver_link *link, DWORD code, const struct driver_setup *setup,
	       struct driver_placement *placement);
/*
 * Opens the link, pins the thread, and starts the link's setup there: on the thread's CPU or, if
 * `may_move`, on the next that is free. As with link_place, the link's placement has the verdict.
 */
int link_start(struct driver_link *link, bool may_move);
/* Sets the error for a placement of these events that failed. */
int link_fail_to_place(const struct driver_placement *placement, const struct core_events *events,
		       const struct event_list *list);

/*
 * The driver less its system: it checks requests (protocol.h), and runs the core for them. It is
 * freestanding, and trusts nothing that a client sends.
 *
 * The host makes the calls for one client one at a time. Different clients may call at once.
 */
#pragma once

#include "protocol.h"

#include "pmu/pmu.h"

#define DRIVER_MAX_CPUS 2048u

struct driver_host {
	uint32_t cpu_count;
	uint32_t flags;	     /* DRIVER_IS_MODEL, DRIVER_CAN_RDPMC and DRIVER_HAS_ISOLATION */
	uint8_t vector;	     /* of the counters' interrupt. The host sends the EOI. */
	uint64_t user_limit; /* the highest address that may be told */
	/* Resident and mapped in every address space. NULL if there is none. */
	void *(*allocate)(size_t bytes);
	void (*release)(void *memory);
	/* One lock for all clients. Its holder may sleep. */
	void (*lock)(void);
	void (*unlock)(void);
	/* Runs the function on that CPU, where nothing but an interrupt can come between. */
	void (*run_on)(uint32_t cpu, void (*function)(void *), void *argument);
	/* It lasts as long as the driver does. */
	const struct pmu_port *(*port_of)(uint32_t cpu);
	/* Keep the system's other users off the PMUs. */
	bool (*claim)(void);
	void (*unclaim)(void);
	/* Between these two, the host calls driver_interrupt. */
	bool (*hook)(void);
	void (*unhook)(void);
};

/* All zeros but for `host`, at first. */
struct driver {
	const struct driver_host *host;
	uint32_t claims, hooks;
	struct driver_run *owners[DRIVER_MAX_CPUS];
};

/* One open handle. All zeros but for `driver`, at first. */
struct driver_client {
	struct driver *driver;
	struct driver_run *run; /* the latest, kept after its stop for its records */
	bool is_closed;
};

enum driver_outcome {
	DRIVER_ANSWERED,
	DRIVER_UNKNOWN_CODE,
	DRIVER_BAD_INPUT_LENGTH,
	DRIVER_SHORT_OUTPUT,
	DRIVER_CLOSED,
};

/* The reply takes the request's place in `buffer`, which is as long as the longer of the two. */
struct driver_message {
	uint32_t code;
	void *buffer;
	size_t input_bytes;
	size_t output_bytes;
	size_t written_bytes; /* the dispatcher sets this, and has written every one of them */
};

enum driver_outcome driver_dispatch(struct driver_client *client, struct driver_message *message);
/* Puts the registers back, frees all that the client had, and refuses what it asks afterwards. */
void driver_close(struct driver_client *client);
/* From the interrupt's handler, on that CPU. */
void driver_interrupt(struct driver *driver, uint32_t cpu, uint64_t address, uint32_t process);

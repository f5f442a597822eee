/* What a test tells the model under the driver. Only the test build of the driver takes these. */
#ifndef TEST_ORDERS_H
#define TEST_ORDERS_H

#include "driver/protocol.h"

#define ORDER_CODE DRIVER_CODE(0x100) /* order -> order_reply */

#define HOST_VECTOR 0xfeu
#define HOST_USER_LIMIT 0x7fffffffu
/* The loop that ORDER_LOOP pretends to run: pass p has its one branch at LOOP_BRANCH + p. */
#define LOOP_TOP 0x401000u
#define LOOP_BRANCH 0x500000u
#define KERNEL_ENTRY 0xfffff80000001000ull
#define LOOP_PROCESS 1234u

/* For ORDER_RESET. */
#define HOST_ALLOWS_RDPMC (1u << 0)
#define HOST_ISOLATES (1u << 1)
#define HOST_REFUSES_CLAIM (1u << 2)
#define HOST_REFUSES_HOOK (1u << 3)
#define HOST_DROPS_WRITES (1u << 4)
#define HOST_HAS_OTHER_HOOK (1u << 5) /* that a driver set while it was loaded */
#define HOST_IS_GUEST (1u << 6)

enum order_kind {
	ORDER_INSPECT,
	ORDER_RESET,	   /* all CPUs become `profile`; `amount` has HOST_* bits */
	ORDER_LOOP,	   /* `amount` passes in user mode: two instructions, one a taken branch */
	ORDER_KERNEL_LOOP, /* a system call that runs the same in the kernel */
	ORDER_RDPMC,	   /* of index `amount`, in user mode */
	ORDER_SLEEP,	   /* the CPU loses its registers */
};

struct order {
	uint32_t kind;
	uint32_t cpu;
	uint32_t amount;
	char profile[20];
};

struct order_reply {
	uint64_t value;	  /* of ORDER_RDPMC */
	uint32_t changed; /* registers, of all CPUs, that are not as after a reset */
	uint32_t faults;
	uint32_t is_claimed;
	uint32_t is_hooked;
	uint32_t offences; /* against the host's rules, such as an access with no claim */
	uint32_t has_failed;
};

#endif

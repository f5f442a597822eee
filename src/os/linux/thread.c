#include "os/thread.h"

#include "base/error.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#define MAX_CPUS 8192
/* With no limit, other mappings are placed far from the first stack. */
#define LARGEST_FIRST_STACK (512u << 20)

/* For the first thread, pthread_getattr_np reads all of /proc/self/maps, which may not be there. */
static struct os_stack first_stack(void)
{
	uintptr_t top = getauxval(AT_RANDOM);
	struct rlimit limit;

	if (!top || getrlimit(RLIMIT_STACK, &limit))
		return (struct os_stack){ 0, 0 };

	uintptr_t bytes = LARGEST_FIRST_STACK;
	if (limit.rlim_cur < bytes)
		bytes = (uintptr_t)limit.rlim_cur;
	return (struct os_stack){ top - bytes, bytes };
}

struct os_stack os_thread_stack(void)
{
	struct os_stack stack = first_stack();
	pthread_attr_t attributes;
	size_t bytes = 0;
	void *low = NULL;

	if ((uintptr_t)__builtin_frame_address(0) - stack.low < stack.bytes)
		return stack;
	if (!pthread_getattr_np(pthread_self(), &attributes)) {
		pthread_attr_getstack(&attributes, &low, &bytes);
		pthread_attr_destroy(&attributes);
	}
	return (struct os_stack){ (uintptr_t)low, bytes };
}

struct os_pin {
	pid_t process_id;
	pid_t thread_id;
	cpu_set_t former_cpus[MAX_CPUS / CPU_SETSIZE];
};

int os_pin(struct os_pin **out, int32_t cpu)
{
	struct os_pin *pin = calloc(1, sizeof(*pin));
	cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE] = { 0 };

	if (!pin)
		return fail_out_of_memory();
	pin->process_id = getpid();
	pin->thread_id = gettid();
	cpu = cpu < 0 ? sched_getcpu() : cpu;
	CPU_SET_S((size_t)cpu, sizeof(cpus), cpus);
	if (sched_getaffinity(0, sizeof(cpus), pin->former_cpus) ||
	    sched_setaffinity(0, sizeof(cpus), cpus)) {
		free(pin);
		return fail(
			TARE_EINVAL,
			"cannot pin this thread to CPU %d; choose one from Cpus_allowed_list in "
			"/proc/self/status",
			cpu);
	}
	*out = pin;
	return 0;
}

void os_pin_next(struct os_pin *pin)
{
	cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE] = { 0 };
	size_t cpu = (size_t)sched_getcpu();

	do
		cpu = (cpu + 1) % MAX_CPUS;
	while (!CPU_ISSET_S(cpu, sizeof(cpus), pin->former_cpus));
	CPU_SET_S(cpu, sizeof(cpus), cpus);
	sched_setaffinity(0, sizeof(cpus), cpus);
}

void os_unpin(struct os_pin *pin)
{
	if (pin && pin->process_id == getpid())
		sched_setaffinity(pin->thread_id, sizeof(pin->former_cpus), pin->former_cpus);
	free(pin);
}

#include "os/os.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>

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

/* Asks for addresses within a jump's reach of its own code and of libc's, as a JIT does. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define REACH (UINT64_C(1) << 30)
#define STEP (UINT64_C(16) << 20)
#define AREA_BYTES 65536u
#define THREADS 6

static void *wait_for_ever(void *unused)
{
	pause();
	return unused;
}

static int free_places_near(uintptr_t code)
{
	int count = 0;

	for (uintptr_t place = (code - REACH + STEP) & -STEP; place < code + REACH; place += STEP) {
		void *area = mmap((void *)place, AREA_BYTES, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		count += area == (void *)place;
		munmap(area, AREA_BYTES);
	}
	return count;
}

/* The heap must stop at what was put in its way. */
static const char *grow_heap_into_a_mapping(void)
{
	char *place = (char *)(((uintptr_t)sbrk(0) + STEP / 2) & -(uintptr_t)AREA_BYTES);
	char *area = mmap(place, AREA_BYTES, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	if (area != place)
		return "taken";
	memcpy(area, "kept", sizeof("kept"));
	if (!brk(place + AREA_BYTES))
		return "overrun";
	return brk(place - AREA_BYTES) ? "stunted" : area;
}

int main(void)
{
	pthread_t thread;

	for (int i = 0; i < THREADS; i++)
		pthread_create(&thread, NULL, wait_for_ever, NULL);

	const char *heap = grow_heap_into_a_mapping();
	int near_program = free_places_near((uintptr_t)main);
	printf("%s %d %d\n", heap, near_program, free_places_near((uintptr_t)pause));
	return 0;
}

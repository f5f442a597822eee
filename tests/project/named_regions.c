/* For each argument, loops 10, 20 and 30 times in a region of that name. Then a child exits. */
#include <sys/wait.h>
#include <tare.h>
#include <unistd.h>

#include <stdlib.h>

static __attribute__((noinline)) void loop_in(const char *name, uint32_t passes)
{
	TARE_REGION(name);
	__asm__ volatile("1: dec %0\njnz 1b" : "+r"(passes) : : "cc");
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		for (uint32_t passes = 10; passes <= 30; passes += 10)
			loop_in(argv[i], passes);
	if (!fork()) {
		loop_in("child", 5);
		exit(EXIT_SUCCESS);
	}
	return wait(NULL) < 0;
}

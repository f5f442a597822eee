/* Goes round a loop 1000 times, calls two functions, and with an argument crashes in the second. */
#include <stddef.h>

#define APART __attribute__((noinline))

static int cell;
static int *volatile target = &cell;

static APART void loop(void)
{
	__asm__ volatile("mov $1000, %%ecx\n"
			 "1: dec %%ecx\n"
			 "jnz 1b"
			 :
			 :
			 : "ecx", "cc");
}

static APART void store(void)
{
	*target = 1; /* NOLINT: it is meant to crash */
}

static APART void load_level(void)
{
	loop();
	store();
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc > 1)
		target = NULL;
	load_level();
	return 0;
}

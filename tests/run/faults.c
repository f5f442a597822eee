/* Makes the mistake that its argument names. The tests look for the comments. */
#include "loop.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void carry_on(int number)
{
	_exit(number);
}

static __attribute__((noinline)) void set_register(uint32_t msr, uint64_t value)
{
	wrmsr(msr, value);
}

int main(int argc, char **argv)
{
	const char *mistake = argc > 1 ? argv[1] : "";
	uint64_t value = 0x80000000;

	signal(SIGSEGV, carry_on);
	if (!strcmp(mistake, "reserved"))
		wrmsr(0x38f, value); /* reserved */
	if (!strcmp(mistake, "caller"))
		set_register(0xc0010200, 0); /* caller */
	if (!strcmp(mistake, "index"))
		value = rdpmc(0x40000007); /* index */
	if (!strcmp(mistake, "device"))
		return pwrite(open("/dev/cpu/0/msr", O_RDWR), &value, 8, 0x38f) < 0 ? errno : 0;
	if (!strcmp(mistake, "unmodelled")) {
		wrmsr(0x186, 0x430114);
		value = rdpmc(0);
	}
	if (!strcmp(mistake, "halt"))
		__asm__ volatile("mov %%cr3, %0" : "=r"(value));
	printf("survived %d\n", value != 0);
	return 0;
}

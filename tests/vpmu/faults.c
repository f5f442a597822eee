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
	if (!strcmp(mistake, "never-enabled"))
		value = rdpmc(0x40000001);
	if (!strcmp(mistake, "read-first")) {
		value = rdpmc(0);
		wrmsr(0x186, 0x4300c0);
	}
	if (!strcmp(mistake, "overflow")) {
		wrmsr(0xc1, -UINT64_C(100));
		wrmsr(0x186, 0x5300c0);
		RUN_LOOP(1000);
	}
	if (!strcmp(mistake, "unknown")) {
		wrmsr(0x186, 0x4300c0);
		wrmsr(0x187, 0x4300c4);
		/* A nop to the CPU. The decoder refuses it, since there is no BND4. */
		__asm__ volatile(".byte 0x66, 0x0f, 0x1a, 0xe0");
	}
	if (!strcmp(mistake, "halt"))
		__asm__ volatile("mov %%cr3, %0" : "=r"(value));
	printf("survived %d\n", value != 0);
	return 0;
}

/* Runs three calls of a 1000-branch region for each argument; "fork" and "kill" do as they say. */
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <tare.h>
#include <unistd.h>

static void run_region(const char *name)
{
	TARE_REGION(name);
	__asm__ volatile("mov $1000, %%ecx\n1: dec %%ecx\njnz 1b" : : : "rcx", "cc");
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "kill"))
			raise(SIGKILL);
		else if (!strcmp(argv[i], "fork"))
			waitpid(fork(), NULL, 0);
		else
			for (int call = 0; call < 3; call++)
				run_region(argv[i]);
	}
	return 0;
}

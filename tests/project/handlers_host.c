/* Runs handlers.cpp as a plugin, and goes on using signals when that is unloaded. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
	(void)number;
	signals++;
}

int main(int count, char **arguments)
{
	const struct sigaction action = { .sa_handler = count_signal };
	int (*run_handlers)(void);

	sigaction(SIGUSR1, &action, NULL);

	void *plugin = count == 2 ? dlopen(arguments[1], RTLD_NOW) : NULL;
	if (!plugin)
		return 1;
	*(void **)&run_handlers = dlsym(plugin, "run_handlers");
	if (run_handlers() || dlclose(plugin))
		return 1;
	sigaction(SIGUSR2, &action, NULL);
	raise(SIGUSR1);
	raise(SIGUSR2);
	printf("%d signals, %s\n", signals,
	       dlopen(arguments[1], RTLD_NOW | RTLD_NOLOAD) ? "loaded" : "unloaded");
	return 0;
}

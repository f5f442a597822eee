/* Loads, calls and unloads the plugins named in the arguments, by turns. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	for (int turn = 0; turn < 20; turn++) {
		void *plugin = dlopen(argv[1 + turn % (argc - 1)], RTLD_LAZY);

		if (!plugin)
			return 1;
		int (*answer)(void) = (int (*)(void))dlsym(plugin, "answer");
		printf("%d", answer());
		dlclose(plugin);
	}
	return 0;
}

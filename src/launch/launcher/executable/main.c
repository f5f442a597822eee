/* The launcher as an executable of its own. It has only the translator and the virtual PMU. */
#include "base/exit_status.h"
#include "launch/launch.h"

#include <stdio.h>

int main(int argc, char **argv)
{
	(void)argc;
	run_launch_if_asked(argv);
	fputs("tare: this is tare's launcher, which only tare can start; run 'tare stat'\n",
	      stderr);
	return EXIT_OWN_FAILURE;
}

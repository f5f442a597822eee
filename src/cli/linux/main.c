#include "cli/commands.h"
#include "launch/launch.h"

int main(int argc, char **argv)
{
	(void)argc;
	run_launch_if_asked(argv);
	return dispatch(argv);
}

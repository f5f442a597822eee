#include "launch/launch.h"

#include "soft/hosts/linux/program/program.h"
#include "vpmu/vpmu.h"

void run_launch_if_asked(char **argv)
{
	virtual_offer_device();
	soft_launch_if_asked(argv);
}

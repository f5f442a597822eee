#include "launch/launch.h"

#include "soft/hosts/linux/program/program.h"
#include "vpmu/device/device.h"

void run_launch_if_asked(char **argv)
{
	virtual_offer_device();
	soft_launch_if_asked(argv);
}

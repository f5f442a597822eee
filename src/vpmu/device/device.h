/* All that the launcher needs of the virtual PMU. */
#ifndef VPMU_DEVICE_H
#define VPMU_DEVICE_H

/* Call it before soft_launch_if_asked. */
void virtual_offer_device(void);

#endif

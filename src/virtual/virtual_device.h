/* All that the launcher needs of the virtual PMU. */
#ifndef VIRTUAL_DEVICE_H
#define VIRTUAL_DEVICE_H

/* Call it before soft_launch_if_asked. */
void virtual_offer_device(void);

#endif

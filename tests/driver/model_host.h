/* The hardware's half of a driver_host, on the model. It is as freestanding as the driver. */
#ifndef TEST_MODEL_HOST_H
#define TEST_MODEL_HOST_H

#include "driver/driver.h"
#include "orders.h"

/* The host has its system's half already. False if there is no memory. */
bool model_host_open(struct driver_host *host, struct driver *driver);
void model_host_close(void);
void model_host_obey(const struct order *order, struct order_reply *reply);

#endif

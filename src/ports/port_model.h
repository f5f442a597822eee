/* The ring-0 core on the model. It is as freestanding as both. */
#ifndef PORT_MODEL_H
#define PORT_MODEL_H

#include "model.h"
#include "pmu.h"

/* The port's context is the model. */
void port_on_model(struct pmu_port *port, struct model *model);
/* pmu_probe on that port, but in the model's mode, which need not be the one it is compiled for. */
int port_probe_model(struct pmu_caps *caps, const struct pmu_port *port);
/* Lets the model's debug store reach this address space, whose addresses it then trusts. */
void port_share_memory(struct model *model);

#endif

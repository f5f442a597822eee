/* The ring-0 core in the Windows kernel. One port serves whichever CPU it is used on. */
#pragma once

#include "pmu/pmu.h"

/* Call these at PASSIVE_LEVEL. The first maps the local APIC, unless that is in x2APIC mode. */
void port_windows_open(struct pmu_port *port);
void port_windows_close(struct pmu_port *port);

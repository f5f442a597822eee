/* What an engine holds for its simulators; see sim.h. */
#pragma once

#include "soft/engine/table.h"

/* Something for the simulators to do. `base`, `index` and `segment` are slots. */
struct sim_operation {
	uint64_t value;
	uint16_t base;
	uint16_t index;
	uint8_t step;
	uint8_t last_byte; /* the size of the access, less 1 */
	uint8_t kind : 3;
	uint8_t shift : 2;
	uint8_t segment : 2;
	bool address32 : 1;
};

struct simulators {
	struct sim *models; /* NULL unless a simulated event is wanted */
	struct sim *place;
	POOL(struct sim_operation) operations;
	struct sim_span {
		uint32_t first, count;
	} * spans; /* the operations of each trace */
};

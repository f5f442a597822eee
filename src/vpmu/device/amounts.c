/* Each of the model's events as a sum of the translator's. */
#include "machine.h"

#define SLOTS_PER_CYCLE 4u

#define FRONTEND(scale)                                                                            \
	[SOFT_SIM_BRANCH_MISSES] = (scale)*VIRTUAL_BRANCH_MISS_CYCLES,                             \
	[SOFT_SIM_L1I_MISSES] = (scale)*VIRTUAL_L1_MISS_CYCLES
#define BACKEND(scale)                                                                             \
	[SOFT_SIM_L1D_MISSES] = (scale)*VIRTUAL_L1_MISS_CYCLES,                                    \
	[SOFT_SIM_LLC_MISSES] = (scale)*VIRTUAL_LLC_MISS_CYCLES
#define CYCLES(scale) [SOFT_INSTRUCTIONS] = (scale), FRONTEND(scale), BACKEND(scale)

static const uint16_t factors[MODEL_EVENTS][SOFT_EVENTS] = {
	[MODEL_CYCLES] = { CYCLES(1) },
	[MODEL_REF_CYCLES] = { CYCLES(1) },
	[MODEL_INSTRUCTIONS] = { [SOFT_INSTRUCTIONS] = 1 },
	[MODEL_BRANCHES] = { [SOFT_BRANCHES] = 1 },
	[MODEL_TAKEN_BRANCHES] = { [SOFT_TAKEN_BRANCHES] = 1 },
	[MODEL_CONDITIONAL_BRANCHES] = { [SOFT_CONDITIONAL_BRANCHES] = 1 },
	[MODEL_CALLS] = { [SOFT_CALLS] = 1 },
	[MODEL_LOADS] = { [SOFT_LOADS] = 1 },
	[MODEL_STORES] = { [SOFT_STORES] = 1 },
	[MODEL_BRANCH_MISSES] = { [SOFT_SIM_BRANCH_MISSES] = 1 },
	[MODEL_CACHE_REFERENCES] = { [SOFT_SIM_LLC_REFERENCES] = 1 },
	[MODEL_CACHE_MISSES] = { [SOFT_SIM_LLC_MISSES] = 1 },
	[MODEL_L1D_MISSES] = { [SOFT_SIM_L1D_MISSES] = 1 },
	[MODEL_L1I_MISSES] = { [SOFT_SIM_L1I_MISSES] = 1 },
	[MODEL_SLOTS] = { CYCLES(SLOTS_PER_CYCLE) },
	[MODEL_FRONTEND_STALLS] = { FRONTEND(1) },
	[MODEL_BACKEND_STALLS] = { BACKEND(1) },
};

static uint32_t parts_of(uint32_t event)
{
	uint32_t parts = 0;

	for (uint32_t part = 0; event < MODEL_EVENTS && part < SOFT_EVENTS; part++)
		parts |= factors[event][part] ? SOFT_BIT(part) : 0;
	return parts;
}

bool virtual_can_count(enum model_event event)
{
	return parts_of(event) != 0;
}

bool virtual_is_exact(enum model_event event)
{
	return !(parts_of(event) & SOFT_SIM_EVENTS);
}

uint64_t event_amount(enum model_event event, const int64_t counts[SOFT_EVENTS])
{
	uint64_t amount = 0;

	for (uint32_t part = 0; part < SOFT_EVENTS; part++)
		amount += factors[event][part] * (uint64_t)counts[part];
	return amount;
}

uint32_t events_to_simulate(uint32_t model_events)
{
	uint32_t parts = 0;

	for (; model_events; model_events &= model_events - 1)
		parts |= parts_of((uint32_t)__builtin_ctz(model_events));
	return parts & SOFT_SIM_EVENTS;
}

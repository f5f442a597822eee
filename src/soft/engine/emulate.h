/* Instructions that the engine carries out itself, for regions and programs alike. */
#ifndef SOFT_ENGINE_EMULATE_H
#define SOFT_ENGINE_EMULATE_H

#include "engine.h"

/* Runs and counts the popf, xbegin or far transfer at `cpu.rip`, or says why it cannot. */
enum soft_obstacle emulate_instruction(struct engine *engine, const struct shape *shape);

#endif

/* Turns a path into a trace. */
#ifndef SOFT_TRANSLATE_H
#define SOFT_TRANSLATE_H

#include "path.h"

/* Enters the trace in the engine's tables, in place of an older one for the same address. */
struct trace *translate_declare(struct engine *engine, const struct path *path);
/* Writes its code at the cursor. */
void translate_emit(struct engine *engine, struct trace *trace, const struct path *path);

#endif

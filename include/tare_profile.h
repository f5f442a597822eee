/* tare: finding where the cost is, from inside a program. Errors are as in tare.h. */
#ifndef TARE_PROFILE_H
#define TARE_PROFILE_H

#include "tare.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Marks where one frame of a game ends and the next begins, for 'tare record --timeline'. Like the
 * other markers it cannot fail, and its cost is taken off any region that is open.
 */
TARE_API void tare_frame(void);

#ifdef __cplusplus
}
#endif

#endif

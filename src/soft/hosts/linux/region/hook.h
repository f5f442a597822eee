/*
 * Learns of each handler that the program installs, at no cost to a region.
 *
 * libc makes all its rt_sigaction calls, its internal ones too, from one "mov eax, 13; syscall".
 * That mov is replaced by a jump to entry_sigaction. An engine runs it as the mov that it was.
 */
#ifndef SOFT_REGION_HOOK_H
#define SOFT_REGION_HOOK_H

#include <stdint.h>

/* Where the mov was, or 0. */
extern uint64_t region_hook_site __attribute__((visibility("hidden")));

#endif

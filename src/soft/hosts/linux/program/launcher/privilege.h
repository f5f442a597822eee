/* Whether an exec of a file would give privileges, which the launcher would not be given. */
#ifndef SOFT_LAUNCHER_PRIVILEGE_H
#define SOFT_LAUNCHER_PRIVILEGE_H

#include "soft/hosts/linux/kernel.h"

#include <asm/stat.h>

/* True if in doubt. */
bool privilege_is_gained(int fd, const struct stat *status);

#endif

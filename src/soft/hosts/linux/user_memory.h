/* Pointers from the program may be bad, and must then give EFAULT and not crash the engine. */
#pragma once

#include "kernel.h"

bool user_can_read(uint64_t address, size_t bytes);
/* It overwrites some of the bytes, which must be at least 8. A stack grows to hold them. */
bool user_can_write(uint64_t address, size_t bytes);
/* Whether a string can be read up to its NUL. */
bool user_can_read_string(uint64_t address);

bool user_read(void *to, uint64_t address, size_t bytes);
bool user_write(uint64_t address, const void *from, size_t bytes);

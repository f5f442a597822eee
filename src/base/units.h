/* Sizes and times that many folders need. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define PAGE_BYTES ((size_t)4096)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)

/* A kernel is built without the C headers that the model asks for. */
#include <linux/limits.h>
#include <linux/stddef.h>
#include <linux/types.h>

#define UINT32_MAX U32_MAX
#define UINT64_MAX U64_MAX
#define UINT64_C U64_C

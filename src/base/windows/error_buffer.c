#include "base/error.h"

char *error_buffer(void)
{
	static _Thread_local char buffer[ERROR_BYTES];

	return buffer;
}

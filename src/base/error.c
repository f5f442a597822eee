#include "error.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static _Thread_local __attribute__((tls_model("initial-exec"))) bool was_lost;

void error_set(const char *format, ...)
{
	char message[ERROR_BYTES]; /* the arguments may include the previous error */
	char *buffer = error_buffer();
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	if (buffer)
		memcpy(buffer, message, sizeof(message));
	was_lost = !buffer;
}

const char *tare_last_error(void)
{
	const char *buffer = was_lost ? NULL : error_buffer();

	return buffer ? buffer : OUT_OF_MEMORY_TEXT;
}

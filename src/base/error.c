#include "error.h"

#include "count/markers/thread.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(const char *format, ...)
{
	struct thread *thread = thread_get();
	char message[ERROR_BYTES]; /* the arguments may include the previous error */
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	if (thread)
		memcpy(thread->error, message, sizeof(message));
}

const char *tare_last_error(void)
{
	const struct thread *thread = thread_get();

	return thread ? thread->error : OUT_OF_MEMORY_TEXT;
}

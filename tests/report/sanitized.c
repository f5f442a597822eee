/* `tare report` alone, so that it can be built with sanitizers. */
#include "output/output.h"

int report_command(char **words);
const char *__asan_default_options(void);

/* The leak checker of GCC 12 misreads the thread storage of libraries from dlopen, and crashes. */
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
	return "intercept_tls_get_addr=0";
}

int main(int count, char **words)
{
	(void)count;
	output_start();
	return report_command(words + 1);
}

/* Prints what the library says when the msr backend is asked for. */
#include <stdio.h>
#include <tare.h>

int main(void)
{
	tare *set;
	int32_t error = tare_open(&set, "instructions", "backend=msr");

	printf("%d %s\n", error, tare_last_error());
	tare_close(set);
	return 0;
}

/* Prints what tare's reader makes of a file. Exits 0 if whole, 1 if cut short, 2 if refused. */
#include "examples.h"

#include <stdio.h>

int main(int argc, char **argv)
{
	struct text text = { 0 };
	int result = argc == 2 ? example_read(argv[1], &text) : TARE_EINVAL;

	fwrite(text.data ? text.data : "", 1, text.length, stdout);
	text_free(&text);
	if (result > 0)
		return 0;
	fprintf(stderr, "%s\n", tare_last_error());
	return result ? 2 : 1;
}

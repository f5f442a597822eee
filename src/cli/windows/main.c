#include "bench/subjects/subjects.h"
#include "cli/commands.h"
#include "os/windows/windows_os.h"
#include "output/output.h"

#include <stdlib.h>

int wmain(int count, wchar_t **wide_words);

int wmain(int count, wchar_t **wide_words)
{
	static char **words;

	words = calloc((size_t)count + 1, sizeof(char *));
	for (int i = 0; i < count; i++)
		if (!words || !(words[i] = windows_narrow(wide_words[i])))
			return output_error(fail(EXIT_USAGE, "out of memory; free some"));
	worker_serve_if_asked(words);
	return dispatch(words);
}

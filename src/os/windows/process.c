#include "os/process.h"

#include "windows_os.h"

#include <stdlib.h>
#include <string.h>

uint32_t os_process_id(void)
{
	return GetCurrentProcessId();
}

/* Takes the text, and gives a copy that lasts. Each distinct text is kept once. */
static const char *keep(char *text)
{
	static struct kept {
		char *text;
		struct kept *next;
	} * all;
	static SRWLOCK all_lock = SRWLOCK_INIT;

	AcquireSRWLockExclusive(&all_lock);
	struct kept *kept = all;
	while (kept && strcmp(kept->text, text) != 0)
		kept = kept->next;
	if (!kept && (kept = malloc(sizeof(*kept)))) {
		*kept = (struct kept){ text, all };
		all = kept;
	} else {
		free(text);
	}
	ReleaseSRWLockExclusive(&all_lock);
	return kept ? kept->text : NULL;
}

/* From the system, since the program may have another C runtime than the library. */
const char *os_environment(const char *name)
{
	wchar_t *wide_name = windows_widen(name);
	DWORD count = wide_name ? GetEnvironmentVariableW(wide_name, NULL, 0) : 0;
	wchar_t *wide = count ? calloc(count, sizeof(*wide)) : NULL;
	char *value = NULL;

	if (wide && GetEnvironmentVariableW(wide_name, wide, count) < count)
		value = windows_narrow(wide);
	free(wide);
	free(wide_name);
	return value ? keep(value) : NULL;
}

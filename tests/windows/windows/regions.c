/*
 * Enters named regions, and then does as its first word says: "crash", "exit N", "report PATH",
 * "threads N" to enter them on up to 1000 more at once, or "echo", which writes the other words in
 * hexadecimal UTF-16, a line each.
 */
#include <stdio.h>
#include <stdlib.h>
#include <tare.h>
#include <wchar.h>
#include <windows.h>

static DWORD WINAPI run_loop(void *unused)
{
	(void)unused;
	tare_begin_named("loop \xc3\xa9\xe2\x82\xac");
	__asm__ volatile("mov $100, %%ecx\n1: dec %%ecx\njnz 1b" : : : "ecx", "cc");
	tare_end();
	return 0;
}

static DWORD WINAPI run_loop_when(void *event)
{
	WaitForSingleObject(event, INFINITE);
	return run_loop(NULL);
}

static int run_threads(long count)
{
	static HANDLE threads[1000];
	HANDLE start = CreateEventW(NULL, TRUE, FALSE, NULL);

	for (long i = 0; i < count; i++)
		threads[i] = CreateThread(NULL, 1 << 16, run_loop_when, start,
					  STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
	SetEvent(start);
	for (long i = 0; i < count; i++)
		if (WaitForSingleObject(threads[i], INFINITE) != WAIT_OBJECT_0)
			return 1;
	return 0;
}

static int report(const wchar_t *wide_path, UINT code_page)
{
	char path[4096];

	WideCharToMultiByte(code_page, 0, wide_path, -1, path, sizeof(path), NULL, NULL);
	if (!tare_report_file(NULL, "json", path))
		return 0;
	printf("%s\n", tare_last_error());
	return 1;
}

int wmain(int count, wchar_t **words);

int wmain(int count, wchar_t **words)
{
	const wchar_t *action = count > 1 ? words[1] : L"";

	run_loop(NULL);
	WaitForSingleObject(CreateThread(NULL, 0, run_loop, NULL, 0, NULL), INFINITE);
	if (!wcscmp(action, L"crash"))
		TerminateProcess(GetCurrentProcess(), EXCEPTION_ACCESS_VIOLATION);
	if (!wcscmp(action, L"exit"))
		return (int)wcstol(words[2], NULL, 10);
	if (!wcscmp(action, L"threads"))
		return run_threads(wcstol(words[2], NULL, 10));
	if (!wcscmp(action, L"report"))
		return report(words[2], count > 3 ? (UINT)wcstol(words[3], NULL, 10) : CP_UTF8);
	for (int i = 2; i < count; i++) {
		for (const wchar_t *unit = words[i]; *unit; unit++)
			printf("%04x", *unit);
		printf("\n");
	}
	return 0;
}

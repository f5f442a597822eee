/* Functions for `tare bench` and `tare compare`. */
#include <windows.h>

#define SUBJECT(name)                                                                              \
	__declspec(dllexport) void name(void);                                                     \
	void name(void)

#define MULTIPLY(times)                                                                            \
	__asm__ volatile(".rept " #times "\nimul %%eax, %%eax\n.endr" : : : "eax", "cc")

__declspec(dllexport) int table[4] = { 1 };

SUBJECT(imul_1000)
{
	MULTIPLY(1000);
}

SUBJECT(imul_2000)
{
	MULTIPLY(2000);
}

SUBJECT(crashes)
{
	__builtin_trap();
}

SUBJECT(hangs)
{
	Sleep(INFINITE);
}

/* Which Windows, unlike Linux on x86-64, has a function keep. */
SUBJECT(changes_esi)
{
	__asm__ volatile("xor %esi, %esi");
}

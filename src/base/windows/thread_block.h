/* NtCurrentTeb, whose mingw form gcc 12 takes for a null pointer. */
#pragma once

static inline void *windows_thread_block(void)
{
	void *block;

#ifdef _WIN64
	__asm__("mov %%gs:0x30, %0" : "=r"(block));
#else
	__asm__("mov %%fs:0x18, %0" : "=r"(block));
#endif
	return block;
}

/* A library whose one function loops PASSES times. */
__attribute__((visibility("default"))) int plugin_run(void);

int plugin_run(void)
{
	__asm__ volatile("mov %0, %%ecx\n1: dec %%ecx\njnz 1b" : : "i"(PASSES) : "ecx");
	return PASSES;
}

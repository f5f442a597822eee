/* Runs a loop of 1000 passes that it has written, names it in a perf map, and prints the map's
 * path. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(void)
{
	/* mov $1000, %ecx; 1: dec %ecx; jnz 1b; ret */
	static const char code[] = "\xb9\xe8\x03\x00\x00\xff\xc9\x75\xfc\xc3";
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");
	if (page == MAP_FAILED || !map)
		return 1;
	memcpy(page, code, sizeof(code));
	fprintf(map, "%p 20 replaced\r\nnot a line\r\n\r\n%lX A JS:*hot loop.js:1\r\n", page,
		(unsigned long)page);
	fclose(map);
	((void (*)(void))page)();
	puts(path);
	return 0;
}

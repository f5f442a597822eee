/* Four frames, in which the region "step" loops 100, 200, 300 and 400 times. */
#include <stddef.h>
#include <tare_profile.h>

#define FRAME(passes)                                                                              \
	do {                                                                                       \
		{                                                                                  \
			TARE_REGION("step");                                                       \
			__asm__ volatile("mov $" #passes ", %%ecx; 1: dec %%ecx; jnz 1b"           \
					 :                                                         \
					 :                                                         \
					 : "ecx", "cc");                                           \
		}                                                                                  \
		tare_frame();                                                                      \
	} while (0)

int main(int argc, char **argv)
{
	tare *set;

	if (argc > 1 && (tare_default(&set) || tare_record(set, argv[1], NULL)))
		return 1;
	tare_frame();
	FRAME(100);
	FRAME(200);
	FRAME(300);
	FRAME(400);
	return 0;
}

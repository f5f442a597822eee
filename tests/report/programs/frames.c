/* Ten frames of two regions. In the seventh, "physics" loops 5000 times and not 100. */
#include <tare_profile.h>

static void spin(unsigned passes)
{
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(passes) : : "cc");
}

int main(void)
{
	tare_frame();
	for (unsigned frame = 1; frame <= 10; frame++) {
		{
			TARE_REGION("physics");
			spin(frame == 7 ? 5000 : 100);
		}
		{
			TARE_REGION("draw");
			spin(300);
		}
		tare_frame();
	}
	return 0;
}

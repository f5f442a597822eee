// An exception that passes through destructors in several frames.
#include <stdexcept>

extern "C" {
int unwound_frames;
int caught_exceptions;
void throw_and_catch(void);
}

namespace
{
struct frame_counter {
	~frame_counter()
	{
		unwound_frames++;
	}
};

__attribute__((noinline)) void descend(int frames)
{
	const frame_counter counter;

	if (frames == 1)
		throw std::runtime_error("from the innermost frame");
	descend(frames - 1);
}
} // namespace

void throw_and_catch(void)
{
	unwound_frames = 0;
	try {
		descend(3);
	} catch (const std::exception &) {
		caught_exceptions++;
	}
}

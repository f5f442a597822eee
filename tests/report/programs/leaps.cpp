// Leaves functions by an exception, by longjmp and through a signal, and then does some work.
#include <csetjmp>
#include <csignal>
#include <thread>

#define APART __attribute__((noipa))

static std::jmp_buf place;
static volatile int sink;

namespace shapes
{
template <typename T> APART T work(T passes)
{
	for (T i = 0; i < passes; i++)
		sink = 1;
	return passes;
}

struct Thrower {
	APART void dive(int depth)
	{
		if (!depth)
			throw 1;
		dive(depth - 1);
		sink = 2;
	}
};
} // namespace shapes

extern "C" APART void leap(int depth)
{
	if (!depth)
		std::longjmp(place, 1);
	if (sink != 9)
		leap(depth - 1);
	sink = 3;
}

extern "C" APART void handler(int)
{
	sink = shapes::work<short>(10);
}

int main()
{
	try {
		shapes::Thrower().dive(3);
	} catch (int) {
		sink = 4;
	}
	if (!setjmp(place))
		leap(3);
	std::signal(SIGUSR1, handler);
	std::raise(SIGUSR1);
	std::thread([] { sink = static_cast<int>(shapes::work<long>(3000)); }).join();
	return shapes::work<int>(1000) != 1000;
}

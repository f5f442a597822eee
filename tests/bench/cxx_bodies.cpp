// C++ functions, whose names are mangled.
extern "C" void chain();

void plain_cxx()
{
	chain();
}

namespace outer_space::inner_space
{
void nested()
{
	chain();
}
} // namespace outer_space::inner_space

void throws_and_catches()
{
	try {
		throw 1;
	} catch (int) {
		chain();
	}
}

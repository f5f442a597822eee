extern "C" int throw_and_catch(int value);

int throw_and_catch(int value)
{
	try {
		throw value;
	} catch (int caught) {
		return caught;
	}
}

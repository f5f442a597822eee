/* Each of its two million calls has a path of its own. */
static volatile int sink;
static void right(int depth);

__attribute__((noipa)) static void left(int depth)
{
	if (depth) {
		left(depth - 1);
		right(depth - 1);
	}
	sink = 1;
}

__attribute__((noipa)) static void right(int depth)
{
	if (depth) {
		left(depth - 1);
		right(depth - 1);
	}
	sink = 2;
}

int main(void)
{
	left(20);
	return 0;
}

/* Built twice, with two answers, so that different code is loaded at the same address. */
#ifndef ANSWER
#define ANSWER 1
#endif

int answer(void);

int answer(void)
{
	return ANSWER;
}

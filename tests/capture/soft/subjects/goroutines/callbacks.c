void in_c(void);
void calledBack(void);

void in_c(void)
{
	calledBack();
	calledBack();
	__asm__ volatile("");
}

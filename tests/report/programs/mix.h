static inline __attribute__((always_inline)) void stir(volatile unsigned *value)
{
	*value = *value * 33 + 1; /* stirred */
}

static inline __attribute__((always_inline)) void mix(volatile unsigned *value)
{
	stir(value);
}

/* The translator's own decoder of everyday instructions, against Zydis. */
#include "soft/engine/shape.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define NO_REX 0x3fu
#define LAST_REX 0x4fu
#define MOV_STORE 0x89u

/* Gives whether the quick decoder took it. */
static bool compare(const uint8_t bytes[16])
{
	struct shape quick, zydis;

	memset(&quick, 0, sizeof(quick));

	if (!shape_decode_common(&quick, bytes, MAX_INSTRUCTION_BYTES))
		return false;
	shape_decode(&zydis, bytes, MAX_INSTRUCTION_BYTES);
	if (memcmp((const char *)&quick, (const char *)&zydis, sizeof(quick)) != 0)
		print_error("at %02x %02x %02x %02x %02x %02x\n", bytes[0], bytes[1], bytes[2],
			    bytes[3], bytes[4], bytes[5]);
	assert_memory_equal(&quick, &zydis, sizeof(quick));
	assert_true(shape_outline(&quick) < OUTLINES && quick.loads <= 1 && quick.stores <= 1);
	assert_true(shape_decode_common(&quick, bytes, zydis.length));
	assert_false(shape_decode_common(&quick, bytes, zydis.length - 1u));
	return true;
}

/* With each ModRM byte at `modrm`, and with one SIB byte or with all. */
static uint32_t compare_operands(uint8_t bytes[16], uint8_t *modrm, bool has_every_sib)
{
	uint32_t taken = 0;

	for (uint32_t value = 0; value < 256; value++) {
		uint32_t sibs = has_every_sib && value < 0xc0 && (value & 7) == 4 ? 256 : 1;

		modrm[0] = (uint8_t)value;
		for (uint32_t sib = 0; sib < sibs; sib++) {
			modrm[1] = (uint8_t)(sib + value * 37);
			taken += compare(bytes);
		}
	}
	return taken;
}

static uint32_t compare_opcodes(bool is_narrow, uint32_t rex)
{
	uint32_t taken = 0;

	for (uint32_t opcode = 0; opcode < 512; opcode++) {
		uint8_t bytes[16];
		uint8_t *next = bytes;

		/* These would be read as one more prefix, and the loops reach those anyway. */
		if (opcode == 0x0f || (rex == NO_REX && opcode >> 4 == 4) ||
		    (rex == NO_REX && !is_narrow && opcode == 0x66))
			continue;
		memset(bytes, 0x91, sizeof(bytes));
		if (is_narrow)
			*next++ = 0x66;
		if (rex != NO_REX)
			*next++ = (uint8_t)rex;
		if (opcode >= 256)
			*next++ = 0x0f;
		*next++ = (uint8_t)opcode;
		taken += compare_operands(bytes, next, opcode == MOV_STORE);
	}
	return taken;
}

static void what_it_takes_has_the_shape_that_zydis_gives(void **state)
{
	(void)state;
	for (uint32_t rex = NO_REX; rex <= LAST_REX; rex++) {
		/* The eight arithmetic operations alone have 32 opcodes, of 256 forms each. */
		assert_true(compare_opcodes(false, rex) > 32 * 256);
		assert_true(compare_opcodes(true, rex) > 32 * 256);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_it_takes_has_the_shape_that_zydis_gives),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

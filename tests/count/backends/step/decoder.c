/* The step backend's decoder agrees with Zydis on random bytes, in both modes. */
#include "../../../support/seeded.h"
#include "count/backends/step/instruction.h"

#include <Zydis/Zydis.h>
#include <stdio.h>

#define CASES 2000000
#define ADDRESS 0x40000000u

static uint8_t random_byte(void)
{
	return (uint8_t)pick(256);
}

/* INSTRUCTION_PLAIN for all but branches and rep strings. */
static enum instruction_kind kind_of(const ZydisDecodedInstruction *decoded)
{
	bool has_rep = decoded->attributes &
		       (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);

	switch (decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_NONE ? ZYDIS_MNEMONIC_INVALID
								    : decoded->mnemonic) {
	case ZYDIS_MNEMONIC_INVALID:
	case ZYDIS_MNEMONIC_XBEGIN:
		return has_rep && decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT
			       ? INSTRUCTION_REPEATED
			       : INSTRUCTION_PLAIN;
	case ZYDIS_MNEMONIC_JMP:
		return INSTRUCTION_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return INSTRUCTION_CALL;
	case ZYDIS_MNEMONIC_RET:
		return INSTRUCTION_RETURN;
	default:
		return INSTRUCTION_CONDITIONAL;
	}
}

static bool agrees(const struct instruction *found, const ZydisDecodedInstruction *decoded)
{
	enum instruction_kind expected = kind_of(decoded);
	bool is_counted_apart = found->kind >= INSTRUCTION_REPEATED &&
				found->kind <= INSTRUCTION_RETURN &&
				found->kind != INSTRUCTION_PADDING;

	if (found->kind == INSTRUCTION_FAR)
		return decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
		       decoded->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE ||
		       decoded->opcode == 0x8e || decoded->opcode == 0xcf;
	if (found->kind == INSTRUCTION_PLAIN && !found->end)
		return false;
	if ((found->end && found->end != ADDRESS + decoded->length) ||
	    (found->target && found->target != found->end + (uintptr_t)decoded->raw.imm[0].value.s))
		return false;
	/* Zydis ignores repne before a string instruction that sets no flag. The CPU repeats it. */
	if (found->kind == INSTRUCTION_REPEATED && expected == INSTRUCTION_PLAIN)
		return decoded->meta.category == ZYDIS_CATEGORY_STRINGOP ||
		       decoded->meta.category == ZYDIS_CATEGORY_IOSTRINGOP;
	return is_counted_apart ? found->kind == expected : expected == INSTRUCTION_PLAIN;
}

int main(void)
{
	static const uint8_t leads[] = { 0x0f, 0x66, 0x67, 0xf2, 0xf3, 0x48,
					 0x2e, 0xff, 0xc4, 0xc5, 0x62, 0x8f };
	ZydisDecoder decoders[2];

	ZydisDecoderInit(&decoders[0], ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
	ZydisDecoderInit(&decoders[1], ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (int i = 0; i < CASES; i++) {
		uint8_t code[MAX_INSTRUCTION_BYTES];
		ZydisDecodedInstruction decoded;

		for (size_t at = 0; at < sizeof(code); at++)
			code[at] = at < 3 && random_byte() % 2 ? leads[pick(sizeof(leads))]
							       : random_byte();
		if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoders[i % 2], NULL, code,
								sizeof(code), &decoded)))
			continue;
		/* Its mask branches exist only on Knights Corner. */
		if (decoded.meta.isa_ext == ZYDIS_ISA_EXT_KNC ||
		    decoded.meta.isa_ext == ZYDIS_ISA_EXT_KNCV)
			continue;

		struct instruction found = instruction_decode(code, decoded.length, ADDRESS, i % 2);
		if (found.kind != INSTRUCTION_CUT_SHORT && agrees(&found, &decoded))
			continue;
		printf("%02x %02x %02x %02x in %d-bit mode is kind %d\n", code[0], code[1], code[2],
		       code[3], i % 2 ? 64 : 32, found.kind);
		return 1;
	}
	return 0;
}

#include "instruction.h"

#include <Zydis/Zydis.h>

const char *branch_kind_name(uint32_t kind)
{
	static const char *const names[BRANCH_KINDS] = {
		[BRANCH_UNKNOWN] = "unknown", [BRANCH_CONDITIONAL] = "conditional",
		[BRANCH_JUMP] = "jump",	      [BRANCH_INDIRECT_JUMP] = "indirect-jump",
		[BRANCH_CALL] = "call",	      [BRANCH_INDIRECT_CALL] = "indirect-call",
		[BRANCH_RETURN] = "return",   [BRANCH_SIGNAL] = "signal",
	};

	return names[kind < BRANCH_KINDS ? kind : BRANCH_UNKNOWN];
}

static enum branch_kind kind_of(const ZydisDecodedInstruction *decoded)
{
	bool is_direct = decoded->raw.imm[0].is_relative;

	/* Zydis files the instructions of transactions under branches. */
	if (decoded->meta.isa_ext == ZYDIS_ISA_EXT_RTM)
		return BRANCH_UNKNOWN;
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return BRANCH_CONDITIONAL;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return is_direct ? BRANCH_JUMP : BRANCH_INDIRECT_JUMP;
	case ZYDIS_CATEGORY_CALL:
		return is_direct ? BRANCH_CALL : BRANCH_INDIRECT_CALL;
	case ZYDIS_CATEGORY_RET:
		return BRANCH_RETURN;
	default:
		return BRANCH_UNKNOWN;
	}
}

static bool format(const ZydisDecoder *decoder, const ZydisDecoderContext *context,
		   const ZydisDecodedInstruction *decoded, uint64_t address, char *text)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisFormatter formatter;

	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
				  ZYDIS_PADDING_DISABLED);
	return ZYAN_SUCCESS(ZydisDecoderDecodeOperands(decoder, context, decoded, operands,
						       decoded->operand_count)) &&
	       ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, decoded, operands,
							    decoded->operand_count_visible, text,
							    INSTRUCTION_TEXT_BYTES, address, NULL));
}

bool instruction_read(const struct symbols *symbols, uint64_t address,
		      struct instruction *instruction, char *text)
{
	ZydisDecodedInstruction decoded;
	ZydisDecoderContext context;
	ZydisDecoder decoder;
	size_t bytes;
	const uint8_t *code = symbols_code_at(symbols, address, &bytes);

	if (!code)
		return false;
	if (symbols_layout(symbols).is_32_bit)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, &context, code, bytes, &decoded)))
		return false;
	*instruction = (struct instruction){ .bytes = decoded.length,
					     .kind = kind_of(&decoded),
					     .is_system_call =
						     decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL };
	if (decoded.raw.imm[0].is_relative)
		instruction->target = address + decoded.length + decoded.raw.imm[0].value.u;
	return !text || format(&decoder, &context, &decoded, address, text);
}

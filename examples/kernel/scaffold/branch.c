#include "branch.h"

/* Those that a branch may have: hints, `notrack`, `bnd`, the `rep` of `rep ret`, and REX. */
static bool is_prefix(uint8_t byte)
{
	return byte == 0x2e || byte == 0x3e || byte == 0xf2 || byte == 0xf3 ||
	       (sizeof(void *) == sizeof(uint64_t) && byte >> 4 == 0x4);
}

/* 0 if it is not a conditional branch. */
static uint32_t conditional_length(const uint8_t *code)
{
	if (code[0] >> 4 == 0x7 || (code[0] >= 0xe0 && code[0] <= 0xe3)) /* jcc, loop, jcxz */
		return 2;
	return code[0] == 0x0f && code[1] >> 4 == 0x8 ? 6 : 0;
}

bool branch_decode(struct model_branch *branch, bool *is_taken)
{
	const uint8_t *code = (const uint8_t *)(uintptr_t)branch->from;

	while (is_prefix(*code))
		code++;

	uint32_t extension = code[1] >> 3 & 7;
	*is_taken = true;
	if (conditional_length(code)) {
		branch->kind = MODEL_BRANCH_CONDITIONAL;
		*is_taken = branch->to != (uintptr_t)code + conditional_length(code);
	} else if (*code == 0xe9 || *code == 0xeb) {
		branch->kind = MODEL_BRANCH_JUMP;
	} else if (*code == 0xe8) {
		branch->kind = MODEL_BRANCH_CALL;
	} else if (*code == 0xc2 || *code == 0xc3) {
		branch->kind = MODEL_BRANCH_RETURN;
	} else if (*code == 0xff && extension == 2) {
		branch->kind = MODEL_BRANCH_INDIRECT_CALL;
	} else if (*code == 0xff && extension == 4) {
		branch->kind = MODEL_BRANCH_INDIRECT_JUMP;
	} else {
		return false;
	}
	return true;
}

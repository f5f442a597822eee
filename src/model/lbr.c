/* Last branch records, in each generation's registers and format. */
#include "model_private.h"

#define SELECT_NOT_KERNEL BIT(0)
#define SELECT_NOT_USER BIT(1)
#define SELECT_CALL_STACK BIT(9)
#define CTL_ENABLE BIT(0)
#define CTL_KERNEL BIT(1)
#define CTL_USER BIT(2)
#define CTL_CALL_STACK BIT(3)
#define DEBUG_EXTN_LBR BIT(6)
#define MISPREDICTED BIT(63)
#define INFO_CYCLES_VALID BIT(60)
#define AMD_VALID BIT(63)

/* By kind of branch: its bit in LBR_SELECT, its bit in LBR_CTL, and its type in LBR_INFO. */
static const struct {
	uint8_t suppress_bit, enable_bit, type;
} kinds[] = {
	[MODEL_BRANCH_CONDITIONAL] = { 2, 16, 0 },   [MODEL_BRANCH_JUMP] = { 7, 17, 2 },
	[MODEL_BRANCH_INDIRECT_JUMP] = { 6, 18, 1 }, [MODEL_BRANCH_CALL] = { 3, 19, 4 },
	[MODEL_BRANCH_INDIRECT_CALL] = { 4, 20, 3 }, [MODEL_BRANCH_RETURN] = { 5, 21, 5 },
	[MODEL_BRANCH_FAR] = { 8, 22, 8 },
};

static bool is_frozen(const struct model *model)
{
	return model->stored[SLOT_STATUS] & STATUS_LBR_FROZEN;
}

static bool debugctl_is_on(const struct model *model)
{
	return model->cpu.lbr != MODEL_LBR_NONE && (model->stored[SLOT_DEBUGCTL] & DEBUGCTL_LBR);
}

bool model_lbr_is_on(const struct model *model)
{
	/* A CPU has at most one of the last two registers, and the other stays 0. */
	return !is_frozen(model) &&
	       (debugctl_is_on(model) || (model->stored[SLOT_LBR_CTL] & CTL_ENABLE) ||
		(model->stored[SLOT_DEBUG_EXTN] & DEBUG_EXTN_LBR));
}

static bool is_selected(const struct model *model, const struct model_branch *branch)
{
	uint64_t select = model->stored[SLOT_LBR_SELECT];

	return ~select & bits_of_ring(branch->to_ring, SELECT_NOT_KERNEL, SELECT_NOT_USER) &&
	       !has_bit(select, kinds[branch->kind].suppress_bit);
}

static uint64_t cycles_of(const struct model_branch *branch)
{
	return branch->cycles < 0xffff ? branch->cycles : 0xffff;
}

static void set_entry(struct model *model, uint32_t index, uint64_t from, uint64_t to,
		      uint64_t info)
{
	model->stored[SLOT_LBR_FROM + index] = from;
	model->stored[SLOT_LBR_TO + index] = to;
	model->stored[SLOT_LBR_INFO + index] = info;
}

static void move_entry(struct model *model, uint32_t to, uint32_t from)
{
	/* Volatile, or the loops round this become calls of memmove. */
	const volatile uint64_t *stored = model->stored;

	set_entry(model, to, stored[SLOT_LBR_FROM + from], stored[SLOT_LBR_TO + from],
		  stored[SLOT_LBR_INFO + from]);
}

static void push(struct model *model, uint64_t from, uint64_t to, uint64_t info)
{
	for (uint32_t i = (uint32_t)model->stored[SLOT_LBR_DEPTH] - 1; i > 0; i--)
		move_entry(model, i, i - 1);
	set_entry(model, 0, from, to, info);
}

static void pop(struct model *model)
{
	uint32_t last = (uint32_t)model->stored[SLOT_LBR_DEPTH] - 1;

	for (uint32_t i = 0; i < last; i++)
		move_entry(model, i, i + 1);
	set_entry(model, last, 0, 0, 0);
}

static void record_in_ring(struct model *model, const struct model_branch *branch)
{
	uint64_t *top = &model->stored[SLOT_LBR_TOS];
	uint64_t from = branch->from, to = branch->to, info = 0;
	uint64_t flag = branch->mispredicted ? MISPREDICTED : 0;
	uint32_t last = model->cpu.lbr_depth - 1, format = model->cpu.lbr_format;

	if ((model->stored[SLOT_LBR_SELECT] & SELECT_CALL_STACK) &&
	    branch->kind == MODEL_BRANCH_RETURN) {
		set_entry(model, (uint32_t)*top, 0, 0, 0);
		*top = (*top - 1) & last;
		return;
	}
	if (model->cpu.lbr == MODEL_LBR_PACKED)
		from = (from & UINT32_MAX) | to << 32;
	else if (format == 3 || format == 6)
		from = (from & low_bits(63)) | flag;
	else if (format == 4)
		from = (from & low_bits(61)) | flag;
	else if (format == 5 || format == 7)
		info = flag | cycles_of(branch);
	if (format == 6)
		to = (to & low_bits(48)) | cycles_of(branch) << 48;
	*top = (*top + 1) & last;
	set_entry(model, (uint32_t)*top, from, to, info);
}

static void record_architectural(struct model *model, const struct model_branch *branch)
{
	uint64_t control = model->stored[SLOT_LBR_CTL];
	bool shows_from = control & bits_of_ring(branch->from_ring, CTL_KERNEL, CTL_USER);
	bool shows_to = control & bits_of_ring(branch->to_ring, CTL_KERNEL, CTL_USER);
	uint64_t info = (branch->mispredicted ? MISPREDICTED : 0) |
			(uint64_t)kinds[branch->kind].type << 56 |
			(branch->cycles ? INFO_CYCLES_VALID | cycles_of(branch) : 0);

	if ((!shows_from && !shows_to) || !has_bit(control, kinds[branch->kind].enable_bit))
		return;
	if ((control & CTL_CALL_STACK) && branch->kind == MODEL_BRANCH_RETURN)
		pop(model);
	else /* An address in a ring that is filtered out is hidden. */
		push(model, shows_from ? branch->from : UINT64_MAX,
		     shows_to ? branch->to : UINT64_MAX, info);
}

void model_lbr_record(struct model *model, const struct model_branch *branch)
{
	enum model_lbr lbr = model->cpu.lbr;

	if (!model_lbr_is_on(model) || (size_t)branch->kind >= COUNT_OF(kinds))
		return;
	if (lbr == MODEL_LBR_ARCHITECTURAL) {
		record_architectural(model, branch);
	} else if (lbr == MODEL_LBR_PACKED || lbr == MODEL_LBR_SPLIT) {
		if (is_selected(model, branch))
			record_in_ring(model, branch);
	} else if (debugctl_is_on(model)) {
		model->stored[SLOT_LAST_BRANCH] = branch->from;
		model->stored[SLOT_LAST_BRANCH + 1] = branch->to;
	}
	if ((model->stored[SLOT_DEBUG_EXTN] & DEBUG_EXTN_LBR) && is_selected(model, branch))
		push(model,
		     (branch->from & low_bits(61)) | (branch->mispredicted ? MISPREDICTED : 0),
		     (branch->to & low_bits(61)) | AMD_VALID, 0);
}

/* Mistakes that one write shows by itself, though the CPU takes it. */
#include "checks.h"

/* A 32-bit negative number this near to 0 is a preload, and not a count being put back. */
#define LEAST_LIKELY_PRELOAD UINT64_C(0xc0000000)

struct access {
	struct replay *replay;
	uint32_t line;
	const struct model_register *reg;
	uint64_t value;
};

#define REPORT(access, severity, ...)                                                              \
	report((access)->replay, severity, (access)->line, (access)->reg->msr, __VA_ARGS__)

static void check_signed_preload(const struct access *access, uint32_t width_bits)
{
	uint64_t top = mask_of(width_bits), wanted = access->value & top;
	uint64_t loaded = (uint64_t)(int64_t)(int32_t)access->value & top;
	bool has_alias = access->replay->model.cpu.perf_capabilities & BIT(13);

	if (wanted == loaded || !(access->value >> 32))
		return;
	/* Without its top bit the value is no preload, and EDX may just be left over. */
	REPORT(access, wanted >> (width_bits - 1) ? EXPLAIN_WRONG : EXPLAIN_NOTE,
	       "%s ignores EDX and sign-extends EAX, so it loads " HEX " and not " HEX "; %s",
	       access->reg->name, loaded, wanted,
	       has_alias ? "for all the bits, use its alias at 0x4c1 onward"
			 : "on this CPU a period can be at most 2^31");
}

static void check_whole_preload(const struct access *access, uint32_t width_bits)
{
	uint64_t value = access->value & mask_of(width_bits);
	uint32_t edx = (uint32_t)(value >> 32), eax = (uint32_t)value;
	char period[NUMBER_BYTES], events[NUMBER_BYTES];

	/* Negative in 32 or 40 bits, but not in the counter's own width. */
	if ((edx != 0 && edx != 0xff) || value >> (width_bits - 1) || !(eax >> 31))
		return;
	correct(REPORT(access, eax >= LEAST_LIKELY_PRELOAD ? EXPLAIN_WRONG : EXPLAIN_NOTE,
		       "%s does not sign-extend: " HEX
		       " is not -%s in its %u bits, and overflows only after %s events",
		       access->reg->name, value, text_number(period, -(int64_t)(int32_t)eax),
		       width_bits, text_number(events, (int64_t)(BIT(width_bits) - value))),
		(uint64_t)(int64_t)(int32_t)eax & mask_of(width_bits));
}

static void check_preload(const struct access *access)
{
	const struct model_cpu *cpu = &access->replay->model.cpu;
	uint32_t width_bits = access->reg->kind == MODEL_REG_FIXED_COUNTER
				      ? cpu->fixed_width_bits
				      : cpu->general_width_bits;

	if (is_swapped_preload(access->value))
		correct(REPORT(access, EXPLAIN_WRONG, SWAPPED),
			(uint64_t)((int64_t)access->value >> 32) & mask_of(width_bits));
	else if (access->reg->kind == MODEL_REG_COUNTER_SIGNED)
		check_signed_preload(access, width_bits);
	else
		check_whole_preload(access, width_bits);
}

static void check_status_clear(const struct access *access)
{
	const struct replay *replay = access->replay;
	uint64_t wanted =
		replay->ever_interrupting ? replay->ever_interrupting : replay->ever_programmed;
	const struct model_cpu *cpu = &replay->model.cpu;

	if (!access->value)
		correct(REPORT(access, EXPLAIN_WRONG,
			       "writing 0 to %s clears nothing: each 1 clears that bit of the "
			       "status",
			       access->reg->name),
			wanted ? wanted : cpu->general_mask | (uint64_t)cpu->fixed_mask << 32);
}

/* AMD's global registers ignore what Intel's fault on. */
static void check_ignored_bits(const struct access *access)
{
	uint64_t kept = access->reg->kept_bits, meant = access->value & kept;
	struct text bits = { 0 };

	if (access->reg->kind == MODEL_REG_GLOBAL_STATUS) {
		REPORT(access, EXPLAIN_WRONG,
		       "%s is read-only, so this does nothing, or faults; to clear its bits, write "
		       "them to PerfCntrGlobalStatusClr (0xc0000302)",
		       access->reg->name);
	} else if (access->value & ~kept) {
		const char *reason = reread_mask(access->value, kept, 0, &meant);

		add_bit_list(&bits, access->value & ~kept);
		correct(REPORT(access, EXPLAIN_WRONG,
			       "%s has no counter at %s, which AMD reserves%s%s", access->reg->name,
			       text_string(&bits), reason ? ": " : "", reason ? reason : ""),
			reason ? meant : access->value & kept);
	}
	end_text(access->replay, &bits);
}

static void check_missing_prefix(const struct access *access)
{
	uint64_t meant = decimal_as_hex(access->value);
	bool is_likely = access->reg->kind == MODEL_REG_FIXED_CTRL
				 ? access->value >= 100 && !(meant & 0xcccccccc)
				 : access->reg->kind == MODEL_REG_SELECT && meant >> 22 == 1;

	if (is_likely && !(meant & ~access->reg->valid_bits))
		correct(REPORT(access, EXPLAIN_WRONG,
			       "%" PRIu64 " is decimal, which is " HEX
			       ", and looks as if it lacks its 0x",
			       access->value, access->value),
			meant);
}

static void check_control(const struct access *access)
{
	const struct model_register *reg = access->reg;

	/* With adaptive PEBS, the high half has bits that take such a value without a fault. */
	if (reg->kind == MODEL_REG_FIXED_CTRL && access->value && !(uint32_t)access->value)
		correct(REPORT(access, EXPLAIN_WRONG, SWAPPED), swap_halves(access->value));
	if (reg->kind == MODEL_REG_GLOBAL_CTRL && access->value && (reg->value & ~access->value) &&
	    !access->replay->written[reg->kind][0].line)
		REPORT(access, EXPLAIN_NOTE,
		       "this also stops any counter that others use, such as the NMI watchdog's; "
		       "to keep those running, read the register and change only your own bits");
}

static void check_lbr(const struct access *access)
{
	const struct model_cpu *cpu = &access->replay->model.cpu;
	uint64_t value = access->value;

	if (access->reg->kind == MODEL_REG_LBR_CTL && (value & 1) &&
	    (!(value & 0x6) || !(value & 0x7f0000)))
		correct(REPORT(access, EXPLAIN_WRONG,
			       "the LBRs are on but record nothing: here a set bit enables, and no "
			       "%s",
			       value & 0x6 ? "kind of branch (bits 16 to 22) is"
					   : "ring (bits 1 and 2) is"),
			value | (value & 0x6 ? 0 : 0x6) | (value & 0x7f0000 ? 0 : 0x7f0000));
	if (access->reg->kind == MODEL_REG_LBR_SELECT &&
	    ((value & 0x3) == 0x3 || (value & 0x1fc) == 0x1fc))
		correct(REPORT(access, EXPLAIN_WRONG,
			       "the LBRs will record nothing: here a set bit suppresses, and this "
			       "suppresses every %s",
			       (value & 0x3) == 0x3 ? "ring" : "kind of branch"),
			value & ((value & 0x3) == 0x3 ? ~UINT64_C(0x3) : UINT64_MAX) &
				((value & 0x1fc) == 0x1fc ? ~UINT64_C(0x1fc) : UINT64_MAX));
	if (access->reg->kind == MODEL_REG_DEBUGCTL && (value & 1) &&
	    cpu->lbr == MODEL_LBR_ARCHITECTURAL)
		REPORT(access, EXPLAIN_WRONG,
		       "bit 0 does nothing on a CPU with architectural LBRs; write 0x7f0007 to "
		       "IA32_LBR_CTL (0x14ce)");
}

void check_write(struct replay *replay, uint32_t line, const struct model_register *reg,
		 struct value value)
{
	const struct access access = { replay, line, reg, value.bits };

	if (value.marks & MARK_LONG_SHIFT)
		correct(REPORT(&access, EXPLAIN_WRONG,
			       "this shifts a 32-bit int by 32 or more, which C leaves undefined, "
			       "so the high bits are lost: use 1ULL"),
			value.bits);
	if (value.marks & MARK_DECIMAL)
		check_missing_prefix(&access);
	if (value.marks & MARK_READ)
		return;
	if (reg->kind >= MODEL_REG_COUNTER && reg->kind <= MODEL_REG_FIXED_COUNTER)
		check_preload(&access);
	if (reg->kind == MODEL_REG_STATUS_CLEAR)
		check_status_clear(&access);
	if (reg->kind >= MODEL_REG_GLOBAL_CTRL && reg->kind <= MODEL_REG_STATUS_SET)
		check_ignored_bits(&access);
	check_control(&access);
	check_lbr(&access);
}

void check_rax(struct replay *replay, uint32_t line, struct value msr, struct value rax,
	       struct value rdx)
{
	struct value upper = value_high(rax), edx = value_cast(rdx, 32, false);

	if (replay_is_register(replay, msr) && value_is_known(rax) && value_is_known(edx) &&
	    !edx.bits && upper.bits && upper.bits != UINT32_MAX)
		correct(report(replay, EXPLAIN_WRONG, line, msr.bits,
			       "wrmsr takes EDX:EAX and ignores the high half of RAX, so put " HEX
			       " in EDX",
			       upper.bits),
			rax.bits);
}

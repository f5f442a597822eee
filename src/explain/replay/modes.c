/* CR4, the ring and the width of the mode. */
#include "replay.h"

#define CR4_MISTAKEN_DECIMAL 100u
#define CR4_MISTAKEN_OCTAL 0100u

struct value replay_cr4(const struct replay *replay)
{
	struct value value =
		replay->cr4.is_unknown ? value_unknown("CR4") : value_of(replay->model.cr4);

	value.marks = MARK_READ;
	return value;
}

static void check_cr4(struct replay *replay, uint32_t line, struct value value)
{
	uint64_t old = replay->model.cr4, added = value.bits & ~old;
	const char *cause = NULL;

	if (added == CR4_MISTAKEN_DECIMAL)
		cause = "100 in decimal is 0x64, which sets TSD, PAE and MCE";
	else if (added == CR4_MISTAKEN_OCTAL && (value.marks & MARK_OCTAL))
		cause = "0100 is octal, 0x40, which sets MCE";
	else if (added == 8)
		cause = "8 is the number of PCE's bit, but as a mask it sets DE";
	if (cause && !(value.bits & MODEL_CR4_PCE))
		correct(report(replay, EXPLAIN_WRONG, line, NO_MSR,
			       "CR4.PCE, which allows rdpmc outside ring 0, stays clear: %s. For "
			       "its mask",
			       cause),
			MODEL_CR4_PCE);
	else if (added & MODEL_CR4_TSD)
		report(replay, EXPLAIN_NOTE, line, NO_MSR,
		       "setting CR4.TSD (bit 2) forbids rdtsc outside ring 0; clear it to allow "
		       "that");
	if ((added & MODEL_CR4_PCE) && is_first_mention(replay, TOPIC_CR4))
		report(replay, EXPLAIN_NOTE, line, NO_MSR,
		       "each CPU has its own CR4: change it on all, and put TSD and PCE back "
		       "afterwards");
}

void replay_write_cr4(struct replay *replay, uint32_t line, struct value value)
{
	struct explain_step *step = add_step(replay, line, "cr4", value_unknown(NULL), value);

	if (!step)
		return;
	if (step->has_value)
		check_cr4(replay, line, value);
	else
		mark_gap(report_unknown(replay, line, NO_MSR, "CR4's value", value));
	replay->explanation->replayed += step->has_value;
	replay->cr4 = (struct written){ .line = line, .is_unknown = !step->has_value };
	replay->model.cr4 = value.bits;
}

void replay_set_ring(struct replay *replay, uint32_t line, struct value ring)
{
	if (value_is_known(ring) && ring.bits <= 3)
		replay->ring = (uint32_t)ring.bits;
	else
		report(replay, EXPLAIN_NOTE, line, NO_MSR, "ignored this: a ring is from 0 to 3");
}

void replay_set_mode(struct replay *replay, uint32_t line, struct value bits)
{
	if (bits.bits == 32 || (bits.bits == 64 && replay->model.cpu.has_long_mode))
		replay->model.long_mode = bits.bits == 64;
	else
		report(replay, EXPLAIN_NOTE, line, NO_MSR, "ignored this: the mode is 32%s",
		       replay->model.cpu.has_long_mode ? " or 64" : " on this CPU");
}

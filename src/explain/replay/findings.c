/* The steps and the findings of an explanation. */
#include "replay.h"

#define RECENT_FINDINGS 64u

/* A loop finds the same thing on each pass. */
static bool is_repeated(const struct explanation *explanation, uint32_t line, const char *message)
{
	for (size_t age = 1; age <= explanation->findings.count && age <= RECENT_FINDINGS; age++) {
		const struct explain_finding *old =
			&explanation->findings.items[explanation->findings.count - age];

		if (old->line == line && !strncmp(old->message.data, message, strlen(message)))
			return true;
	}
	return false;
}

struct explain_finding *report(struct replay *replay, enum explain_severity severity, uint32_t line,
			       uint64_t msr, const char *format, ...)
{
	struct explanation *explanation = replay->explanation;
	struct explain_finding finding = { .severity = severity,
					   .line = line,
					   .has_msr = msr != NO_MSR,
					   .msr = (uint32_t)msr,
					   .order = explanation->findings.count };
	va_list arguments;

	if (replay->trial)
		return NULL;
	va_start(arguments, format);
	text_vprintf(&finding.message, format, arguments);
	va_end(arguments);
	if (!finding.message.has_failed && !is_repeated(explanation, line, finding.message.data)) {
		if (ARRAY_ADD(explanation->findings, finding))
			return &explanation->findings.items[finding.order];
		finding.message.has_failed = true;
	}
	end_text(replay, &finding.message);
	return NULL;
}

void mark_gap(struct explain_finding *finding)
{
	if (finding)
		finding->is_gap = true;
}

void correct(struct explain_finding *finding, uint64_t value)
{
	if (!finding)
		return;
	finding->has_correction = true;
	finding->correction = value;
	text_printf(&finding->message, "; write " HEX, value);
}

/* Why a word that begins like a number is none. */
static const char *doubt_about(const char *culprit)
{
	if (culprit[0] < '0' || culprit[0] > '9' || !value_is_known(value_parse_hex(culprit)))
		return "is not known";
	if (culprit[0] == '0' && !strpbrk(culprit, "abcdefABCDEF"))
		return "is decimal, octal or hex, depending on the tool";
	return "is not a number without 0x";
}

struct explain_finding *report_unknown(struct replay *replay, uint32_t line, uint64_t msr,
				       const char *what, struct value value)
{
	const char *half = (uint32_t)value.known == UINT32_MAX ? "the high half (EDX) of " : "";

	if (value.culprit && value.culprit[0])
		return report(replay, EXPLAIN_NOTE, line, msr,
			      "cannot work out %s%s, so it was not checked: '%.60s' %s; define it "
			      "or give the number",
			      half, what, value.culprit, doubt_about(value.culprit));
	return report(replay, EXPLAIN_NOTE, line, msr,
		      "cannot work out %s%s, so it was not checked; give the number", half, what);
}

void end_text(struct replay *replay, struct text *text)
{
	if (text->has_failed)
		replay->error = fail_out_of_memory();
	text_free(text);
}

bool is_first_mention(struct replay *replay, enum topic topic)
{
	bool is_first = !(replay->said & topic);

	if (!replay->trial)
		replay->said |= topic;
	return is_first;
}

struct explain_step *add_step(struct replay *replay, uint32_t line, const char *action,
			      struct value address, struct value value)
{
	struct explanation *explanation = replay->explanation;

	if (!replay->error && explanation->steps.count == EXPLAIN_MAX_STEPS)
		replay->error = fail(TARE_EINVAL,
				     "line %u: the code makes more than %u accesses; paste less",
				     line, EXPLAIN_MAX_STEPS);
	if (replay->error || replay->trial)
		return NULL;

	const struct explain_step step = { .line = line,
					   .action = action,
					   .has_address = value_is_known(address),
					   .has_value = value_is_known(value),
					   .address = (uint32_t)address.bits,
					   .value = value.bits };
	if (ARRAY_ADD(explanation->steps, step))
		return &explanation->steps.items[explanation->steps.count - 1];
	replay->error = fail_out_of_memory();
	return NULL;
}

void add_bit_list(struct text *text, uint64_t bits)
{
	text_add(text, bits & (bits - 1) ? "bits " : "bit ");
	for (bool is_first = true; bits; is_first = false) {
		uint32_t low = (uint32_t)__builtin_ctzll(bits), high = low;

		while (high < 63 && (bits & BIT(high + 1)))
			high++;
		high = high - low < 2 ? low : high;
		bits &= ~mask_of(high + 1);
		text_printf(text, "%s%u", is_first ? "" : bits ? ", " : " and ", low);
		if (high > low)
			text_printf(text, " to %u", high);
	}
}

/* RDMSR, WRMSR and RDPMC. */
#include "explain/checks/checks.h"

#include <stdio.h>

#define APIC_BASE_MSR 0x1bu
#define APIC_BASE_X2APIC BIT(10)

static struct written *written_to(struct replay *replay, const struct model_register *reg)
{
	bool is_counter = reg->kind == MODEL_REG_COUNTER_SIGNED;

	return &replay->written[is_counter ? MODEL_REG_COUNTER : reg->kind][reg->index];
}

bool replay_is_register(const struct replay *replay, struct value msr)
{
	struct model_register reg;

	return value_is_known(msr) && msr.bits <= UINT32_MAX &&
	       model_find_register(&replay->model, (uint32_t)msr.bits, &reg) != MODEL_CAUSE_UNKNOWN;
}

void replay_miss_writes(struct replay *replay)
{
	replay->has_missed_writes |= !replay->trial;
}

void replay_miss_passes(struct replay *replay, uint32_t line)
{
	report_gap(replay, line, NO_MSR,
		   "cannot follow this loop to its end, so the writes of its later passes were not "
		   "checked; write them out, or in C give its bound as a number");
}

/* An excerpt that uses the x2APIC's registers seldom shows the switch to that mode. */
static void assume_x2apic(struct replay *replay, uint32_t line, uint32_t msr)
{
	struct model_register base;

	if (replay->written[MODEL_REG_APIC_BASE][0].line ||
	    model_find_register(&replay->model, APIC_BASE_MSR, &base))
		return;
	model_wrmsr(&replay->model, APIC_BASE_MSR, base.value | APIC_BASE_X2APIC);
	if (is_first_mention(replay, TOPIC_X2APIC))
		report(replay, EXPLAIN_NOTE, line, msr,
		       "assumed x2APIC mode (MSR 0x1b bit 10); in xAPIC mode this access faults");
}

/* `marks` are those of the value. Gives the correction, if there is one. */
static struct fault_context report_fault(struct replay *replay, uint32_t line, uint8_t marks)
{
	const struct model_fault *fault = &replay->model.fault;
	bool is_guarded = replay->guards && fault->cause != MODEL_CAUSE_READ_ONLY &&
			  fault->cause != MODEL_CAUSE_RESERVED_BITS;
	struct fault_context context = { .programmed = replay->ever_programmed, .marks = marks };
	struct text text = { 0 };

	describe_fault(&text, &replay->model, &context);

	struct explain_finding *finding =
		report(replay, is_guarded ? EXPLAIN_NOTE : EXPLAIN_FAULT, line,
		       fault->access == MODEL_ACCESS_RDPMC ? NO_MSR : fault->address, "%s%s",
		       is_guarded ? "unless the test above skips it, this faults: " : "",
		       text_string(&text));
	if (finding) {
		finding->has_correction = context.has_correction;
		finding->correction = context.correction;
	}
	end_text(replay, &text);
	return context;
}

/* Adds the step, and finds its register. False if there is none, which has then been reported. */
static bool begin_access(struct replay *replay, uint32_t line, const char *action, struct value msr,
			 struct value value, struct model_register *reg)
{
	struct value address = value_cast(msr, 32, false);
	struct explain_step *step = add_step(replay, line, action, address, value);
	bool is_write = action[0] == 'w';
	uint64_t unused;

	if (!step)
		return false;
	if (!step->has_address) {
		struct explain_finding *note =
			report_unknown(replay, line, NO_MSR, "which register this is", address);

		mark_gap(is_write ? note : NULL);
		replay->has_missed_writes |= is_write;
		return false;
	}
	if (model_find_register(&replay->model, step->address, reg) == MODEL_CAUSE_APIC_MODE)
		assume_x2apic(replay, line, step->address);

	enum model_cause cause = model_find_register(&replay->model, step->address, reg);
	snprintf(step->name, sizeof(step->name), "%s", reg->name);
	if (step->has_value)
		decode_fields(&replay->decoder, &step->fields, reg, step->value);
	if (!cause)
		return true;
	replay->explanation->replayed++;
	if (check_address(replay, line, reg, cause, address, value)) {
		if (is_write)
			model_wrmsr(&replay->model, reg->msr, value.bits);
		else
			model_rdmsr(&replay->model, reg->msr, &unused);
		report_fault(replay, line, 0);
	}
	return false;
}

/* Puts a value in the model, and lets everything that follows the register's state know. */
static void settle(struct replay *replay, const struct model_register *reg, struct written write)
{
	uint64_t value = write.value;

	/* So that nothing is blamed on a register whose contents are in doubt. */
	if (write.is_unknown)
		value = reg->kind == MODEL_REG_GLOBAL_CTRL || reg->kind == MODEL_REG_STATUS_CLEAR
				? reg->kept_bits
			: reg->kind == MODEL_REG_APIC_BASE ? reg->value
							   : 0;
	model_wrmsr(&replay->model, reg->msr, value);
	*written_to(replay, reg) = write;
	watch_write(replay, reg, reg->value);
	if (reg->kind == MODEL_REG_STATUS_CLEAR)
		replay->acknowledged |= write.is_from_reset ? UINT64_MAX : value;
	if (reg->kind == MODEL_REG_DEBUGCTL)
		note_debugctl(replay);
	if (reg->kind == MODEL_REG_LVT)
		note_lvt(replay, write);
}

/* Returns whether the write faults, going only by what is known of the value. */
static bool faults(struct replay *replay, const struct model_register *reg, struct value value)
{
	if (!value_is_known(value) && !reg->read_only && !(value.bits & ~reg->valid_bits))
		return false;
	return model_wrmsr(&replay->model, reg->msr, value.bits);
}

/* Whether EAX alone decides all that is checked, so that a write can be judged without EDX. */
static bool is_decided_by_eax(const struct model_register *reg, struct value value)
{
	bool is_control = reg->kind == MODEL_REG_SELECT || reg->kind == MODEL_REG_FIXED_CTRL ||
			  reg->kind == MODEL_REG_DEBUGCTL ||
			  (reg->kind >= MODEL_REG_CESR && reg->kind <= MODEL_REG_CCCR);

	/* AMD's selects have part of the event in EDX. */
	return is_control && reg->msr >> 31 == 0 && (uint32_t)value.known == UINT32_MAX;
}

void replay_write(struct replay *replay, uint32_t line, struct value msr, struct value value)
{
	struct model_register reg;

	if (replay->trial) {
		bool has_unknown = replay->trial->has_unknown ||
				   !value_is_known(value_cast(msr, 32, false)) ||
				   !value_is_known(value);

		*replay->trial =
			(struct trial){ replay->trial->count + 1, msr, value, has_unknown };
		return;
	}
	replay->writes++;
	if (!begin_access(replay, line, "wrmsr", msr, value, &reg))
		return;
	if (reg.kind == MODEL_REG_COUNTER_SIGNED && !value_is_known(value))
		value = value_cast(value, 32, false);

	struct written write = { line, reg.msr, value.bits, !value_is_known(value),
				 value.marks & MARK_READ };
	if (faults(replay, &reg, value)) {
		struct fault_context context = report_fault(replay, line, value.marks);

		replay->explanation->replayed++;
		/* Go on as if it were mended, so that one mistake gives one finding. */
		write.value = context.correction;
		write.is_unknown |= !context.has_correction || reg.kind == MODEL_REG_GLOBAL_CTRL;
		if (!reg.read_only)
			settle(replay, &reg, write);
	} else if (write.is_unknown) {
		struct explain_finding *note =
			report_unknown(replay, line, reg.msr, "the value", value);

		/* Such a counter takes any value, and counts from it. */
		mark_gap(reg.kind == MODEL_REG_COUNTER_SIGNED ? NULL : note);
		write.is_unknown = !is_decided_by_eax(&reg, value);
		replay->explanation->replayed += !write.is_unknown;
		settle(replay, &reg, write);
	} else {
		replay->explanation->replayed++;
		if (write.is_from_reset && is_first_mention(replay, TOPIC_RESET))
			report(replay, EXPLAIN_NOTE, line, reg.msr,
			       "this value comes from a register that the excerpt did not set; "
			       "assumed that it held what it does after reset");
		check_write(replay, line, &reg, value);
		settle(replay, &reg, write);
	}
}

/* Notes the read of a counter. What it holds depends on code that did not run here. */
static struct value read_counter(struct replay *replay, uint32_t line, uint64_t msr,
				 uint32_t number, uint64_t count)
{
	struct explain_step *step =
		&replay->explanation->steps.items[replay->explanation->steps.count - 1];

	watch_read(replay, line, msr, number);
	step->has_value = has_count(replay, number);
	step->value = count;
	return value_unknown("the count");
}

struct value replay_read(struct replay *replay, uint32_t line, struct value msr)
{
	struct value value = value_unknown("what rdmsr gave");
	struct model_register reg;

	if (!begin_access(replay, line, "rdmsr", msr, value, &reg))
		return value;
	replay->explanation->replayed++;
	if (model_rdmsr(&replay->model, reg.msr, &value.bits)) {
		report_fault(replay, line, 0);
		return value;
	}
	if (reg.kind == MODEL_REG_COUNTER || reg.kind == MODEL_REG_COUNTER_SIGNED)
		return read_counter(replay, line, reg.msr, reg.index, value.bits);
	if (reg.kind == MODEL_REG_FIXED_COUNTER)
		return read_counter(replay, line, reg.msr, MODEL_FIXED + reg.index, value.bits);

	const struct written *write = written_to(replay, &reg);
	if (write->is_unknown)
		return value_unknown(value.culprit);
	value = value_of(value.bits);
	value.marks = !write->line || write->is_from_reset ? MARK_READ : 0;
	return value;
}

struct value replay_rdpmc(struct replay *replay, uint32_t line, struct value index)
{
	struct value count = value_unknown("the count"), ecx = value_cast(index, 32, false);
	struct explain_step *step = add_step(replay, line, "rdpmc", ecx, count);
	struct model *model = &replay->model;
	bool knows_ring = replay->ring != UINT32_MAX && !replay->cr4.is_unknown;

	if (step && !step->has_address)
		report_unknown(replay, line, NO_MSR, "which counter this reads", ecx);
	if (!step || !step->has_address)
		return count;
	replay->explanation->replayed++;
	model->ring = knows_ring ? replay->ring : 0;

	int result = model_rdpmc(model, step->address, &count.bits);
	model->ring = 0;
	if (result) {
		report_fault(replay, line, index.marks);
		return count;
	}
	for (uint32_t number = 0; number < MODEL_COUNTERS; number++) {
		struct model_counter counter;

		if (!model_find_counter(model, number, &counter) ||
		    counter.rdpmc_index != (step->address & INT32_MAX))
			continue;
		snprintf(step->name, sizeof(step->name), "%s", name_counter(number));
		if (!knows_ring && !replay->cr4.is_unknown && !(model->cr4 & MODEL_CR4_PCE) &&
		    is_first_mention(replay, TOPIC_PCE))
			report(replay, EXPLAIN_NOTE, line, counter.count_msr,
			       "outside ring 0, rdpmc faults unless CR4.PCE (bit 8, 0x100) is set "
			       "on that CPU, which the excerpt does not show");
		return read_counter(replay, line, counter.count_msr, number, count.bits);
	}
	return value_unknown(count.culprit);
}

void replay_kernel_fault(struct replay *replay, uint32_t line, bool is_write, struct value msr,
			 struct value value)
{
	struct model *model = &replay->model;
	struct model_register reg;

	if (!begin_access(replay, line, is_write ? "wrmsr" : "rdmsr", msr, value, &reg))
		return;
	replay->explanation->replayed++;

	/* On the real CPU the write had no effect. */
	struct model before = *model;
	if (is_write ? faults(replay, &reg, value) : model_rdmsr(model, reg.msr, &value.bits))
		report_fault(replay, line, 0);
	else
		report(replay, EXPLAIN_NOTE, line, reg.msr,
		       "the kernel saw this fault, but this CPU allows it: the machine has another "
		       "CPU, or a hypervisor hides its PMU; give --cpu a dump from 'cpuid -r -1' "
		       "there");
	*model = before;
}

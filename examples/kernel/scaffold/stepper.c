#include "stepper.h"

#include "../machine.h"
#include "branch.h"
#include "port_model.h"

#define FLAGS_TF 0x100u
#define FLAGS_IF 0x200u
#define APIC_ID (0x20u / sizeof(uint32_t))
#define APIC_COMMAND (0x300u / sizeof(uint32_t))
#define APIC_DESTINATION (0x310u / sizeof(uint32_t))
#define COMMAND_VECTOR_TO_SELF 0x44000u
#define COMMAND_NMI 0x4400u

/* In flags.S. */
uintptr_t stepper_suspend(void);
void stepper_resume(uintptr_t flags);
void stepper_block_nmis(volatile uint32_t *command_register, uint32_t command);
void stepper_nmi_landing(void);

static struct model model;
static struct pmu_port model_port;
/* Of the instruction that is running, or 0 if stepping has just begun. */
static uintptr_t running;

static void retire(uintptr_t address, uintptr_t next)
{
	struct model_branch branch = { .from = address, .to = next };
	bool is_taken;
	bool is_branch = address && branch_decode(&branch, &is_taken);

	/* A `rep` instruction traps after each element. */
	if (next == address && !is_branch)
		return;
	if (is_branch && is_taken) {
		model_take_branch(&model, &branch);
		model_retire_event(&model, MODEL_TAKEN_BRANCHES, 1, 0);
	}
	if (is_branch)
		model_retire_event(&model, MODEL_BRANCHES, 1, 0);
	model_retire_event(&model, MODEL_INSTRUCTIONS, 1, 0);
}

/*
 * An NMI would come at once, with an address in this handler. But after one NMI the CPU holds the
 * next until an IRET. So take one and never return from it; the second then waits for our own IRET.
 */
static void send_nmi(void)
{
	uintptr_t handler = machine_set_gate(VECTOR_NMI, (uintptr_t)stepper_nmi_landing);

	machine_apic[APIC_DESTINATION] = machine_apic[APIC_ID];
	stepper_block_nmis(&machine_apic[APIC_COMMAND], COMMAND_NMI);
	machine_set_gate(VECTOR_NMI, handler);
	machine_apic[APIC_COMMAND] = COMMAND_NMI;
}

static INTERRUPT_HANDLER void on_step(struct interrupt_frame *frame)
{
	retire(running, frame->ip);
	running = frame->flags & FLAGS_TF ? frame->ip : 0;

	uint32_t vector = model_take_interrupt(&model, frame->flags & FLAGS_IF);
	if (vector == MODEL_NMI)
		send_nmi();
	else if (vector != MODEL_NO_INTERRUPT)
		machine_apic[APIC_COMMAND] = COMMAND_VECTOR_TO_SELF | vector;
}

/* The model's own code must not be stepped, or on_step would find it half way through a change. */
#define UNSTEPPED(call)                                                                            \
	__extension__({                                                                            \
		uintptr_t flags = stepper_suspend();                                               \
		__auto_type result = (call);                                                       \
		stepper_resume(flags);                                                             \
		result;                                                                            \
	})

static void ask_cpuid(void *context, uint32_t leaf, uint32_t subleaf, uint32_t out[4])
{
	uintptr_t flags = stepper_suspend();

	model_port.cpuid(context, leaf, subleaf, out);
	stepper_resume(flags);
}

static int read_msr(void *context, uint32_t msr, uint64_t *value)
{
	return UNSTEPPED(model_port.read_msr(context, msr, value));
}

static int write_msr(void *context, uint32_t msr, uint64_t value)
{
	return UNSTEPPED(model_port.write_msr(context, msr, value));
}

static uint64_t read_pmc(void *context, uint32_t index)
{
	return UNSTEPPED(model_port.read_pmc(context, index));
}

static int read_apic(void *context, uint32_t offset, uint32_t *value)
{
	return UNSTEPPED(model_port.read_apic(context, offset, value));
}

/* Each interrupt went through both APICs, so both need the EOI. */
static int write_apic(void *context, uint32_t offset, uint32_t value)
{
	if (offset == MODEL_APIC_EOI)
		machine_apic[offset / sizeof(uint32_t)] = value;
	return UNSTEPPED(model_port.write_apic(context, offset, value));
}

static bool make_model(const char *profile)
{
	static struct model_cpu cpu;
	const bool in_long_mode = sizeof(void *) == sizeof(uint64_t);

	if (!model_cpu_from_profile(&cpu, profile)) {
		print("there is no profile '%s'; give one of", profile);
		for (uint32_t i = 0; model_profile_name(i); i++)
			print(" %s", model_profile_name(i));
		print("\n");
		return false;
	}
	if (in_long_mode && !cpu.has_long_mode) {
		print("%s has no 64-bit mode; boot the 32-bit kernel\n", cpu.profile);
		return false;
	}
	model_init(&model, &cpu);
	model.long_mode = in_long_mode;
	port_share_memory(&model);
	port_on_model(&model_port, &model);
	return true;
}

bool stepper_start(struct pmu_port *port, struct pmu_caps *caps, const char *profile)
{
	if (!machine_apic) {
		print("the model's interrupts need a local APIC; boot on a CPU that has one\n");
		return false;
	}
	if (!make_model(profile))
		return false;
	*port = (struct pmu_port){ .context = &model,
				   .cpuid = ask_cpuid,
				   .read_msr = read_msr,
				   .write_msr = write_msr,
				   .read_pmc = read_pmc,
				   .read_apic = read_apic,
				   .write_apic = write_apic };
	if (pmu_probe(caps, port)) {
		print("the model has no PMU: %s\n", pmu_absence_text(caps->absence));
		return false;
	}
	print("source: the model of %s, fed by single-stepping\n", model.cpu.profile);
	machine_set_gate(VECTOR_DEBUG, (uintptr_t)on_step);
	stepper_resume(stepper_suspend() | FLAGS_TF);
	return true;
}

bool stepper_finish(void)
{
	stepper_suspend();

	uint32_t faults = (uint32_t)(model.totals.faults + model.totals.bts_memory_errors);
	uint32_t lost = (uint32_t)model.totals.bts_dropped;
	print("model: %d faults, %d trace records lost\n", faults, lost);
	return !faults && !lost;
}

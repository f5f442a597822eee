/* The way from an overflow to the host: freezing, the LVT entry, and as much APIC as that needs. */
#include "model_private.h"

#define DELIVER_FIXED 0u
#define DELIVER_NMI 4u
#define FIRST_LEGAL_VECTOR 16u

bool model_apic_base_may_change(uint64_t from, uint64_t to)
{
	const uint64_t off = 0, xapic = APIC_BASE_ENABLE, x2apic = xapic | APIC_BASE_X2APIC;

	from &= x2apic;
	to &= x2apic;
	return to == off || (to == xapic && from != x2apic) || (to == x2apic && from != off);
}

void model_write_lvt(struct model *model, uint64_t value)
{
	model->stored[SLOT_LVT] = value & LVT_BITS;
}

uint32_t model_lvt(const struct model *model)
{
	return (uint32_t)model->stored[SLOT_LVT];
}

static int check_page(struct model *model, uint32_t offset, uint32_t value)
{
	uint64_t mode = model->stored[SLOT_APIC_BASE] & (APIC_BASE_ENABLE | APIC_BASE_X2APIC);
	enum model_cause cause = MODEL_CAUSE_NONE;

	if (!model->cpu.has_apic || model->cpu.pmu == MODEL_PMU_PENTIUM)
		cause = MODEL_CAUSE_ABSENT;
	else if (mode != APIC_BASE_ENABLE)
		cause = MODEL_CAUSE_APIC_MODE;
	else if (offset != MODEL_APIC_LVT && offset != MODEL_APIC_EOI)
		cause = MODEL_CAUSE_UNKNOWN;
	return cause ? model_raise_fault(model, cause, MODEL_ACCESS_APIC, offset, value, 0)
		     : MODEL_OK;
}

int model_apic_read(struct model *model, uint32_t offset, uint32_t *value)
{
	*value = 0;
	if (check_page(model, offset, 0))
		return MODEL_FAULT;
	if (offset == MODEL_APIC_LVT)
		*value = model_lvt(model);
	return MODEL_OK;
}

int model_apic_write(struct model *model, uint32_t offset, uint32_t value)
{
	if (check_page(model, offset, value))
		return MODEL_FAULT;
	if (offset == MODEL_APIC_LVT)
		model_write_lvt(model, value);
	else
		model->vector_in_service = 0;
	return MODEL_OK;
}

static void freeze(struct model *model)
{
	uint64_t *stored = model->stored, debugctl = stored[SLOT_DEBUGCTL];
	bool shows_in_status = model->cpu.version >= 4 || is_amd(&model->cpu);

	if (!(debugctl & (DEBUGCTL_FREEZE_LBRS | DEBUGCTL_FREEZE_COUNTERS)))
		return;
	if (debugctl & DEBUGCTL_FREEZE_LBRS) {
		if (shows_in_status)
			stored[SLOT_STATUS] |= STATUS_LBR_FROZEN;
		else
			stored[SLOT_DEBUGCTL] &= ~DEBUGCTL_LBR;
	}
	if (debugctl & DEBUGCTL_FREEZE_COUNTERS) {
		if (shows_in_status)
			stored[SLOT_STATUS] |= STATUS_COUNTERS_FROZEN;
		else
			stored[SLOT_GLOBAL_CTRL] = 0;
	}
	model_refresh(model);
}

static bool accept(struct model *model)
{
	uint32_t lvt = model_lvt(model), vector = lvt & 0xff, delivery = lvt >> 8 & 0x7;

	if ((lvt & LVT_MASKED) || !(model->stored[SLOT_APIC_BASE] & APIC_BASE_ENABLE))
		return false;
	if (delivery == DELIVER_NMI && !model->nmi_pending)
		model->nmi_pending = true;
	else if (delivery == DELIVER_FIXED && vector >= FIRST_LEGAL_VECTOR &&
		 !model->vector_pending)
		model->vector_pending = vector;
	else
		return false;
	if (!is_amd(&model->cpu))
		model->stored[SLOT_LVT] |= LVT_MASKED;
	return true;
}

void model_raise_pmi(struct model *model)
{
	freeze(model);
	if (accept(model))
		model->totals.interrupts++;
	else
		model->totals.interrupts_lost++;
}

uint32_t model_take_interrupt(struct model *model, bool interrupts_enabled)
{
	uint32_t vector = model->vector_pending;

	if (model->nmi_pending) {
		model->nmi_pending = false;
		return MODEL_NMI;
	}
	if (!vector || !interrupts_enabled || model->vector_in_service)
		return MODEL_NO_INTERRUPT;
	model->vector_pending = 0;
	model->vector_in_service = vector;
	return vector;
}

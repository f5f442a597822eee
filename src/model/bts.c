/* The Branch Trace Store, which keeps its state in the host's memory as the CPU does. */
#include "model_private.h"

#define RECORD_PREDICTED BIT(4)

enum {
	BASE,
	INDEX,
	MAXIMUM,
	THRESHOLD,
	AREA_FIELDS
};
enum {
	FROM,
	TO,
	FLAGS,
	RECORD_FIELDS
};

uint32_t model_ds_field_bytes(const struct model *model)
{
	return model->cpu.has_dtes64 || model->long_mode ? 8 : 4;
}

/* DEBUGCTL, with the trace bits where every CPU but the Pentium 4 has them. */
static uint64_t trace_bits(const struct model *model)
{
	uint64_t debugctl = model->stored[SLOT_DEBUGCTL];

	return model->cpu.pmu == MODEL_PMU_PENTIUM4 ? debugctl << DEBUGCTL_PENTIUM4_SHIFT
						    : debugctl;
}

bool model_bts_is_on(const struct model *model)
{
	const uint64_t on = DEBUGCTL_TR | DEBUGCTL_BTS;

	return model->cpu.has_bts && (trace_bits(model) & on) == on;
}

static bool read_area(const struct model *model, uint64_t address, uint64_t area[AREA_FIELDS])
{
	const struct model_memory *memory = &model->memory;
	size_t size = model_ds_field_bytes(model);
	uint32_t words[2 * AREA_FIELDS];

	if (!memory->read || !memory->read(memory->context, address, words, AREA_FIELDS * size))
		return false;
	for (size_t i = 0; i < AREA_FIELDS; i++)
		area[i] = size == 4 ? words[i] : words[2 * i] | (uint64_t)words[2 * i + 1] << 32;
	return true;
}

static bool write_fields(const struct model *model, uint64_t address, const uint64_t *fields,
			 size_t count)
{
	const struct model_memory *memory = &model->memory;
	uint32_t narrow[RECORD_FIELDS];

	if (!memory->write)
		return false;
	if (model_ds_field_bytes(model) == 8)
		return memory->write(memory->context, address, fields, count * 8);
	for (size_t i = 0; i < count; i++)
		narrow[i] = (uint32_t)fields[i];
	return memory->write(memory->context, address, narrow, count * 4);
}

static bool has_room(const uint64_t area[AREA_FIELDS], uint32_t record_bytes)
{
	return area[INDEX] <= area[MAXIMUM] && area[MAXIMUM] - area[INDEX] >= record_bytes;
}

/* Returns false if memory cannot be reached. */
static bool store(struct model *model, const uint64_t record[RECORD_FIELDS], bool is_circular)
{
	uint32_t field_bytes = model_ds_field_bytes(model);
	uint32_t record_bytes = RECORD_FIELDS * field_bytes;
	uint64_t address = model->stored[SLOT_DS_AREA], area[AREA_FIELDS];

	if (!model->long_mode)
		address &= UINT32_MAX;
	if (!read_area(model, address, area))
		return false;
	if (is_circular && !has_room(area, record_bytes))
		area[INDEX] = area[BASE];
	if (!has_room(area, record_bytes)) {
		model->totals.bts_dropped++;
		return true;
	}
	if (!write_fields(model, area[INDEX], record, RECORD_FIELDS))
		return false;
	area[INDEX] += record_bytes;

	/* As the manual has it, a threshold inside a circular buffer interrupts too. */
	bool interrupts = area[INDEX] >= area[THRESHOLD];
	if (is_circular && !has_room(area, record_bytes))
		area[INDEX] = area[BASE];
	if (!write_fields(model, address + INDEX * field_bytes, &area[INDEX], 1))
		return false;
	model->totals.bts_records++;
	if (interrupts) {
		if (has_globals(&model->cpu))
			model->stored[SLOT_STATUS] |= STATUS_DS_BUFFER;
		model_raise_pmi(model);
	}
	return true;
}

void model_bts_record(struct model *model, const struct model_branch *branch)
{
	uint64_t bits = trace_bits(model), record[RECORD_FIELDS];

	if (!(~bits & bits_of_ring(branch->to_ring, DEBUGCTL_BTS_OFF_OS, DEBUGCTL_BTS_OFF_USR)))
		return;
	record[FROM] = branch->from;
	record[TO] = branch->to;
	record[FLAGS] = branch->mispredicted ? 0 : RECORD_PREDICTED;
	if (!store(model, record, !(bits & DEBUGCTL_BTINT)))
		model->totals.bts_memory_errors++;
}

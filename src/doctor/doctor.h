/*
 * What works on this machine, and what the ring-0 core makes of any CPU. Each of these adds a
 * report to `text`, as text or JSON. An int is 0 or a TARE_E* code, with the error set.
 */
#pragma once

#include "output/output.h"

/* Runs code with known answers on each backend. */
int doctor_check_machine(struct text *text, const struct output *output, bool *has_wrong_answers);
/*
 * `choice` is as for cpu_choose. Unless `events` is NULL, it also shows the writes that count them,
 * and that interrupt at every `period` of the first if that is not 0.
 */
int doctor_decode_cpu(struct text *text, const struct output *output, const char *choice,
		      const char *events, uint64_t period);
void doctor_list_profiles(struct text *text, const struct output *output);
/* The events and presets that match `word`, or all for "". False if libpfm4's are left out. */
bool doctor_list_events(struct text *text, const struct output *output, const char *word);
/* Only on Windows. */
int doctor_check_driver(struct text *text, const struct output *output, bool *can_count);

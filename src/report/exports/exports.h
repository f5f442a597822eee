/*
 * The formats that other tools read, and the listing of a trace: a file for each. The table in
 * formats.c says what each needs of the subject. They may add notes to its profile.
 */
#ifndef REPORT_EXPORTS_H
#define REPORT_EXPORTS_H

#include "report/subject.h"

int export_callgrind(struct subject *subject);
int export_folded(struct subject *subject);
int export_bolt(struct subject *subject);
int export_brstack(struct subject *subject);
int export_bts(struct subject *subject);
int export_timeline(struct subject *subject);
int export_listing(struct subject *subject, bool is_json);

#endif

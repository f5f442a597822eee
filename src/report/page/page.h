/* The report as one HTML page. It holds the views' JSON, which page.js shows. */
#ifndef REPORT_PAGE_H
#define REPORT_PAGE_H

#include "report/subject.h"

int page_put(struct subject *subject);

#endif

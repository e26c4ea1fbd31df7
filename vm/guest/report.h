/* The lines on stdout with which the "relay" and "host" modes answer vm/bootstrap.c. */
#pragma once
#include "base/error.h"

/* Until one of the other two is called, tells the server several times a second to keep waiting. It
 * uses SIGALRM, which interrupts poll. */
void report_working(void);
int report_ready(const char *answer);
void report_failure(struct error *err);

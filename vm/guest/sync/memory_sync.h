/* The folders "memories" and "skills": files that the server sends with their versions, and the
 * report of which of them commands have read or changed. Nothing is reported until the server has
 * sent something, so what setup leaves there does not count. */
#pragma once
#include "vm/protocol.h"

/* Settles guest.top, the folder that holds the two, and empties them. */
void mirror_start(void);
/* Empties them, and forgets all. */
void mirror_clear(void);
/* A MIRROR or a MIRRORED. */
void mirror_receive(struct frame *frame);
/* Drops what was half way when a connection ended. */
void mirror_reset(void);
/* Completes the report for a call that has ended. */
void mirror_scan(void);
void mirror_send_report(uint32_t stream);
/* The server has committed the last report. */
void mirror_acknowledge(void);

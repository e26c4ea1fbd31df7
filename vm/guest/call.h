/* Handles the server's current call. There is only one at a time: it is either running, or finished
 * with an answer that is kept until the next call arrives. */
#pragma once
#include "vm/protocol.h"

/* Handles a CALL frame. If its id is the current call's, nothing runs again and the answer is
 * resent. */
void call_begin(struct frame *frame);
/* Sends a call's answer from the start on a new connection, or UNKNOWN if there is no such call. */
void call_attach(uint32_t id);
/* Stops sending the answer, because the connection has closed. */
void call_detach(void);
/* Handles a WATCH frame. */
void call_watch(struct frame *frame);
void call_forget(void);
void call_kill(uint32_t id);
/* Returns when call_check must next run, on the steady clock. */
double call_deadline(void);
/* Finishes the call if its process has exited or its deadline has passed. */
void call_check(void);
/* Queues more of the answer, as far as the server's credit allows. */
void call_pump(void);

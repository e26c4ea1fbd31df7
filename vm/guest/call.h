/* The one call that is in progress, or whose answer waits for the server. */
#pragma once
#include "vm/protocol.h"

void call_begin(struct frame *frame);
void call_attach(uint32_t id);
void call_detach(void);
void call_forget(void);
void call_kill(uint32_t id);
/* When call_check must next run, on the steady clock. */
double call_deadline(void);
/* Ends the call if what it waits for has happened. */
void call_check(void);
/* Sends more of the answer, as far as credit goes. */
void call_pump(void);

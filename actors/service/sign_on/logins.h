/* Hands a token to `reins login`. The terminal starts a login and shows its code. A person who is
 * signed in enters the code and confirms. The terminal then collects a token with its secret.
 *
 * These are the terminal's two steps, which need no caller. They block. */
#pragma once
#include "actors/service/service.h"
#include "store/sign_ins.h"

int logins_start(struct service_call *call, const struct origin *origin, struct error *err);
int logins_collect(struct service_call *call, struct error *err);

/* The code flow with PKCE, in two steps that need no caller. They block.
 *
 * The page starts a flow and keeps its secret. The provider sends the browser back to the page with
 * a code and the state. Only both the state and the secret find the flow again, so a code is of no
 * use in another browser. */
#pragma once
#include "actors/service/service.h"
#include "store/sign_ins.h"

/* `host` is the request's Host header, or NULL. A refusal is audited. */
int flow_start(struct service_call *call, const struct origin *origin, const char *host,
               struct error *err);
int flow_finish(struct service_call *call, const struct origin *origin, struct error *err);

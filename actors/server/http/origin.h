/* Finds out where a request came from, for the audit. */
#pragma once
#include <microhttpd.h>

#include "store/sign_ins.h"

/* `forwarded_for` is the last X-Forwarded-For header, or NULL. */
void origin_read(struct origin *origin, struct MHD_Connection *connection,
                 const char *forwarded_for);

/* The tokens that `reins login` has saved, one for each server, in a file that only its owner can
 * read. `server` is a URL with no slash at its end. */
#pragma once
#include "base/json.h"

/* Sets *login to {"token", ...}, which the caller frees, or to NULL if there is none. */
int saved_logins_get(const char *server, cJSON **login, struct error *err);
/* A NULL `login` removes the server's. */
int saved_logins_put(const char *server, const cJSON *login, struct error *err);

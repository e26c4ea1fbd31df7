/* Reaches other servers for `reins check`, without sending them anything secret. These functions
 * block. Their errors name at most the URL's host and port, since the rest may be a secret. */
#pragma once
#include "cli/commands/check/checker.h"

/* Connects to the URL's host, with TLS for https, and sends no request. `ca` may be NULL. */
int check_connect(const struct checker *checker, const char *url, const char *ca,
                  struct error *err);
/* Asks for `url`/healthz. Returns 1 if a reins server there is healthy, 0 if it is not, and -1 if
 * none answers. With `is_own_socket`, it uses no proxy and takes any certificate. */
int check_health_at(const struct checker *checker, const char *url, bool is_own_socket,
                    struct error *err);

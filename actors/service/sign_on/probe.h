/* Tries the provider, for `reins check`. */
#pragma once
#include <stdatomic.h>

#include "config/oidc.h"

/* Fetches the provider's description and keys, and tries the client's credentials. Returns what it
 * found, which the caller frees. Blocks. */
char *probe_provider(const struct oidc_config *oidc, const atomic_bool *cancelled,
                     struct error *err);

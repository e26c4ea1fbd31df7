/* A data set's rows have many keys that reins has no use for, so an unknown key is no error unless
 * it looks like a misspelling of one that the line lacks. */
#pragma once
#include "base/json.h"

/* `known` is a schema's "properties". Adds the unknown keys worth a warning to `ignored`. */
int batch_keys_check(const cJSON *line, const cJSON *known, struct list *ignored,
                     struct error *err);

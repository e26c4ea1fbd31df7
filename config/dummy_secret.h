/* Local servers want a key but take any, and test databases have "postgres" for a password. Such a
 * word is also in ordinary source, where redacting it would only do harm. */
#pragma once
#include "base/json.h"

/* For any secret: the passwords that test databases have. */
bool secret_is_dummy(const char *value);
/* For a model's key: one made only of words such as "not", "needed" and "123", or any few plain
 * words if the model is on this machine or the local network. */
bool secret_is_dummy_key(const cJSON *model, const char *value);

/* Recognises secrets that are only placeholders. Local model servers require a key but accept any,
 * and test databases have the password "postgres". Such words also occur in ordinary source code,
 * where redacting them would do harm. */
#pragma once
#include "base/json.h"

/* Whether the value is a password that test databases commonly have. */
bool secret_is_dummy(const char *value);
/* Whether a model's key is made only of words such as "not", "needed" and "123". If the model is on
 * this machine or the local network, any short run of plain words counts too. */
bool secret_is_dummy_key(const cJSON *model, const char *value);

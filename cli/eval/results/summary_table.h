/* Shows a summary on the terminal. */
#pragma once
#include "base/json.h"

void summary_table_print(const cJSON *summary);

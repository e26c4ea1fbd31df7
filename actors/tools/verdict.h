/* A grader's verdict, which it gives as a call of the verdict tool or as JSON text. Both are turned
 * into {"result", "explanation"}; see store/job/rubric.h. */
#pragma once
#include "base/json.h"

/* Returns NULL if the value is not a verdict. */
cJSON *verdict_from_json(const cJSON *value);
/* Returns NULL unless the text ends with a verdict. One in the middle may be a quotation. */
cJSON *verdict_from_text(const char *text);

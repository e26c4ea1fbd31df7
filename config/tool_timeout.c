#include "config/tool_timeout.h"

double tool_timeout_s(const cJSON *settings)
{
    return json_number(settings, "timeout_s",
                       MIN(120, json_number(settings, "max_timeout_s", 120)));
}

double tool_max_timeout_s(const cJSON *settings)
{
    return json_number(settings, "max_timeout_s", MAX(tool_timeout_s(settings), 3600));
}

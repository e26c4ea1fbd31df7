#include "actors/tools/background.h"

#include <stdio.h>

struct number_key background_key(uint32_t call_number)
{
    struct number_key key;
    snprintf(key.text, sizeof key.text, "%u", call_number);
    return key;
}

void background_mark_reported(cJSON *result, uint32_t call_number)
{
    cJSON *reported = json_get(result, "exited");
    if (!reported)
        reported = json_set(result, "exited", cJSON_CreateObject());
    json_set_bool(reported, background_key(call_number).text, true);
}

void background_report_exit(cJSON *result, struct buf *text, const struct vm_exit *exit)
{
    if (json_get(json_get(result, "exited"), background_key(exit->call).text))
        return;
    buf_end_line(text);
    buf_printf(text, "[Background command " BACKGROUND_PREFIX "%u ", exit->call);
    if (exit->ending & DONE_TIMED_OUT)
        buf_puts(text, "timed out, and was killed.]");
    else
        buf_printf(text, "has exited with status %d.]", exit->status);
    background_mark_reported(result, exit->call);
}

/* The forms that upload a file or a skill. */
#include "actors/server/anthropic/internal.h"
#include "actors/service/form_parts.h"

#define MAX_FIELD_BYTES 1000

static int add_field(struct service_call *call, const cJSON *part, struct error *err)
{
    struct buf text = {0};
    const char *name = json_string(part, "name", "");
    if (json_get(call->params, name))
        return error_set(err, ERR_USAGE, "Upload one file at a time.", "%.100s is given twice",
                         name);
    if (streq(name, "file")) {
        json_set(call->params, name, cJSON_Duplicate(part, true));
        return 0;
    }
    bool is_short = json_count(part, "size", 0) <= MAX_FIELD_BYTES;
    int result = is_short ? form_part_read(call, part, &text, err) : 0;
    json_set(call->params, name, api_parse_value("integer", buf_text(&text)));
    buf_release(&text);
    return result;
}

int anthropic_read_upload(struct api_call *call, struct error *err)
{
    const cJSON *part;
    if (form_parts_finish(&call->service, err) < 0)
        return -1;
    cJSON_ArrayForEach(part, call->service.form)
        if (add_field(&call->service, part, err) < 0)
            return -1;
    return 0;
}

int anthropic_read_skill_upload(struct api_call *call, struct error *err)
{
    if (form_parts_finish(&call->service, err) < 0)
        return -1;
    json_set(call->service.params, "form", cJSON_Duplicate(call->service.form, true));
    return 0;
}

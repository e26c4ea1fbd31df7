#include "actors/events/live_position.h"

#include "base/text.h"

void live_position_add_logged(struct live_position *position, const struct event *event)
{
    if (event->type == EVENT_REPLY)
        position->reply_seq = event->seq;
    if (event->type == EVENT_RESULT || event->type == EVENT_CHECK || event->type == EVENT_END) {
        position->result_seq = event->seq;
        string_set(&position->call, NULL);
    }
}

static void cut_front(struct event *event, cJSON *data, uint64_t offset, size_t size)
{
    const char *text = json_string(data, "text", "");
    size = utf8_floor(text, size);
    char *rest = xstrdup(text + size);
    json_set_string(data, "text", rest);
    json_set_number(data, "offset", (double)(offset + size));
    free(event->data);
    event->data = json_text(data);
    free(rest);
}

static bool add_output(struct live_position *position, struct event *event)
{
    cJSON *data = json_parse_text(event->data);
    const char *call = json_string(data, "call", "");
    uint64_t offset = (uint64_t)json_count(data, "offset", 0);
    uint64_t end = offset + strlen(json_string(data, "text", ""));
    bool is_setup = json_bool(data, "setup", false);
    bool is_first = !streq(position->call, call) || is_setup != position->is_setup;
    position->is_setup = is_setup;
    bool is_new = is_first || end > position->output_end;
    if (is_first)
        string_set(&position->call, call);
    else if (is_new && offset < position->output_end)
        cut_front(event, data, offset, position->output_end - offset);
    if (is_new)
        position->output_end = end;
    cJSON_Delete(data);
    return is_new;
}

bool live_position_add(struct live_position *position, struct event *event, int64_t after)
{
    if (event->type == EVENT_TEXT || event->type == EVENT_THINKING)
        return after >= position->reply_seq;
    if (event->type == EVENT_OUTPUT)
        return after >= position->result_seq && add_output(position, event);
    return true;
}

void live_position_release(struct live_position *position)
{
    string_set(&position->call, NULL);
}

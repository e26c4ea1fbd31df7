/* The actor for a replay model, which answers from a script. The script is a list with one {"text",
 * "calls": [{"name", "arguments"}]} for each turn. */
#include "actors/model/model.h"
#include "base/file.h"
#include "base/schema.h"

static const char script_schema[] =
    "{\"type\":\"array\",\"items\":{\"type\":\"object\",\"additionalProperties\":false,"
    "\"properties\":{\"text\":{\"type\":\"string\"},\"calls\":{\"type\":\"array\",\"items\":{"
    "\"type\":\"object\",\"additionalProperties\":false,\"required\":[\"name\"],\"properties\":{"
    "\"name\":{\"type\":\"string\"},\"arguments\":{\"type\":\"object\"}}}}}}}";

struct replay {
    struct actor actor;
    struct model_config model;
    cJSON *script;
};

static cJSON *reply_for(const struct replay *replay, const cJSON *line)
{
    cJSON *reply = cJSON_CreateObject(), *parts = json_set(reply, "parts", cJSON_CreateArray());
    const cJSON *call;
    if (json_get(line, "text")) {
        cJSON *part = json_push(parts);
        json_set_string(part, "type", "text");
        json_set_string(part, "text", json_string(line, "text", ""));
    }
    cJSON_ArrayForEach(call, json_get(line, "calls")) {
        cJSON *part = json_push(parts);
        char *arguments =
            json_get(call, "arguments") ? json_text(json_get(call, "arguments")) : NULL;
        json_set_string(part, "type", "call");
        json_set_string(part, "name", json_string(call, "name", ""));
        json_set_string(part, "arguments", arguments ? arguments : "{}");
        free(arguments);
    }
    struct usage none = {0};
    usage_price(&none, replay->model.entry);
    json_set_string(reply, "model", *replay->model.id ? replay->model.id : "replay");
    json_set(reply, "usage", usage_to_json(&none));
    return reply;
}

static void on_ask(void *self, struct message *request)
{
    struct replay *replay = self;
    struct model_call *call = request->body;
    const cJSON *line = cJSON_GetArrayItem(replay->script, (int)call->turn);
    if (!line) {
        struct error err;
        error_fill(&err, ERR_FAILED, "End the script with a reply that has no calls.",
                   "%s has no reply for turn %zu", replay->model.script_file, call->turn + 1);
        actor_reply(request, &err);
        return;
    }
    struct model_event *event = NEW(struct model_event);
    event->text = xstrdup(json_string(line, "text", ""));
    actor_tell(&replay->actor, request->from, &model_event, event);
    call->reply = reply_for(replay, line);
    actor_reply(request, NULL);
}

static cJSON *read_script(const char *path, struct error *err)
{
    struct buf text = {0};
    if (file_read(path, 256 * MIB, &text, err) < 0)
        return NULL;
    cJSON *script = json_parse_loose(buf_text(&text), text.size, 1, err);
    cJSON *schema = json_parse_text(script_schema);
    if (!script || schema_check(schema, script, err) < 0) {
        error_context(err, "%s", path);
        cJSON_Delete(script);
        script = NULL;
    }
    cJSON_Delete(schema);
    buf_release(&text);
    return script;
}

static void release(void *self)
{
    cJSON_Delete(((struct replay *)self)->script);
}

actor_id replay_spawn(struct actor *parent, const struct model_config *model, struct error *err)
{
    static const struct route routes[] = {{MESSAGE_REQUEST, &model_ask, on_ask}, {0}};
    static const struct actor_kind kind = {"replay", sizeof(struct replay), routes, release};
    cJSON *script = read_script(model->script_file, err);
    if (!script)
        return 0;
    struct replay *replay = actor_spawn(&kind, parent);
    replay->model = *model;
    replay->script = script;
    return replay->actor.id;
}

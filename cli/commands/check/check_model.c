#include "cli/commands/check/check_model.h"

#include "actors/model/dialect.h"
#include "actors/model/model.h"

#define MODEL_TIMEOUT_S 90
/* Providers cache no prompt of fewer than 4,096 tokens. Each word of the padding is one. */
#define PADDING_WORDS 4500

static const struct topic timeout_topic = {"timeout", NULL};

struct trial {
    struct context *context;
    actor_id actor;
    const cJSON *model;
    cJSON *prompt;
    size_t padding;
    struct conversation conversation;
    struct usage first, last;
    bool called, thought;
};

static void begin(struct trial *trial)
{
    static const char *const words[] = {" one", " two", " red", " blue", " cat", " dog", " sun"};
    struct buf system = {0};
    trial->prompt = json_parse_text(
        "{\"cache_key\":\"reins-check\",\"tools\":[{\"name\":\"report\",\"description\":"
        "\"Report a number.\",\"parameters\":{\"type\":\"object\",\"required\":[\"number\"],"
        "\"properties\":{\"number\":{\"type\":\"integer\"}}}}]}");
    trial->padding = (size_t)MIN(PADDING_WORDS, model_config_parse(trial->model).context / 4);
    buf_puts(&system, "This is a test of the connection. These words only test the cache:");
    for (size_t i = 0; i < trial->padding; i++)
        buf_puts(&system, words[i % COUNT(words)]);
    json_set_string(trial->prompt, "system", system.data);
    buf_release(&system);
    cJSON *task = cJSON_CreateObject();
    *PUSH(trial->conversation.entries, trial->conversation.count) = task;
    json_set_string(task, "text",
                    "Work out how many primes lie between 100 and 130, and pass that number to "
                    "the tool `report`. Then reply with the word ok.");
}

static void take_reply(struct trial *trial, cJSON *reply)
{
    cJSON *part;
    trial->last = usage_from_json(json_get(reply, "usage"));
    cJSON_ArrayForEach(part, json_get(reply, "parts")) {
        trial->thought |=
            part_is(part, "reasoning") && (*json_string(part, "text", "") ||
                                           !json_get(json_get(part, "extra"), "reasoning_content"));
        if (!part_is(part, "call"))
            continue;
        trial->called = true;
        if (!*json_string(part, "id", ""))
            json_set_string(part, "id", "call00001");
        json_set_string(json_set(part, "result", cJSON_CreateObject()), "text", "Thank you.");
    }
    *PUSH(trial->conversation.entries, trial->conversation.count) = reply;
}

/* If the model made no call, one is added, so that the second request still tests a tool's result.
 */
static void add_missing_call(struct trial *trial)
{
    cJSON *reply = trial->conversation.entries[trial->conversation.count - 1];
    cJSON_AddItemToArray(
        json_get(reply, "parts"),
        json_parse_text("{\"type\":\"call\",\"id\":\"call00001\",\"name\":\"report\","
                        "\"arguments\":\"{}\",\"result\":{\"text\":\"Thank you.\"}}"));
}

static int ask_once(struct trial *trial, enum optional_field *named, struct error *err)
{
    struct context *context = trial->context;
    struct model_call *call = NEW(struct model_call);
    request_begin(&call->request, trial->model, trial->prompt);
    request_update(&call->request, &trial->conversation);
    actor_timer(context->self, &timeout_topic, MODEL_TIMEOUT_S);
    struct message *reply = context_ask(context, trial->actor, &model_ask, call);
    actor_timer(context->self, &timeout_topic, -1);
    int result = reply->err ? -1 : 0;
    *named = FIELD_COUNT;
    if (!reply->err) {
        take_reply(trial, call->reply);
        call->reply = NULL;
    } else if (reply->err->kind == ERR_CANCELLED && !context->signal) {
        error_fill(err, ERR_FAILED, "Check the model's \"url\".", "no reply within %d s",
                   MODEL_TIMEOUT_S);
    } else {
        *err = *reply->err;
        if (err->kind == ERR_REFUSED)
            *named = request_named_field(&call->request, err->cause, call->request.toggled);
    }
    message_free(reply);
    return result;
}

/* Like a job, it retries after toggling an optional field that the server refuses or requires. */
static int ask(struct trial *trial, struct error *err)
{
    enum optional_field named;
    while (ask_once(trial, &named, err) < 0) {
        if (named == FIELD_COUNT)
            return -1;
        unsigned toggled = (unsigned)json_count(trial->prompt, "toggled", 0);
        json_set_number(trial->prompt, "toggled", toggled | 1U << named);
    }
    return 0;
}

static void describe(const struct trial *trial, cJSON *finding)
{
    const cJSON *model = trial->model;
    struct buf text = {0};
    bool counted = !trial->last.estimated, cached = trial->last.cached > 0;
    bool truncated = trial->first.input >= 2000 && (size_t)trial->first.input < trial->padding &&
                     !trial->first.estimated;
    bool is_guess =
        !json_get(model, "context") && !model_family(json_string(model, "model", ""))->pattern;
    buf_puts(&text, trial->called ? "it answers; tool calls work"
                                  : "it answers, but did not call the tool that it was asked to");
    buf_puts(&text, trial->thought ? "; thinking works" : "; no thinking was seen");
    buf_puts(&text, cached ? "; caching works" : "; no caching was seen");
    buf_puts(&text,
             counted ? "; usage is reported" : "; usage is not reported, so it is estimated");
    buf_printf(&text, "; the window is %lld tokens%s", (long long)model_config_parse(model).context,
               is_guess ? " (a guess: set \"context\")" : "");
    if (truncated)
        buf_printf(&text,
                   "; the server truncated the prompt to %lld tokens, so give it a larger window",
                   (long long)trial->first.input);
    if (!json_get(model, "price"))
        buf_puts(&text, "; its price is unknown, so without a \"price\" its cost is not counted");
    json_set_string(finding, "detail", text.data);
    json_set_bool(finding, "tools", trial->called);
    json_set_bool(finding, "thinking", trial->thought);
    json_set_bool(finding, "caching", cached);
    json_set_bool(finding, "usage", counted);
    json_set_bool(finding, "priced", json_get(model, "price") != NULL);
    json_set_number(finding, "context", (double)model_config_parse(model).context);
    if (!trial->called || truncated)
        json_set_bool(finding, "warning", true);
    buf_release(&text);
}

int check_model(struct context *context, cJSON *model, cJSON *finding, struct error *err)
{
    json_set_number(model, "retry_s", MIN(json_number(model, "retry_s", 2), 2));
    struct trial trial = {
        .context = context, .actor = context_spawn_model(context, model, err), .model = model};
    if (!trial.actor)
        return -1;
    if (json_get(model, "file")) {
        json_set_string(finding, "detail", "its script is valid");
        return 0;
    }
    begin(&trial);
    int result = ask(&trial, err);
    trial.first = trial.last;
    bool called = trial.called;
    if (result == 0 && !called)
        add_missing_call(&trial);
    if (result == 0 && ask(&trial, err) < 0) {
        error_context(err, "it answers, but not to a request with a tool's result");
        result = -1;
    }
    trial.called = called;
    if (result == 0)
        describe(&trial, finding);
    conversation_release(&trial.conversation);
    cJSON_Delete(trial.prompt);
    return result;
}

/* Runs one operation of forge.h, for the tests: call CONFIG STATE_FOLDER URL OPERATION ARGUMENTS.
 * ARGUMENTS is a JSON object. Prints {"result"} or {"error": {"kind", "cause", "remedy"}}. */
#include <curl/curl.h>
#include <stdio.h>

#include "actors/forge/forge.h"

static cJSON *from_status(int result)
{
    return result < 0 ? NULL : cJSON_CreateNumber(result);
}

static cJSON *describe_failures(const struct forge *forge, const char *commit, struct error *err)
{
    struct buf text = {0};
    cJSON *checks = forge_failed_checks(forge, commit, err), *check;
    int result = checks ? 0 : -1;
    cJSON_ArrayForEach(check, checks)
        if (result == 0)
            result = forge_describe_check(forge, check, 8 * KIB, &text, err);
    cJSON *reply = result == 0 ? cJSON_CreateString(buf_text(&text)) : NULL;
    cJSON_Delete(checks);
    buf_release(&text);
    return reply;
}

/* The arguments are a delivery's "headers" and "body", and the hook's "secret". */
static cJSON *read_delivery(const cJSON *arguments)
{
    static const char *const subjects[] = {"other", "issue", "pull", "failed_check"};
    struct map headers = {0};
    struct buf body = {0};
    struct forge_hint hint = {0};
    cJSON *reply = cJSON_CreateObject(), *header;
    cJSON_ArrayForEach(header, json_get(arguments, "headers"))
        map_put(&headers, header->string, header->valuestring);
    buf_puts(&body, json_string(arguments, "body", ""));
    cJSON *payload = json_parse_text(buf_text(&body));
    const struct forge_kind *kind = forge_kind_of_delivery(&headers);
    kind->read_hint(map_get(&headers, kind->event_header), payload, &hint);
    json_set_string(reply, "kind", kind->name);
    json_set_bool(reply, "is_signed",
                  kind->is_signed(&headers, &body, json_string(arguments, "secret", "")));
    json_set_string(reply, "subject", subjects[hint.subject]);
    json_set_string(reply, "repo", hint.repo);
    json_set_string(reply, "sender", hint.sender);
    json_set_number(reply, "number", (double)hint.number);
    json_set_string(reply, "branch", hint.branch);
    json_set_string(reply, "commit", hint.commit);
    cJSON_Delete(payload);
    buf_release(&body);
    map_release(&headers, NULL);
    return reply;
}

static cJSON *location_of(const struct forge *forge)
{
    cJSON *reply = cJSON_CreateObject();
    json_set_string(reply, "kind", forge->kind->name);
    json_set_string(reply, "repo", forge->repo);
    json_set_string(reply, "api", forge->api);
    return reply;
}

static cJSON *run(const struct forge *forge, const char *name, const cJSON *arguments,
                  struct error *err)
{
    const struct forge_kind *kind = forge->kind;
    int64_t number = json_count(arguments, "number", 0), id = json_count(arguments, "id", 0);
    const char *login = json_string(arguments, "login", "");
    const char *commit = json_string(arguments, "commit", "");
    struct forge_item item = {.is_pull = json_bool(arguments, "is_pull", false), .number = number};
    struct forge_pull_fields fields = {.title = json_string(arguments, "title", ""),
                                       .body = json_string(arguments, "body", ""),
                                       .head = json_string(arguments, "head", ""),
                                       .base = json_string(arguments, "base", ""),
                                       .draft = json_bool(arguments, "draft", false)};
    const char *body = fields.body;
#define OPERATION(operation, ...)                                                                  \
    if (streq(name, #operation))                                                                   \
    return kind->operation(__VA_ARGS__, err)
    OPERATION(get_self, forge);
    OPERATION(get_user, forge, login);
    OPERATION(get_issue, forge, number);
    OPERATION(list_updated, forge, json_number(arguments, "since", 0));
    OPERATION(list_labelings, forge, number);
    OPERATION(list_comments, forge, item);
    OPERATION(create_comment, forge, item, body);
    OPERATION(update_comment, forge, item, id, body);
    OPERATION(get_pull, forge, number);
    OPERATION(list_pulls, forge, fields.head);
    OPERATION(create_pull, forge, &fields);
    OPERATION(update_pull, forge, number, &fields);
    OPERATION(list_reviews, forge, number);
    OPERATION(list_review_comments, forge, number);
    OPERATION(list_checks, forge, commit);
    OPERATION(get_repository, forge);
    OPERATION(list_hooks, forge);
    if (streq(name, "can_write"))
        return from_status(kind->can_write(forge, login, err));
    if (streq(name, "reply"))
        return from_status(kind->reply(forge, number, json_get(arguments, "comment"), body, err));
    if (streq(name, "test_hook"))
        return from_status(kind->test_hook(forge, id, err));
    if (streq(name, "describe_failures"))
        return describe_failures(forge, commit, err);
    if (streq(name, "read_delivery"))
        return read_delivery(arguments);
    if (streq(name, "locate"))
        return location_of(forge);
    return from_status(error_set(err, ERR_USAGE, NULL, "no operation is named %s", name));
}

static cJSON *error_as_json(const struct error *err)
{
    static const char *const kinds[ERR_QUOTA + 1] = {[ERR_UNAVAILABLE] = "unavailable",
                                                     [ERR_DENIED] = "denied",
                                                     [ERR_NOT_FOUND] = "not_found",
                                                     [ERR_CONFLICT] = "conflict"};
    cJSON *error = cJSON_CreateObject();
    json_set_string(error, "kind", or_default(kinds[err->kind], "other"));
    json_set_string(error, "cause", err->cause);
    json_set_string(error, "remedy", err->remedy);
    return error;
}

int main(int count, char **words)
{
    struct config config = {0};
    struct forge forge = {0};
    struct error err;
    if (count != 6 || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return 2;
    cJSON *arguments = json_parse_text(words[5]), *output = cJSON_CreateObject(), *result = NULL;
    if (config_load(&config, words[1], &err) == 0 &&
        forge_open(&forge, &config, words[3], words[2], NULL, &err) == 0)
        result = run(&forge, words[4], arguments, &err);
    if (result)
        json_set(output, "result", result);
    else
        json_set(output, "error", error_as_json(&err));
    char *text = json_text(output);
    puts(text);
    free(text);
    cJSON_Delete(output);
    cJSON_Delete(arguments);
    forge_release(&forge);
    config_release(&config);
    return 0;
}

/* GitHub and GitHub Enterprise Server, through the REST API. */
#include <inttypes.h>

#include "actors/forge/internal.h"
#include "actors/forge/webhook_signature.h"

static void add_headers(const struct forge *forge, struct list *headers)
{
    list_add_all(headers, "Accept: application/vnd.github+json", "X-GitHub-Api-Version: 2022-11-28",
                 NULL);
    list_take(headers, xformat("Authorization: Bearer %s", forge->token));
}

static cJSON *convert_pull(const cJSON *raw)
{
    cJSON *pull = cJSON_CreateObject();
    forge_copy_number(pull, "number", raw, "number");
    forge_copy_text(pull, "url", raw, "html_url");
    forge_copy_text(pull, "title", raw, "title");
    forge_copy_text(pull, "body", raw, "body");
    forge_copy_text(pull, "author", raw, "user.login");
    forge_copy_text(pull, "state", raw, "state");
    if (json_get(raw, "merged_at"))
        json_set_string(pull, "state", "merged");
    json_set_bool(pull, "draft", json_bool(raw, "draft", false));
    forge_copy_text(pull, "head", raw, "head.ref");
    forge_copy_text(pull, "head_commit", raw, "head.sha");
    forge_copy_text(pull, "base", raw, "base.ref");
    json_set_bool(pull, "from_fork",
                  !streq(or_empty(forge_text(raw, "head.repo.full_name")),
                         or_empty(forge_text(raw, "base.repo.full_name"))));
    return pull;
}

static cJSON *list_pulls(const struct forge *forge, const char *head, struct error *err)
{
    char *branch = forge_escape(head);
    cJSON *raw = forge_list(forge, NULL, err, "%s/pulls?state=all&per_page=100&head=%.*s%%3A%s",
                            forge->path, (int)strcspn(forge->repo, "/"), forge->repo, branch);
    free(branch);
    return forge_convert_all(raw, convert_pull);
}

static cJSON *pull_body(const struct forge_pull_fields *fields)
{
    cJSON *body = cJSON_CreateObject();
    json_set_string(body, "title", fields->title);
    json_set_string(body, "body", fields->body);
    json_set_string(body, "base", fields->base);
    return body;
}

static cJSON *create_pull(const struct forge *forge, const struct forge_pull_fields *fields,
                          struct error *err)
{
    cJSON *body = pull_body(fields);
    json_set_string(body, "head", fields->head);
    json_set_bool(body, "draft", fields->draft);
    return forge_convert(forge_send(forge, "POST", body, err, "%s/pulls", forge->path),
                         convert_pull);
}

static cJSON *update_pull(const struct forge *forge, int64_t number,
                          const struct forge_pull_fields *fields, struct error *err)
{
    return forge_convert(forge_send(forge, "PATCH", pull_body(fields), err, "%s/pulls/%" PRId64,
                                    forge->path, number),
                         convert_pull);
}

static bool is_signed(const struct map *headers, const struct buf *body, const char *secret)
{
    return webhook_signature_is_valid(map_get(headers, "x-hub-signature-256"), secret,
                                      buf_text(body), body->size);
}

const struct forge_kind forge_github = {
    .name = "github",
    .title = "GitHub",
    .api_path = "/api/v3",
    .open = forge_open_with_token,
    .add_headers = add_headers,
    .list_pulls = list_pulls,
    .create_pull = create_pull,
    .update_pull = update_pull,
    .event_header = "x-github-event",
    .delivery_header = "x-github-delivery",
    .signature_header = "x-hub-signature-256",
    .is_signed = is_signed,
};

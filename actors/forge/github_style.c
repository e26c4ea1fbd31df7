#include "actors/forge/github_style.h"

#include <inttypes.h>

#include "actors/forge/internal.h"

static cJSON *convert_issue(const cJSON *raw)
{
    cJSON *issue = cJSON_CreateObject(), *label;
    forge_copy_number(issue, "number", raw, "number");
    forge_copy_text(issue, "url", raw, "html_url");
    forge_copy_text(issue, "title", raw, "title");
    forge_copy_text(issue, "body", raw, "body");
    forge_copy_text(issue, "author", raw, "user.login");
    forge_copy_time(issue, "created", raw, "created_at");
    forge_copy_text(issue, "state", raw, "state");
    cJSON *labels = json_set(issue, "labels", cJSON_CreateArray());
    cJSON_ArrayForEach(label, json_get(raw, "labels"))
        cJSON_AddItemToArray(labels, cJSON_CreateString(json_string(label, "name", "")));
    return issue;
}

cJSON *github_style_get_issue(const struct forge *forge, int64_t number, struct error *err)
{
    cJSON *raw = forge_get(forge, err, "%s/issues/%" PRId64, forge->path, number);
    if (!json_get(raw, "pull_request"))
        return forge_convert(raw, convert_issue);
    cJSON_Delete(raw);
    error_fill(err, ERR_NOT_FOUND, NULL, "#%" PRId64 " is a pull request, not an issue", number);
    return NULL;
}

cJSON *github_style_convert_updated(const cJSON *raw)
{
    cJSON *item = cJSON_CreateObject();
    forge_copy_number(item, "number", raw, "number");
    json_set_bool(item, "is_pull", json_get(raw, "pull_request"));
    return item;
}

cJSON *github_style_convert_comment(const cJSON *raw)
{
    cJSON *comment = cJSON_CreateObject();
    forge_copy_number(comment, "id", raw, "id");
    forge_copy_text(comment, "url", raw, "html_url");
    forge_copy_text(comment, "body", raw, "body");
    forge_copy_text(comment, "author", raw, "user.login");
    forge_copy_time(comment, "created", raw, "created_at");
    forge_copy_time(comment, "updated", raw, "updated_at");
    return comment;
}

cJSON *github_style_list_comments(const struct forge *forge, struct forge_item item,
                                  struct error *err)
{
    cJSON *raw = forge_list(forge, NULL, err, "%s/issues/%" PRId64 "/comments?per_page=100",
                            forge->path, item.number);
    return forge_convert_all(raw, github_style_convert_comment);
}

cJSON *github_style_comment_body(const char *text)
{
    cJSON *body = cJSON_CreateObject();
    json_set_string(body, "body", text);
    return body;
}

cJSON *github_style_create_comment(const struct forge *forge, struct forge_item item,
                                   const char *body, struct error *err)
{
    cJSON *raw = forge_send(forge, "POST", github_style_comment_body(body), err,
                            "%s/issues/%" PRId64 "/comments", forge->path, item.number);
    return forge_convert(raw, github_style_convert_comment);
}

cJSON *github_style_update_comment(const struct forge *forge, struct forge_item item, int64_t id,
                                   const char *body, struct error *err)
{
    (void)item;
    cJSON *raw = forge_send(forge, "PATCH", github_style_comment_body(body), err,
                            "%s/issues/comments/%" PRId64, forge->path, id);
    return forge_convert(raw, github_style_convert_comment);
}

int github_style_read_log(const struct forge *forge, const cJSON *check, struct buf *out,
                          struct error *err)
{
    return forge_download(forge, out, err, "%s/actions/jobs/%" PRId64 "/logs", forge->path,
                          json_count(check, "log", 0));
}

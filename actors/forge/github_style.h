/* The part of GitHub's API that Gitea has copied exactly: operations of forge.h, and converters. */
#pragma once
#include "actors/forge/forge.h"

cJSON *github_style_get_issue(const struct forge *forge, int64_t number, struct error *err);
cJSON *github_style_convert_updated(const cJSON *raw);
cJSON *github_style_convert_comment(const cJSON *raw);
cJSON *github_style_list_comments(const struct forge *forge, struct forge_item item,
                                  struct error *err);
cJSON *github_style_comment_body(const char *text);
cJSON *github_style_create_comment(const struct forge *forge, struct forge_item item,
                                   const char *body, struct error *err);
cJSON *github_style_update_comment(const struct forge *forge, struct forge_item item, int64_t id,
                                   const char *body, struct error *err);
int github_style_read_log(const struct forge *forge, const cJSON *check, struct buf *out,
                          struct error *err);

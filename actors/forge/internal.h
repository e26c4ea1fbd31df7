/* What the files of the forges share: requests, and helpers for the shapes in forge.h. */
#pragma once
#include "actors/forge/forge.h"

extern const struct forge_kind forge_github, forge_gitea, forge_gitlab;

/* request.c
 * A path is below forge->api, with no first slash; most begin with forge->path. A read that meets a
 * brief outage is tried again, and a write never is. The token goes only to forge->api. */
PRINTF(3) cJSON *forge_get(const struct forge *forge, struct error *err, const char *path, ...);
/* Takes ownership of `body`, which may be NULL. An empty reply is returned as {}. */
PRINTF(5)
cJSON *forge_send(const struct forge *forge, const char *method, cJSON *body, struct error *err,
                  const char *path, ...);
/* Returns the items of all pages as one array, following the Link header. `member` names the array
 * in a reply that is an object, and is otherwise NULL. */
PRINTF(4)
cJSON *forge_list(const struct forge *forge, const char *member, struct error *err,
                  const char *path, ...);
/* Like forge_list, for a list that has no Link header: adds page=1, 2 and so on to the query, until
 * a page is empty or X-Total-Count is reached. */
PRINTF(4)
cJSON *forge_list_numbered(const struct forge *forge, const char *member, struct error *err,
                           const char *path, ...);
/* Adds a reply of any type, or its end if it is large. Follows a redirect, without the token. */
PRINTF(4)
int forge_download(const struct forge *forge, struct buf *out, struct error *err, const char *path,
                   ...);

/* forge.c */
/* An `open` for repositories at "repos/OWNER/NAME", with the host's "token". */
int forge_open_with_token(struct forge *forge, struct error *err);
/* Percent-encodes text for one part of a path or a query. The caller frees the result. */
char *forge_escape(const char *text);

/* Returns one item in forge.h's shape, or NULL to leave it out. */
typedef cJSON *forge_converter(const cJSON *raw);
/* Both free `raw`, and return NULL if it is NULL. forge_convert's converter must not fail. */
cJSON *forge_convert(cJSON *raw, forge_converter *convert);
cJSON *forge_convert_all(cJSON *raw, forge_converter *convert);
/* Returns `first` with the items of `second` added, or NULL if either is NULL. Takes both. */
cJSON *forge_join(cJSON *first, cJSON *second);
/* Frees a reply that is not needed. Returns -1 if it is NULL. */
int forge_discard(cJSON *reply);
/* Returns the member at a path such as "head.repo.id", or NULL. */
const cJSON *forge_field(const cJSON *raw, const char *path);
/* Returns the string at such a path, or NULL. */
const char *forge_text(const cJSON *raw, const char *path);
/* Each sets `key` from the member at `path`, or to "" or 0 if there is none. */
void forge_copy_text(cJSON *to, const char *key, const cJSON *raw, const char *path);
void forge_copy_number(cJSON *to, const char *key, const cJSON *raw, const char *path);
void forge_copy_time(cJSON *to, const char *key, const cJSON *raw, const char *path);
/* Sorts an array, which may be NULL, by "id". Returns it. */
cJSON *forge_sort_by_id(cJSON *items);

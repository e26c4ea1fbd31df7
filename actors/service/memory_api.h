/* Memory and skills for a person: the answers that the commands and the server's routes share.
 * Each function blocks, and puts its answer's members in `out`. */
#pragma once
#include "store/memory/memory.h"

struct memory_api {
    struct store *store;
    struct memory_user user;
};

/* Narrows the desk to one project, as the listings name it, or with "all" to the files that every
 * project has; and lets an admin see a removed user's folders. Each may be NULL. */
int memory_api_choose(struct memory_api *memory_api, const char *project, const char *removed_user,
                      bool is_admin, struct error *err);
/* "files" and "spaces", at or below `path`. */
int memory_api_list(const struct memory_api *memory_api, const char *path, cJSON *out,
                    struct error *err);
/* "versions". */
int memory_api_log(const struct memory_api *memory_api, const char *path, cJSON *out,
                   struct error *err);
/* Both give "path" and "version"; the first also "one_project". */
int memory_api_write(const struct memory_api *memory_api, struct memory_change change, cJSON *out,
                     struct error *err);
int memory_api_restore(const struct memory_api *memory_api, const char *path, int64_t version,
                       cJSON *out, struct error *err);
/* "proposals". */
int memory_api_proposals(const struct memory_api *memory_api, cJSON *out, struct error *err);
/* Replaces all of the skill at a path such as /skills/NAME, in one step. `files` is
 * [{"path", "hex", "executable"}]; with none, the skill is removed. Gives "path" and "files". */
int memory_api_put_skill(const struct memory_api *memory_api, const char *path, const cJSON *files,
                         cJSON *out, struct error *err);
/* "skills": [{"name", "path", "description"}]. */
int memory_api_skills(const struct memory_api *memory_api, cJSON *out, struct error *err);

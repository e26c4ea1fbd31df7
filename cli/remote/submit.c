#include "cli/remote/submit.h"

#include "actors/job/project/snapshot_project.h"
#include "cli/context.h"
#include "cli/remote/upload.h"
#include "store/job/spec.h"

bool submit_is_offered(const cJSON *me, const char *list, const char *name)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, json_get(me, list))
        if (streq(cJSON_GetStringValue(item), name))
            return true;
    return false;
}

bool submit_needs_project(const cJSON *me, const cJSON *spec)
{
    return *json_string(spec, "check", "") ||
           !submit_is_offered(me, "agents_without_project", json_string(spec, "agent", "default"));
}

int submit_check_name(const cJSON *me, const char *list, const char *noun, const char *name,
                      struct error *err)
{
    if (!name || submit_is_offered(me, list, name))
        return 0;
    struct list names = {0};
    struct buf all = {0};
    json_strings(json_get(me, list), &names);
    list_join(&all, &names, 10);
    error_fill(err, ERR_USAGE, NULL, "the server has no %s \"%.100s\" for you", noun, name);
    error_remedy(err, "It offers you %s.", names.count ? all.data : "none");
    list_release(&names);
    buf_release(&all);
    return -1;
}

int submit_take_flags(cJSON *spec, const struct arguments *arguments, const cJSON *me,
                      struct error *err)
{
    static const char *const refused[] = {"--vm", "--mount", "--setup", "--allow"};
    static const char *const taken[] = {"--agent", "--model", "--check"};
    for (size_t i = 0; i < COUNT(refused); i++)
        if (flag_text(arguments, refused[i]))
            return error_set(
                err, ERR_USAGE,
                "A server's VMs are set in its config; choose among them with --agent.",
                "%s cannot be used with a server", refused[i]);
    for (size_t i = 0; i < COUNT(taken); i++)
        if (flag_text(arguments, taken[i]) && !json_get(spec, taken[i] + 2))
            json_set_string(spec, taken[i] + 2, flag_text(arguments, taken[i]));
    return submit_check_name(me, "agents", "agent", json_string(spec, "agent", NULL), err) < 0
               ? -1
               : submit_check_name(me, "models", "model", json_string(spec, "model", NULL), err);
}

static const cJSON *upload_once(struct client *client, const struct arguments *arguments,
                                const cJSON *spec, const char *clone_url, struct map *uploads,
                                struct error *err)
{
    char *place = upload_name(spec), *include = base_rules(spec, "include");
    char *name = xformat("%s\n%s\n%s", json_string(spec, "agent", "default"), include, place);
    free(include);
    free(place);
    cJSON *upload = map_get(uploads, name);
    struct list ours = {0};
    char *out =
        flag_text(arguments, "--out") ? realpath(flag_text(arguments, "--out"), NULL) : NULL;
    list_take(&ours, session_state_folder(arguments));
    if (out)
        list_take(&ours, out);
    if (!upload && (upload = upload_project(client, arguments, spec, clone_url, &ours, err)))
        map_put(uploads, name, upload);
    list_release(&ours);
    free(name);
    return upload;
}

static void copy(cJSON *body, const char *key, const cJSON *value)
{
    if (value)
        json_set(body, key, cJSON_Duplicate(value, true));
}

cJSON *submit_prepare(struct client *client, const struct arguments *arguments, const cJSON *spec,
                      const char *clone_url, struct map *uploads, struct error *err)
{
    static const char *const fields[] = {"task",  "agent",  "model",        "check", "after",
                                         "tries", "effort", "instructions", "usd"};
    const cJSON *named = json_get(spec, "named");
    bool is_local = !named && spec_has_project(spec);
    const cJSON *upload =
        is_local ? upload_once(client, arguments, spec, clone_url, uploads, err) : NULL;
    if (is_local && !upload)
        return NULL;
    cJSON *body = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT(fields); i++)
        copy(body, fields[i], json_get(spec, fields[i]));
    copy(body, "project", named);
    copy(body, "ref", named ? json_get(spec, "ref") : NULL);
    copy(body, "upload", upload);
    if (flag_text(arguments, "--share"))
        json_set_string(body, "share", flag_text(arguments, "--share"));
    return body;
}

static void delete_upload(void *upload)
{
    cJSON_Delete(upload);
}

void submit_forget(struct map *uploads)
{
    map_release(uploads, delete_upload);
}

#include "actors/service/upload_checkout.h"

#include "base/path.h"
#include "base/text.h"
#include "overlay/git/worktree_settings.h"

#define MAX_CHECKOUT_BYTES (2 * MIB)
#define MAX_REPOSITORIES 1000

static bool is_folder(const char *path)
{
    return !*path || !path_problem(path);
}

static bool is_word(const char *text)
{
    return text && !text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")];
}

/* In particular "source" is refused, since it would be a path on the server. */
static bool has_only_portable_keys(const cJSON *repository)
{
    const cJSON *member;
    cJSON_ArrayForEach(member, repository)
        if (!streq(member->string, "path") && !streq(member->string, "branch") &&
            !streq(member->string, "config") && !streq(member->string, "files"))
            return false;
    return cJSON_IsObject(repository);
}

static bool is_valid_repository(const cJSON *repository, bool is_first)
{
    const char *path = json_string(repository, "path", "");
    const cJSON *setting;
    cJSON_ArrayForEach(setting, json_get(repository, "config"))
        if (!worktree_setting_is_copied(setting->string) || !is_word(cJSON_GetStringValue(setting)))
            return false;
    return has_only_portable_keys(repository) && is_folder(path) && is_first == !*path &&
           is_folder(json_string(repository, "branch", ""));
}

static bool is_valid(const cJSON *checkout)
{
    const cJSON *repositories = json_get(checkout, "repositories"), *repository;
    char *text = json_text(checkout);
    bool valid = cJSON_IsObject(checkout) && (!repositories || cJSON_IsArray(repositories)) &&
                 strlen(text) <= MAX_CHECKOUT_BYTES &&
                 cJSON_GetArraySize(repositories) <= MAX_REPOSITORIES &&
                 is_folder(json_string(checkout, "prefix", "")) &&
                 is_folder(json_string(checkout, "start", ""));
    cJSON_ArrayForEach(repository, repositories)
        valid = valid && is_valid_repository(repository, repository == repositories->child);
    free(text);
    return valid;
}

int upload_checkout_to_spec(const cJSON *checkout, struct job_spec *spec, struct error *err)
{
    if (!checkout)
        return 0;
    if (!is_valid(checkout))
        return error_set(err, ERR_USAGE, NULL,
                         "the upload's \"checkout\" has a bad path or setting, or is over 2 MiB");
    spec->upload = cJSON_Duplicate(checkout, true);
    string_set(&spec->start, json_string(checkout, "start", NULL));
    return 0;
}

#include "actors/publish/delivery_checks.h"

#include "actors/model/credentials.h"
#include "base/map.h"
#include "base/path.h"
#include "config/secret_cache.h"
#include "overlay/git/libgit2.h"
#include "overlay/git/rules.h"

static bool runs_command(const cJSON *value)
{
    const cJSON *member;
    cJSON_ArrayForEach(member, value)
        if (streq(member->string, "command") || runs_command(member))
            return true;
    return false;
}

void delivery_learn_secrets(const struct config *config, const char *model,
                            const atomic_bool *cancelled)
{
    const cJSON *entry;
    struct error ignored; /* a secret that cannot be read is not known */
    secrets_learn(config);
    cJSON_ArrayForEach(entry, json_get(config->root, "secrets"))
        free(secrets_fetch(entry, cancelled, &ignored));
    cJSON_ArrayForEach(entry, json_get(config->root, "models")) {
        struct credentials credentials;
        if (runs_command(entry) && !streq(entry->string, model))
            continue;
        credentials_fetch(&credentials, entry, cancelled, &ignored);
        credentials_release(&credentials);
    }
}

static bool has_secret_in_new_line(const struct buf *old, const struct buf *new)
{
    struct list old_lines = {0}, new_lines = {0};
    struct map known = {0};
    struct buf added = {0};
    list_split(&old_lines, buf_text(old), '\n');
    list_split(&new_lines, buf_text(new), '\n');
    for (size_t i = 0; i < old_lines.count; i++)
        map_add(&known, old_lines.items[i]);
    for (size_t i = 0; i < new_lines.count; i++)
        if (!map_get(&known, new_lines.items[i]))
            buf_printf(&added, "%s\n", new_lines.items[i]);
    bool found = strlen(buf_text(new)) < new->size || secrets_found(added.data, added.size);
    buf_release(&added);
    map_release(&known, NULL);
    list_release(&old_lines);
    list_release(&new_lines);
    return found;
}

/* Returns 1 if it does, 0 or -1. A secret may go back into the user's own file that it came from,
 * but never into a commit. */
static int brings_secret(const struct delivery *d, const struct entry *file, const cJSON *doubt,
                         struct error *err)
{
    const struct entry *old =
        d->kind == DELIVER_TO_FOLDER ? tree_find(d->overlay->before, file->path) : NULL;
    bool is_own = old && json_bool(doubt, "included", false);
    struct buf before = {0}, after = {0};
    int found = d->blobs->get(d->blobs, &file->hash, &after, err);
    if (found == 0 && !secrets_found(after.data, after.size))
        found = json_bool(doubt, "secret", false) && !is_own;
    else if (found == 0 && !old)
        found = 1;
    else if (found == 0 && (found = d->blobs->get(d->blobs, &old->hash, &before, err)) == 0)
        found = !secrets_found(before.data, before.size) ||
                (!is_own && has_secret_in_new_line(&before, &after));
    buf_release(&before);
    buf_release(&after);
    return found ? found : !old && secrets_found(file->path, strlen(file->path));
}

/* Whether git in the folder would commit a file without running its filter. */
static bool lacks_filter(const char *folder, const char *path, const char *filter)
{
    git_repository *repository = NULL;
    git_config *config = NULL;
    const char *command = NULL;
    char *start = path_join(folder, path);
    char *clean = xformat("filter.%s.clean", filter),
         *process = xformat("filter.%s.process", filter);
    int opened = GIT_ENOTFOUND;
    libgit_start();
    /* The file may be in a submodule, and in folders that do not exist yet. */
    while (opened == GIT_ENOTFOUND && strlen(start) > strlen(folder)) {
        *strrchr(start, '/') = '\0';
        opened = git_repository_open_ext(&repository, start, 0, NULL);
    }
    if (opened == 0 && git_repository_config_snapshot(&config, repository) == 0 &&
        git_config_get_string(&command, config, clean) < 0)
        git_config_get_string(&command, config, process);
    bool lacks = opened != GIT_ENOTFOUND && (!command || !*command);
    git_config_free(config);
    git_repository_free(repository);
    free(start);
    free(clean);
    free(process);
    return lacks;
}

static int check_filter(const struct delivery *d, const char *path, const cJSON *doubt,
                        struct error *err)
{
    const char *filter = json_string(doubt, "filter", NULL);
    bool encrypts = git_filter_encrypts(filter);
    if (filter && json_bool(doubt, "dropped", false))
        return error_set(err, ERR_CONFLICT, "Have .gitattributes restored with `reins send`.",
                         "the job took %.300s out of the git filter %.100s, so it would be "
                         "committed unencrypted",
                         path, filter);
    if (filter && d->kind == DELIVER_TO_REMOTE &&
        (encrypts || !tree_find(d->overlay->before, path)))
        return error_set(err, ERR_CONFLICT,
                         "Apply the overlay to a checkout, and commit and push there.",
                         "%.300s goes through the git filter %.100s, which reins does not run for "
                         "a pull request",
                         path, filter);
    if (encrypts && lacks_filter(d->folder, path, filter))
        return error_set(err, ERR_CONFLICT,
                         "Set the filter up first, as `git-crypt unlock` does, and apply again.",
                         "%.300s goes through the git filter %.100s, which this checkout lacks, so "
                         "it would be committed unencrypted",
                         path, filter);
    return 0;
}

/* In a folder an ignored file stays out of git, so there only credentials matter. */
static int check_ignored(const struct delivery *d, const char *path, const cJSON *doubt,
                         struct error *err)
{
    const char *ignored = json_string(doubt, "ignored", NULL);
    bool is_commit = d->kind != DELIVER_TO_FOLDER;
    if (streq(ignored, "credential") && (is_commit || !json_bool(doubt, "included", false)))
        return error_set(err, ERR_CONFLICT,
                         "Have it removed with `reins send`. A job that is to write it into your "
                         "folder needs --include for it.",
                         "%.300s is a new credential file that git ignores", path);
    if (ignored && is_commit)
        return error_set(err, ERR_CONFLICT,
                         "Have it removed, or let through in .gitignore, with `reins send`.",
                         "%.300s is a new file that git ignores", path);
    return 0;
}

static int check_file(const struct delivery *d, const struct entry *file, const cJSON *doubt,
                      struct error *err)
{
    int found = brings_secret(d, file, doubt, err);
    if (found > 0)
        error_fill(err, ERR_CONFLICT,
                   "Have it taken out with `reins send`, and replace the secret.",
                   "%.300s holds a secret", file->path);
    if (!found && check_ignored(d, file->path, doubt, err) == 0 &&
        check_filter(d, file->path, doubt, err) == 0)
        return 0;
    secrets_redact(err->cause, strlen(err->cause));
    return -1;
}

int delivery_check(const struct delivery *d, struct error *err)
{
    struct map doubts = {0};
    cJSON *doubt;
    int result = 0;
    cJSON_ArrayForEach(doubt, json_get(d->overlay->notes, "doubts")) {
        char *path = json_path(doubt);
        if (path)
            map_put(&doubts, path, doubt);
        free(path);
    }
    for (size_t i = 0; result == 0 && i < tree_count(d->files); i++) {
        const struct entry *file = &d->files->entries[i];
        if (entry_exists(file))
            result = check_file(d, file, map_get(&doubts, file->path), err);
    }
    map_release(&doubts, NULL);
    return result;
}

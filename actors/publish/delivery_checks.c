#include "actors/publish/delivery_checks.h"

#include "actors/model/credentials.h"
#include "base/log.h"
#include "base/map.h"
#include "base/path.h"
#include "config/secret_cache.h"
#include "overlay/blob_reader.h"
#include "overlay/git/libgit2.h"
#include "overlay/git/rules.h"

/* What the overlay's notes say about one file; see store/job/delivery_notes.h. */
struct file_notes {
    bool has_secret;         /* the job's process found a secret in it */
    bool is_included;        /* the user gave it to the job with `include` */
    const char *filter;      /* the git filter that applies to it, or NULL */
    bool filter_was_dropped; /* the job changed .gitattributes so that it no longer applies */
    bool is_ignored;         /* it is new, and git ignores it */
    bool is_ignored_credential;
};

/* `json` may be NULL. The result borrows from it. */
static struct file_notes parse_file_notes(const cJSON *json)
{
    const char *ignored = json_string(json, "ignored", NULL);
    return (struct file_notes){.has_secret = json_bool(json, "secret", false),
                               .is_included = json_bool(json, "included", false),
                               .filter = json_string(json, "filter", NULL),
                               .filter_was_dropped = json_bool(json, "dropped", false),
                               .is_ignored = ignored != NULL,
                               .is_ignored_credential = streq(ignored, "credential")};
}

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
    struct error err;
    secrets_learn(config);
    cJSON_ArrayForEach(entry, json_get(config->root, "secrets")) {
        char *secret = secrets_fetch(entry, cancelled, &err);
        if (!secret)
            log_failure(LOG_WARN, &err, "cannot search the changes for the secret %s",
                        entry->string);
        free(secret);
    }
    cJSON_ArrayForEach(entry, json_get(config->root, "models")) {
        struct credentials credentials;
        if (runs_command(entry) && !streq(entry->string, model))
            continue;
        if (credentials_fetch(&credentials, entry, cancelled, &err) < 0)
            log_failure(LOG_DEBUG, &err, "cannot search the changes for the key of the model %s",
                        entry->string);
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

static int search_for_secret(const struct delivery *d, const struct entry *file, struct error *err)
{
    return blob_reader_search(blobs_open(d->blobs, &file->hash, file->size, err),
                              secrets_max_length(), secrets_found, err);
}

static int compare_lines(const struct delivery *d, const struct entry *old, const struct entry *new,
                         struct error *err)
{
    struct buf before = {0}, after = {0};
    int found = d->blobs->get(d->blobs, &old->hash, &before, err);
    if (found == 0)
        found = d->blobs->get(d->blobs, &new->hash, &after, err);
    if (found == 0)
        found = has_secret_in_new_line(&before, &after);
    buf_release(&before);
    buf_release(&after);
    return found;
}

/* Returns 1 if the new content has a secret that the change introduces, 0 if not, or -1. `old` is
 * the file's old version if that is to be taken into account. */
static int content_adds_secret(const struct delivery *d, const struct entry *old,
                               const struct entry *file, const struct file_notes *notes,
                               struct error *err)
{
    bool is_users_own = old && notes->is_included;
    int has_secret = search_for_secret(d, file, err);
    if (has_secret == 0)
        return notes->has_secret && !is_users_own;
    if (has_secret < 0 || !old)
        return has_secret;
    int had_secret = search_for_secret(d, old, err);
    if (had_secret <= 0)
        return had_secret < 0 ? -1 : 1;
    return is_users_own ? 0 : compare_lines(d, old, file, err);
}

/* Returns 1 if the file's content or name adds a secret, 0 if not, or -1. A secret may be written
 * back into the user's own file that it came from, but never into a commit. */
static int adds_secret(const struct delivery *d, const struct entry *file,
                       const struct file_notes *notes, struct error *err)
{
    const struct entry *old =
        d->kind == DELIVER_TO_FOLDER ? tree_find(d->overlay->before, file->path) : NULL;
    int found = content_adds_secret(d, old, file, notes, err);
    if (found == 0 && !old)
        found = secrets_found(file->path, strlen(file->path));
    return found;
}

/* Returns true if git in the folder has not configured this filter, and so would commit the file
 * without running it. */
static bool lacks_filter(const char *folder, const char *path, const char *filter)
{
    git_repository *repository = NULL;
    git_config *config = NULL;
    const char *command = NULL;
    char *start = path_join(folder, path);
    char *clean = xformat("filter.%s.clean", filter),
         *process = xformat("filter.%s.process", filter);
    int opened = GIT_ENOTFOUND;
    libgit2_start();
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

static int check_filter(const struct delivery *d, const char *path, const struct file_notes *notes,
                        struct error *err)
{
    const char *filter = notes->filter;
    bool encrypts = git_filter_encrypts(filter);
    if (filter && notes->filter_was_dropped)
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

/* An ignored file that is written to a folder stays out of git, so there it is refused only if it
 * is a credential. */
static int check_ignored(const struct delivery *d, const char *path, const struct file_notes *notes,
                         struct error *err)
{
    bool is_commit = d->kind != DELIVER_TO_FOLDER;
    if (notes->is_ignored_credential && (is_commit || !notes->is_included))
        return error_set(err, ERR_CONFLICT,
                         "Have it removed with `reins send`. A job that is to write it into your "
                         "folder needs --include for it.",
                         "%.300s is a new credential file that git ignores", path);
    if (notes->is_ignored && is_commit)
        return error_set(err, ERR_CONFLICT,
                         "Use `reins send` to have the job remove it or change .gitignore.",
                         "%.300s is a new file that git ignores", path);
    return 0;
}

static int check_file(const struct delivery *d, const struct entry *file,
                      const struct file_notes *notes, struct error *err)
{
    int found = adds_secret(d, file, notes, err);
    if (found > 0)
        error_fill(err, ERR_CONFLICT,
                   "Have it taken out with `reins send`, and replace the secret.",
                   "%.300s holds a secret", file->path);
    if (!found && check_ignored(d, file->path, notes, err) == 0 &&
        check_filter(d, file->path, notes, err) == 0)
        return 0;
    secrets_redact(err->cause, strlen(err->cause));
    return -1;
}

int delivery_check(const struct delivery *d, struct error *err)
{
    struct map notes_by_path = {0};
    cJSON *item;
    int result = 0;
    cJSON_ArrayForEach(item, json_get(d->overlay->notes, "doubts")) {
        char *path = json_path(item);
        if (path)
            map_put(&notes_by_path, path, item);
        free(path);
    }
    for (size_t i = 0; result == 0 && i < tree_count(d->files); i++) {
        const struct entry *file = tree_at(d->files, i);
        struct file_notes notes = parse_file_notes(map_get(&notes_by_path, file->path));
        if (entry_exists(file))
            result = check_file(d, file, &notes, err);
    }
    map_release(&notes_by_path, NULL);
    return result;
}

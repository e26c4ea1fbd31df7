/* The notes get "doubts", with an entry for each file that may be unsafe to deliver:
 *
 *   secret    the job found a secret in it, which may have been replaced since
 *   ignored   it is new and ignored: "credential", or "unstaged" if git never had it in an index
 *   filter    the name of its git filter, other than LFS
 *   dropped   the job removed that filter from it
 *   included  the user named it with --include */
#include "store/job/delivery_notes.h"
#include "base/credential_files.h"
#include "base/path.h"
#include "overlay/blob_reader.h"
#include "overlay/git/rules.h"
#include "store/job/state.h"

struct notes_work {
    const struct job_state *state;
    struct git_rules before, after;
    struct ignore included;
    struct map deleted; /* the names and the hashes of deleted files */
};

static void index_deleted(struct notes_work *s, const struct overlay *overlay)
{
    for (size_t i = 0; i < tree_count(overlay->before); i++) {
        const struct entry *old = tree_at(overlay->before, i);
        if (entry_exists(tree_find(overlay->after, old->path)))
            continue;
        map_add(&s->deleted, path_name(old->path));
        map_add(&s->deleted, hash_hex(&old->hash).text);
    }
}

static int holds_key(const struct notes_work *s, const struct entry *file, struct error *err)
{
    return blob_reader_search(blobs_open(s->after.blobs, &file->hash, file->size, err),
                              CREDENTIAL_OVERLAP, credential_content, err);
}

/* A tracked file that was moved is still tracked. The rules from before the job count too, so a job
 * cannot release a credential by changing them. */
static int note_ignored(const struct notes_work *s, const struct entry *file, cJSON *doubt,
                        struct error *err)
{
    bool is_ignored = git_rules_ignore(&s->after, file->path);
    if (!is_ignored && !git_rules_ignore(&s->before, file->path))
        return 0;
    bool has_old_name = map_get(&s->deleted, path_name(file->path));
    bool has_old_content = map_get(&s->deleted, hash_hex(&file->hash).text);
    if (has_old_name && has_old_content)
        return 0;
    int is_credential = credential_path(file->path) ? 1 : holds_key(s, file, err);
    if (is_credential)
        json_set_string(doubt, "ignored", "credential");
    else if (is_ignored && !has_old_name && !has_old_content &&
             map_get(&s->state->unstaged, file->path))
        json_set_string(doubt, "ignored", "unstaged");
    return MIN(is_credential, 0);
}

static void note_filter(const struct notes_work *s, const char *path, cJSON *doubt)
{
    const char *old = git_rules_filter(&s->before, path), *new = git_rules_filter(&s->after, path);
    if (git_filter_encrypts(old) && !streq(old, new)) {
        json_set_string(doubt, "filter", old);
        json_set_bool(doubt, "dropped", true);
    } else if (new && !streq(new, "lfs")) {
        json_set_string(doubt, "filter", new);
    }
}

static int examine_file(struct notes_work *s, const struct entry *file, cJSON *doubt,
                        struct error *err)
{
    if (git_rules_seek(&s->before, file->path, err) < 0 ||
        git_rules_seek(&s->after, file->path, err) < 0)
        return -1;
    if (entry_same(file, tree_find(s->state->flagged, file->path)))
        json_set_bool(doubt, "secret", true);
    if (file->mode != MODE_LINK)
        note_filter(s, file->path, doubt);
    if (!tree_find(s->state->view.base, file->path) && note_ignored(s, file, doubt, err) < 0)
        return -1;
    if (doubt->child && ignore_covers(&s->included, file->path))
        json_set_bool(doubt, "included", true);
    return 0;
}

/* Returns the array under `key`, which is added if it is missing. */
static cJSON *note(struct overlay *overlay, const char *key)
{
    if (!overlay->notes)
        overlay->notes = cJSON_CreateObject();
    cJSON *array = json_get(overlay->notes, key);
    return array ? array : json_set(overlay->notes, key, cJSON_CreateArray());
}

/* These folders tell `apply` where the paths start. */
static void add_repos(struct overlay *overlay, const cJSON *repos)
{
    const cJSON *repo;
    cJSON_ArrayForEach(repo, repos)
        if (*repo->string && json_get(repo, "commit"))
            cJSON_AddItemToArray(note(overlay, "repos"), cJSON_CreateString(repo->string));
}

static void add_doubt(struct overlay *overlay, const char *path, const cJSON *doubt)
{
    cJSON *entry = json_push(note(overlay, "doubts"));
    json_set_path(entry, path);
    json_merge(entry, doubt);
}

int delivery_notes_add(struct overlay *overlay, const struct job_state *state, struct blobs *blobs,
                       struct error *err)
{
    struct git_rules rules = {
        .view = state->view, .repositories = json_get(state->base, "repositories"), .blobs = blobs};
    struct notes_work s = {.state = state, .before = rules, .after = rules};
    int result = 0;
    s.before.view.changes = NULL;
    ignore_add(&s.included, "", json_string(state->base, "include", ""));
    ignore_add(&s.included, "", json_string(state->spec.upload, "include", ""));
    add_repos(overlay, json_get(state->base, "repos"));
    index_deleted(&s, overlay);
    for (size_t i = 0; result == 0 && i < tree_count(overlay->after); i++) {
        const struct entry *file = tree_at(overlay->after, i);
        cJSON *doubt = cJSON_CreateObject();
        if (entry_exists(file))
            result = examine_file(&s, file, doubt, err);
        if (doubt->child)
            add_doubt(overlay, file->path, doubt);
        cJSON_Delete(doubt);
    }
    git_rules_release(&s.before);
    git_rules_release(&s.after);
    ignore_release(&s.included);
    map_release(&s.deleted, NULL);
    return result;
}

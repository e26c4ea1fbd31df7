#include "store/job/export.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mnt.h"
#include "base/path.h"
#include "overlay/archive.h"
#include "overlay/blob_reader.h"
#include "overlay/patch.h"
#include "store/job/delivery_notes.h"
#include "store/job/earlier_work.h"
#include "store/job/published.h"
#include "store/job/result_cache.h"
#include "store/job/summary.h"
#include "store/job/trajectory.h"

enum { ZIP, PATCH, TRAJECTORY, RESULT, FILES };

static const char *const names[FILES] = {"overlay.zip", "changes.patch", "trajectory.json",
                                         "result.json"};

static int write_json(const char *path, const cJSON *value, struct error *err)
{
    struct buf text = {0};
    json_print_pretty(&text, value);
    int result = file_replace(path, 0666, text.data, text.size, err);
    buf_release(&text);
    return result;
}

static bool is_written(char *const *paths, const cJSON *result)
{
    struct buf there = {0}, wanted = {0};
    json_print_pretty(&wanted, result);
    bool written = file_read_at(AT_FDCWD, paths[RESULT], 0, GIB, &there) == 0 &&
                   streq(buf_text(&there), wanted.data);
    for (size_t i = 0; i < RESULT; i++)
        written = written && access(paths[i], F_OK) == 0;
    buf_release(&there);
    buf_release(&wanted);
    return written;
}

static bool wants(const struct export *export, int file)
{
    return !export->only || streq(export->only, names[file]);
}

/* A rewind can bring the folder back to an earlier base, whose receipt must not be taken for this
 * one's. */
static void add_base_as_round(struct list *rounds, const struct job_state *state)
{
    const char *tree = json_string(state->base, "tree", "");
    char *numbered = xformat("%s %zu", tree, state->earlier_base_count);
    struct hash hash = hash_of(numbered, strlen(numbered));
    struct hash_text unique = hash_hex(&hash);
    list_add(rounds, state->was_rewound_before_base ? unique.text : tree);
    free(numbered);
}

static struct overlay overlay_of_changes(const struct job_state *state, struct tree *changes)
{
    struct view view = published_whole_view(state, changes);
    struct overlay overlay = overlay_of_view(&view, NULL);
    view_release(&view);
    return overlay;
}

/* The overlay lists a digest of each earlier round, so that `apply` can tell what is new. A round
 * that changed nothing is not listed. After a rebase the list starts with the new base, since
 * otherwise changes that repeat the first round on an earlier base would be mistaken for it. A move
 * to the job's branch continues the list. */
struct overlay export_make_overlay(const struct job_state *state)
{
    struct overlay overlay = overlay_of_changes(state, state->view.changes);
    struct list *rounds = &overlay.rounds;
    struct hash_text last = {""};
    overlay.prefix = xstrdup(json_string(state->base, "prefix", NULL));
    json_strings(json_get(json_get(state->base, "on_branch"), "rounds"), rounds);
    if (rounds->count) {
        snprintf(last.text, sizeof last.text, "%s", rounds->items[--rounds->count]);
        free(rounds->items[rounds->count]);
        rounds->items[rounds->count] = NULL;
    } else if (json_get(state->base, "moved_to")) {
        add_base_as_round(rounds, state);
    }
    for (size_t i = 0; i <= state->round_count; i++) {
        struct tree *changes = i < state->round_count ? state->rounds[i] : state->view.changes;
        if (i && changes == state->rounds[i - 1])
            continue;
        struct overlay round = overlay_of_changes(state, changes);
        struct hash_text digest = overlay_digest(&round);
        if (*last.text && !streq(last.text, digest.text))
            list_add(rounds, last.text);
        if (*last.text || round.after)
            last = digest;
        overlay_release(&round);
    }
    return overlay;
}

static int write_blob(const char *path, struct blobs *blobs, const struct entry *file,
                      struct error *err)
{
    struct draft draft = {.fd = -1};
    int result = draft_open(&draft, path, 0666, err);
    if (result == 0)
        result =
            blob_reader_copy(blobs_open(blobs, &file->hash, file->size, err), draft.fd, path, err);
    if (result == 0)
        result = draft_commit(&draft, err);
    draft_discard(&draft);
    return result;
}

/* The names come from the log, but they are checked again because they become paths. */
static int write_saved(const struct export *export, const struct tree *saved, struct error *err)
{
    struct blobs *blobs = &export->store->blobs;
    int result = 0;
    for (size_t i = 0; result == 0 && i < tree_count(saved); i++) {
        const struct entry *file = tree_at(saved, i);
        if (!export_is_saved_name(file->path) || (export->only && !streq(export->only, file->path)))
            continue;
        char *path = path_join(export->folder, file->path);
        result = write_blob(path, blobs, file, err);
        free(path);
    }
    return result;
}

static int write_outputs(const struct export *export, const struct job_state *state,
                         struct error *err)
{
    if (export->only && !streq(export->only, OUTPUTS_ZIP))
        return 0;
    struct view outputs = {.changes = view_changes_below(&state->view, MNT_OUTPUTS_IN_VIEW, true)};
    struct overlay overlay = overlay_of_view(&outputs, NULL);
    char *path = path_join(export->folder, OUTPUTS_ZIP);
    bool is_wanted = outputs.changes || export->only;
    int result = is_wanted ? archive_write(path, &overlay, &export->store->blobs, err) : 0;
    free(path);
    overlay_release(&overlay);
    view_release(&outputs);
    return result;
}

bool export_is_saved_name(const char *name)
{
    return starts_with(name, "saved-") && ends_with(name, ".patch") && !strchr(name, '/') &&
           strlen(name) < 200;
}

void export_remove_old(const char *folder)
{
    struct buf text = {0};
    struct list saved = {0};
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    file_read_at(fd, names[RESULT], O_NONBLOCK, GIB, &text);
    cJSON *result = json_parse(buf_text(&text), text.size);
    json_strings(json_get(result, "saved"), &saved);
    for (size_t i = 0; i < saved.count; i++)
        if (export_is_saved_name(saved.items[i]))
            unlinkat(fd, saved.items[i], 0);
    if (json_get(result, "outputs"))
        unlinkat(fd, OUTPUTS_ZIP, 0);
    unlinkat(fd, names[RESULT], 0);
    close_fd(&fd);
    cJSON_Delete(result);
    list_release(&saved);
    buf_release(&text);
}

static int write_zip(const char *path, struct overlay *overlay, const struct job_state *state,
                     struct blobs *blobs, struct error *err)
{
    if (delivery_notes_add(overlay, state, blobs, err) < 0)
        return -1;
    return archive_write(path, overlay, blobs, err);
}

static int write_patch(const char *path, const struct overlay *overlay, struct blobs *blobs,
                       cJSON *stats, struct error *err)
{
    struct draft patch = {.fd = -1};
    int result = draft_open(&patch, path, 0666, err);
    if (result == 0)
        result = patch_write(patch.fd, overlay, blobs, stats, err);
    if (result == 0)
        result = draft_commit(&patch, err);
    draft_discard(&patch);
    return result;
}

static int write_overlay(struct export *export, const struct job_state *state, char *const *paths,
                         struct error *err)
{
    struct blobs *blobs = &export->store->blobs;
    struct overlay overlay = export_make_overlay(state);
    export->stats = cJSON_CreateArray();
    int result = 0;
    if (wants(export, ZIP))
        result = write_zip(paths[ZIP], &overlay, state, blobs, err);
    if (result == 0 && wants(export, PATCH))
        result = write_patch(paths[PATCH], &overlay, blobs, export->stats, err);
    overlay_release(&overlay);
    return result;
}

static int write_earlier(const struct export *export, const struct job_state *state,
                         const char *path, struct error *err)
{
    struct overlay overlay;
    struct memory_blobs pool;
    memory_blobs_init(&pool);
    pool.fallback = &export->store->blobs;
    int result = earlier_work_overlay(state, export->earlier, &pool, &overlay, err);
    if (result == 0)
        result = archive_write(path, &overlay, &pool.blobs, err);
    overlay_release(&overlay);
    memory_blobs_release(&pool);
    return result;
}

static int write_files(struct export *export, const struct job_state *state, char *const *paths,
                       struct error *err)
{
    if (export->lazy && is_written(paths, export->result))
        return 0;
    if (folder_make(export->folder, 0777, err) < 0)
        return -1;
    if (export->earlier)
        return write_earlier(export, state, paths[ZIP], err);
    export_remove_old(export->folder);
    if (write_overlay(export, state, paths, err) < 0 ||
        write_saved(export, state->saved, err) < 0 || write_outputs(export, state, err) < 0)
        return -1;
    if (!wants(export, TRAJECTORY))
        return 0;
    cJSON *trajectory =
        trajectory_make(export->store, export->key, state, export->is_for_others, err);
    int result = trajectory ? write_json(paths[TRAJECTORY], trajectory, err) : -1;
    cJSON_Delete(trajectory);
    return result < 0 || export->only ? result : write_json(paths[RESULT], export->result, err);
}

int export_job(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct export *export = body;
    struct job_state state = {0};
    char *paths[FILES];
    struct log_cursor cursor = {0};
    int result = state_catch_up(&state, &cursor, export->store, export->key, err);
    if (result == 0 && export->parked) {
        state.status = JOB_PARKED;
        string_set(&state.reason, export->parked);
    }
    if (result == 0) {
        export->result = result_cache_make(export->store, export->key, &state, &cursor);
        result_correct_status(export->result, export->store, export->key);
    }
    for (size_t i = 0; i < FILES; i++)
        paths[i] = path_join(export->folder ? export->folder : "", names[i]);
    if (result == 0 && export->folder)
        result = write_files(export, &state, paths, err);
    for (size_t i = 0; i < FILES; i++)
        free(paths[i]);
    state_release(&state);
    return result;
}

void export_release(void *body)
{
    struct export *export = body;
    free(export->key);
    free(export->folder);
    free(export->parked);
    cJSON_Delete(export->result);
    cJSON_Delete(export->stats);
}

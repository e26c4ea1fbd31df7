#include "actors/job/export.h"

#include <fcntl.h>
#include <unistd.h>

#include "actors/job/result.h"
#include "actors/job/trajectory.h"
#include "base/file.h"
#include "base/path.h"
#include "overlay/archive.h"
#include "overlay/patch.h"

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
                   same(buf_text(&there), wanted.data);
    for (size_t i = 0; i < RESULT; i++)
        written = written && access(paths[i], F_OK) == 0;
    buf_release(&there);
    buf_release(&wanted);
    return written;
}

static bool wants(const struct export *export, int file)
{
    return !export->only || same(export->only, names[file]);
}

static int write_overlay(struct export *export, const struct view *view, char *const *paths,
                         struct error *err)
{
    struct blobs *blobs = &export->store->blobs;
    struct overlay overlay = overlay_of_view(view, NULL);
    struct draft patch = {.fd = -1};
    export->stats = cJSON_CreateArray();
    bool written = (!wants(export, ZIP) || archive_write(paths[ZIP], &overlay, blobs, err) == 0) &&
                   (!wants(export, PATCH) ||
                    (draft_open(&patch, paths[PATCH], 0666, err) == 0 &&
                     patch_write(patch.fd, &overlay, blobs, export->stats, err) == 0 &&
                     draft_commit(&patch, err) == 0));
    draft_discard(&patch);
    overlay_release(&overlay);
    return written ? 0 : -1;
}

static int write_files(struct export *export, const struct job_state *state, char *const *paths,
                       struct error *err)
{
    if (export->lazy && is_written(paths, export->result))
        return 0;
    if (folder_make(export->folder, 0777, err) < 0)
        return -1;
    /* No earlier result may stand beside newer files. */
    unlink(paths[RESULT]);
    if (write_overlay(export, &state->view, paths, err) < 0)
        return -1;
    if (!wants(export, TRAJECTORY))
        return 0;
    cJSON *trajectory = trajectory_make(export->store, export->key, state, err);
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
    int result = state_load(&state, export->store, export->key, err);
    if (result == 0 && export->parked) {
        string_set(&state.status, "parked");
        string_set(&state.reason, export->parked);
    }
    if (result == 0) {
        export->result = result_make(&state, export->key, &export->store->blobs);
        export->task = xstrdup(json_string(state.spec, "task", ""));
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
    free(export->task);
    cJSON_Delete(export->result);
    cJSON_Delete(export->stats);
}

#include "cli/changes/job_changes.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "base/path.h"
#include "cli/changes/destination.h"
#include "cli/context.h"
#include "cli/remote/job.h"
#include "overlay/archive.h"
#include "overlay/git/worktree.h"
#include "store/job/export.h"

#define ZIP "overlay.zip"

char *job_changes_project(const cJSON *summary)
{
    /* An upload's name is whatever its sender said. */
    return json_get(summary, "uploaded")
               ? NULL
               : destination_project_folder(json_string(summary, "project", NULL));
}

static int export_zip(struct job_changes *changes, struct store *store, const char *folder,
                      struct error *err)
{
    struct export export = {
        .store = store, .key = xstrdup(changes->name), .folder = xstrdup(folder), .only = ZIP};
    int result = store_summary(store, changes->name, &changes->job, err) < 0
                     ? -1
                     : export_job(&export, NULL, err);
    if (result == 0 && changes->job)
        json_merge(changes->job, export.result);
    changes->project = job_changes_project(changes->job);
    export_release(&export);
    return result;
}

static int download_zip(struct job_changes *changes, const struct job_source *source,
                        const char *folder, struct error *err)
{
    struct remote_job job = {source->client, source->arguments, changes->name, NULL};
    if (remote_job_refresh(&job, err) < 0)
        return -1;
    changes->job = job.now;
    changes->project = remote_job_project(&job);
    return remote_job_download_file(&job, folder, "/" ZIP, err);
}

/* The zip stays open after its folder is removed. */
int job_changes_load(struct job_changes *changes, const struct job_source *source, const char *name,
                     struct error *err)
{
    *changes = (struct job_changes){.name = xstrdup(name)};
    memory_blobs_init(&changes->pool);
    char *folder = folder_make_temporary(err);
    if (!folder)
        return -1;
    char *zip = path_join(folder, ZIP);
    int result = source->client ? download_zip(changes, source, folder, err)
                                : export_zip(changes, source->store, folder, err);
    if (result == 0)
        result = archive_read(zip, &changes->overlay, &changes->pool, err);
    folder_remove_at(AT_FDCWD, folder);
    free(folder);
    free(zip);
    return result;
}

static int fetch_earlier(const struct job_changes *changes, const struct job_source *source,
                         size_t number, const char *folder, struct error *err)
{
    if (source->client) {
        struct remote_job job = {source->client, source->arguments, changes->name, NULL};
        struct buf path = remote_job_path(&job, "/" ZIP);
        char *text = xformat("%zu", number), *zip = path_join(folder, ZIP);
        client_add_query(&path, "earlier", text);
        int result = client_download(source->client, path.data, zip, err);
        buf_release(&path);
        free(text);
        free(zip);
        return result;
    }
    struct export export = {.store = source->store,
                            .key = xstrdup(changes->name),
                            .folder = xstrdup(folder),
                            .only = ZIP,
                            .earlier = number};
    int result = export_job(&export, NULL, err);
    export_release(&export);
    return result;
}

/* Each zip says how many there are. */
static int load_earlier(struct job_changes *changes, const struct job_source *source,
                        struct error *err)
{
    char *folder = folder_make_temporary(err);
    if (!folder)
        return -1;
    char *zip = path_join(folder, ZIP);
    int result = 0;
    for (size_t number = 1, count = 1; result == 0 && number <= count; number++) {
        struct overlay overlay = {0};
        if (fetch_earlier(changes, source, number, folder, err) < 0 ||
            archive_read(zip, &overlay, &changes->pool, err) < 0)
            result = -1;
        count = (size_t)json_count(overlay.notes, "count", 0);
        if (number <= count && overlay.after)
            *PUSH(changes->earlier, changes->earlier_count) = overlay;
        else
            overlay_release(&overlay);
    }
    folder_remove_at(AT_FDCWD, folder);
    free(folder);
    free(zip);
    return result;
}

void job_changes_release(struct job_changes *changes)
{
    for (size_t i = 0; i < changes->earlier_count; i++)
        overlay_release(&changes->earlier[i]);
    free(changes->earlier);
    free(changes->name);
    cJSON_Delete(changes->job);
    free(changes->project);
    overlay_release(&changes->overlay);
    memory_blobs_release(&changes->pool);
    free(changes->folder);
    free(changes->top);
    pathspec_release(&changes->paths);
    *changes = (struct job_changes){0};
}

static bool is_of_project(const cJSON *job, const void *arguments)
{
    return destination_has_project(arguments, json_string(job, "project", NULL));
}

static int find_newest_stored(const struct job_source *source, char **name, struct error *err)
{
    cJSON *jobs = cJSON_CreateArray();
    int result = store_list(source->store, "", jobs, err);
    for (const cJSON *job = jobs->child; job && !*name; job = job->next)
        if (!json_get(job, "uploaded") && is_of_project(job, source->arguments))
            *name = xstrdup(json_string(job, "key", ""));
    cJSON_Delete(jobs);
    return result;
}

static char *find_newest(const struct job_source *source, struct error *err)
{
    char *name = NULL;
    int result = source->client ? remote_job_find_newest(source->client, is_of_project,
                                                         source->arguments, &name, err)
                                : find_newest_stored(source, &name, err);
    if (result == 0 && !name)
        error_fill(err, ERR_USAGE,
                   "Name the job, or its folder with -C. `reins ls` lists the jobs; check --state "
                   "and --server too.",
                   "there is no job of this project");
    return name;
}

static int find_folder(struct job_changes *changes, const struct arguments *arguments,
                       struct error *err)
{
    struct job_origin origin = {changes->overlay.prefix, changes->project, true,
                                json_string(changes->job, "base_commit", NULL)};
    changes->folder = destination_of_job(arguments, &origin, err);
    /* A diff needs no folder, but for its paths to start at. */
    if (!changes->folder && arguments->command == &diff_command && !flag_text(arguments, "-C"))
        changes->folder = realpath(".", NULL);
    if (!changes->folder)
        return -1;
    changes->top = worktree_find_top(changes->folder);
    changes->top = changes->top ? changes->top : xstrdup(changes->folder);
    changes->paths = (struct pathspec){.folder = changes->folder, .top = changes->top};
    char *here = realpath(".", NULL);
    if (here)
        list_add(&changes->paths.starts, here);
    if (!here || flag_text(arguments, "-C") || !path_inside(here, changes->top))
        list_add(&changes->paths.starts, changes->folder);
    free(here);
    return 0;
}

/* Takes `name`; NULL stands for a failed search. The paths are the words from `first` on. */
static int open_job(struct job_changes *changes, const struct job_source *source, char *name,
                    size_t first, struct error *err)
{
    const struct list *words = &source->arguments->words;
    job_changes_release(changes);
    int result = !name || job_changes_load(changes, source, name, err) < 0
                     ? -1
                     : find_folder(changes, source->arguments, err);
    for (size_t i = first; i < words->count; i++)
        list_add(&changes->paths.words, words->items[i]);
    free(name);
    return result;
}

static bool has_first_path(const struct job_changes *changes)
{
    struct pathspec first = changes->paths;
    struct tree *chosen = NULL;
    struct error ignored;
    first.words.count = 1;
    bool found = pathspec_select(&first, changes->overlay.after, &chosen, &ignored) == 0;
    tree_drop(chosen);
    return found;
}

static char *find_named(const struct job_source *source, const char *word, struct error *err)
{
    return source->client ? remote_job_find(source->client, word, err)
                          : store_find(source->store, word, err);
}

/* The first word is a job's whole name, else a path that the newest job changed, else the start of
 * a job's name. */
static int choose(struct job_changes *changes, const struct job_source *source, struct error *err)
{
    const struct arguments *arguments = source->arguments;
    if (!arguments->before_dashes)
        return open_job(changes, source, find_newest(source, err), 0, err);
    const char *word = arguments->words.items[0];
    struct error no_job = {0};
    char *name = find_named(source, word, &no_job);
    if (name && (streq(name, word) || streq(job_id_of(name), word)))
        return open_job(changes, source, name, 1, err);
    if (!name && no_job.kind != ERR_USAGE && no_job.kind != ERR_AMBIGUOUS) {
        *err = no_job;
        return -1;
    }
    bool has_newest = open_job(changes, source, find_newest(source, err), 0, err) == 0;
    if (has_newest && has_first_path(changes)) {
        free(name);
        return 0;
    }
    if (name)
        return open_job(changes, source, name, 1, err);
    /* A path that only an earlier round changed is still one to `apply`. */
    if (has_newest && changes->overlay.rounds.count && arguments->command == &apply_command &&
        no_job.kind != ERR_AMBIGUOUS)
        return 0;
    *err = no_job;
    if (has_newest && no_job.kind != ERR_AMBIGUOUS)
        error_fill(err, ERR_USAGE,
                   "`reins ls` lists the jobs, and `reins diff --stat` the changed files.",
                   "there is no job \"%.200s\", and that matches no file that the job %s changed",
                   word, changes->name);
    return -1;
}

int job_changes_choose(struct job_changes *changes, struct client *client,
                       const struct arguments *arguments, struct error *err)
{
    struct session session = {.arguments = arguments};
    *changes = (struct job_changes){0};
    int result = client ? 0 : session_open_store(&session, err);
    struct job_source source = {arguments, client, session.services.store};
    if (result == 0)
        result = choose(changes, &source, err);
    if (result == 0 && changes->overlay.rounds.count && arguments->command == &apply_command)
        result = load_earlier(changes, &source, err);
    session_close(&session);
    return result;
}

static void add_paths(struct tree_builder *builder, const struct tree *tree)
{
    for (size_t i = 0; i < tree_count(tree); i++)
        tree_add(builder, tree->entries[i].path, &tree->entries[i]);
}

static void keep_chosen(struct tree **tree, const struct tree *chosen)
{
    struct tree_builder builder = {0};
    for (size_t i = 0; i < tree_count(*tree); i++)
        if (tree_find(chosen, (*tree)->entries[i].path))
            tree_add(&builder, (*tree)->entries[i].path, &(*tree)->entries[i]);
    tree_set(tree, tree_build(&builder));
}

int job_changes_narrow(struct job_changes *changes, struct error *err)
{
    struct tree_builder builder = {0};
    for (size_t i = 0; i < changes->earlier_count; i++)
        add_paths(&builder, changes->earlier[i].after);
    add_paths(&builder, changes->overlay.after);
    struct tree *chosen = tree_build(&builder);
    int result = pathspec_select(&changes->paths, chosen, &chosen, err);
    for (size_t i = 0; i < changes->earlier_count; i++)
        keep_chosen(&changes->earlier[i].after, chosen);
    keep_chosen(&changes->overlay.after, chosen);
    tree_drop(chosen);
    return result;
}

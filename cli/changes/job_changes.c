#include "cli/changes/job_changes.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "base/path.h"
#include "cli/changes/destination.h"
#include "overlay/archive.h"
#include "overlay/git/worktree.h"

#define ZIP "overlay.zip"

/* The zip stays open after its folder is removed. */
static int load_overlay(struct client_job *job, size_t earlier, struct overlay *overlay,
                        struct memory_blobs *pool, struct error *err)
{
    char *folder = folder_make_temporary(err);
    if (!folder)
        return -1;
    char *zip = path_join(folder, ZIP);
    int result = client_job_export_overlay(job, earlier, folder, err);
    if (result == 0)
        result = archive_read(zip, overlay, pool, err);
    folder_remove_at(AT_FDCWD, folder);
    free(folder);
    free(zip);
    return result;
}

int job_changes_load(struct job_changes *changes, struct client_job *job, struct error *err)
{
    *changes = (struct job_changes){.name = xstrdup(job->name), .project = client_job_project(job)};
    memory_blobs_init(&changes->pool);
    int result = load_overlay(job, 0, &changes->overlay, &changes->pool, err);
    changes->job = cJSON_Duplicate(job->state, true);
    return result;
}

/* Each zip says how many earlier bases there are. */
static int load_earlier(struct job_changes *changes, struct client *client, struct error *err)
{
    struct client_job job = {.client = client,
                             .name = xstrdup(changes->name),
                             .state = cJSON_Duplicate(changes->job, true)};
    int result = 0;
    for (size_t number = 1, count = 1; result == 0 && number <= count; number++) {
        struct overlay overlay = {0};
        result = load_overlay(&job, number, &overlay, &changes->pool, err);
        count = (size_t)json_count(overlay.notes, "count", 0);
        if (number <= count && overlay.after)
            *PUSH(changes->earlier, changes->earlier_count) = overlay;
        else
            overlay_release(&overlay);
    }
    client_job_release(&job);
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

struct newest_search {
    const struct arguments *arguments;
    char *name;
};

/* A job that has only waited has just its "start" event, and an "end" if it was cancelled. */
static bool has_run(const cJSON *job)
{
    enum job_status status = job_status_get(job);
    int64_t events = json_count(job, "seq", 0);
    return !(status == JOB_QUEUED && events == 1) && !(status == JOB_CANCELLED && events == 2);
}

static bool look_for_project(void *context, const cJSON *job)
{
    struct newest_search *search = context;
    if (has_run(job) && !json_get(job, "uploaded") &&
        destination_has_project(search->arguments, json_string(job, "project", NULL)))
        search->name = xstrdup(json_string(job, "key", ""));
    return !search->name;
}

char *job_changes_find_newest(struct client *client, struct error *err)
{
    struct newest_search search = {.arguments = client->arguments};
    const char *user;
    if (client_user(client, &user, err) < 0)
        return NULL;
    cJSON *filter = cJSON_CreateObject();
    json_set_string(filter, "owner", user);
    if (client_list_jobs(client, filter, look_for_project, &search, err) == 0 && !search.name)
        error_fill(err, ERR_USAGE,
                   "Name the job, or its folder with -C. `reins ls` lists the jobs; check --state "
                   "and --server too.",
                   "there is no job of this project");
    return search.name;
}

int job_changes_with_job(struct client *client,
                         int (*act)(struct client_job *job, struct error *err), struct error *err)
{
    if (client->arguments->words.count)
        return client_with_job(client, act, err);
    struct client_job job = {0};
    char *name = job_changes_find_newest(client, err);
    int code = name && client_job_open(&job, client, name, err) == 0 ? act(&job, err) : -1;
    client_job_release(&job);
    free(name);
    return code;
}

static int find_folder(struct job_changes *changes, const struct arguments *arguments,
                       struct error *err)
{
    struct job_origin origin = {changes->overlay.prefix, changes->project, true,
                                json_string(changes->job, "base_commit", NULL)};
    bool has_repos = destination_has_repos(&changes->overlay);
    changes->folder = has_repos ? destination_of_repos(arguments, &changes->overlay, err)
                                : destination_of_job(arguments, &origin, err);
    /* A diff needs a folder only as the place where its paths start. */
    if (!changes->folder && arguments->command == &diff_command && !flag_text(arguments, "-C"))
        changes->folder = realpath(".", NULL);
    if (!changes->folder)
        return -1;
    changes->top = has_repos ? NULL : worktree_find_top(changes->folder);
    if (!changes->top)
        changes->top = xstrdup(changes->folder);
    changes->paths = (struct pathspec){.folder = changes->folder, .top = changes->top};
    char *here = realpath(".", NULL);
    if (here)
        list_add(&changes->paths.starts, here);
    if (!here || flag_text(arguments, "-C") || !path_inside(here, changes->top))
        list_add(&changes->paths.starts, changes->folder);
    free(here);
    return 0;
}

/* Takes ownership of `name`, which is NULL after a failed search. The paths are the words from
 * `first` on. */
static int open_job(struct job_changes *changes, struct client *client, char *name, size_t first,
                    struct error *err)
{
    const struct list *words = &client->arguments->words;
    struct client_job job = {0};
    job_changes_release(changes);
    bool is_open = name && client_job_open(&job, client, name, err) == 0 &&
                   job_changes_load(changes, &job, err) == 0 &&
                   find_folder(changes, client->arguments, err) == 0;
    for (size_t i = first; i < words->count; i++)
        list_add(&changes->paths.words, words->items[i]);
    client_job_release(&job);
    free(name);
    return is_open ? 0 : -1;
}

static bool has_first_path(const struct job_changes *changes)
{
    struct pathspec first = changes->paths;
    struct tree *chosen = NULL;
    struct error no_match;
    first.words.count = 1;
    bool found = pathspec_select(&first, changes->overlay.after, &chosen, &no_match) == 0;
    tree_drop(chosen);
    return found;
}

/* The first word is a job's whole name, else a path that the newest job changed, else the start of
 * a job's name. */
static int choose(struct job_changes *changes, struct client *client, struct error *err)
{
    const struct arguments *arguments = client->arguments;
    if (!arguments->before_dashes)
        return open_job(changes, client, job_changes_find_newest(client, err), 0, err);
    const char *word = arguments->words.items[0];
    struct error no_job = {0};
    char *name = client_find_job(client, word, &no_job);
    if (name && (streq(name, word) || streq(job_id_of(name), word)))
        return open_job(changes, client, name, 1, err);
    if (!name && no_job.kind != ERR_USAGE && no_job.kind != ERR_AMBIGUOUS) {
        *err = no_job;
        return -1;
    }
    bool has_newest = open_job(changes, client, job_changes_find_newest(client, err), 0, err) == 0;
    if (has_newest && has_first_path(changes)) {
        free(name);
        return 0;
    }
    if (name)
        return open_job(changes, client, name, 1, err);
    /* `apply` also takes a path that only an earlier round changed. */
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

int job_changes_choose(struct job_changes *changes, struct client *client, struct error *err)
{
    *changes = (struct job_changes){0};
    if (choose(changes, client, err) < 0)
        return -1;
    if (changes->overlay.rounds.count && client->arguments->command == &apply_command)
        return load_earlier(changes, client, err);
    return 0;
}

static void add_paths(struct tree_builder *builder, const struct tree *tree)
{
    for (size_t i = 0; i < tree_count(tree); i++)
        tree_add(builder, tree_at(tree, i)->path, tree_at(tree, i));
}

static void keep_chosen(struct tree **tree, const struct tree *chosen)
{
    struct tree_builder builder = {0};
    for (size_t i = 0; i < tree_count(*tree); i++)
        if (tree_find(chosen, tree_at(*tree, i)->path))
            tree_add(&builder, tree_at(*tree, i)->path, tree_at(*tree, i));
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

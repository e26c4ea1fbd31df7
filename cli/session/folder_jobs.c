#include "cli/session/folder_jobs.h"

#include "cli/changes/destination.h"
#include "cli/client/job.h"
#include "overlay/git/worktree.h"

#define PAGE_SIZE 100

struct search {
    struct list projects; /* empty for any */
    const char *cursor;   /* the last job to skip, until it has been seen */
    cJSON *page, *jobs;
};

static bool visit(void *context, const cJSON *job)
{
    struct search *search = context;
    const char *name = json_string(job, "key", "");
    if (search->cursor) {
        if (streq(name, search->cursor))
            search->cursor = NULL;
        return true;
    }
    char *folder = destination_project_folder(json_string(job, "project", NULL));
    bool matches = folder && !json_get(job, "uploaded") &&
                   (!search->projects.count || list_has(&search->projects, folder));
    bool is_full = cJSON_GetArraySize(search->jobs) == PAGE_SIZE;
    if (matches && is_full) {
        const cJSON *last = cJSON_GetArrayItem(search->jobs, PAGE_SIZE - 1);
        json_set_string(search->page, "next", json_string(last, "name", ""));
    } else if (matches) {
        cJSON *listed = json_push(search->jobs);
        json_merge(listed, job);
        json_set_string(listed, "name", name);
        json_set_string(listed, "folder", folder);
    }
    free(folder);
    return !matches || !is_full;
}

static void add_projects(struct list *projects, const char *folder)
{
    char *real = realpath(folder, NULL);
    list_add(projects, or_default(real, folder));
    if (real)
        list_take(projects, worktree_default_project(real));
    free(real);
}

cJSON *folder_jobs_list(struct client *client, const char *folder, const char *cursor,
                        struct error *err)
{
    const char *user;
    if (client_user(client, &user, err) < 0)
        return NULL;
    struct search search = {.cursor = cursor, .page = cJSON_CreateObject()};
    search.jobs = json_set(search.page, "jobs", cJSON_CreateArray());
    if (folder)
        add_projects(&search.projects, folder);
    cJSON *filter = cJSON_CreateObject();
    json_set_string(filter, "owner", user);
    int result = client_list_jobs(client, filter, visit, &search, err);
    list_release(&search.projects);
    if (result == 0 && search.cursor)
        result = error_set(err, ERR_USAGE, "List from the start.", "that cursor is not valid");
    if (result == 0)
        return search.page;
    cJSON_Delete(search.page);
    return NULL;
}

#include "cli/commands/check/check_store.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "store/probe.h"

#define TEMPORARY_PREFIX ".reins-check-"
#define LEFTOVER_AGE_S 86400

/* Returns the folder itself, or else the one in which it would be created. */
static char *nearest_existing(const char *folder)
{
    char *path = xstrdup(folder);
    while (access(path, F_OK) < 0 && strlen(path) > 1) {
        char *parent = path_parent(path);
        string_set(&path, *parent ? parent : "/");
        free(parent);
    }
    return path;
}

/* A check that was killed leaves its temporary store. */
static void remove_leftovers(const char *parent)
{
    struct list names = {0};
    struct stat status;
    int folder = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0)
        folder_list(folder, &names);
    for (size_t i = 0; i < names.count; i++)
        if (starts_with(names.items[i], TEMPORARY_PREFIX) &&
            fstatat(folder, names.items[i], &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_uid == geteuid() && (double)status.st_mtime < clock_wall() - LEFTOVER_AGE_S)
            folder_remove_at(folder, names.items[i]);
    list_release(&names);
    close_fd(&folder);
}

/* It is made on the real one's disk if possible, since what a sandbox can do depends on that. */
static int open_temporary(struct checked_store *store, struct context *context, const char *parent,
                          struct error *err)
{
    store->temporary = path_join(parent, TEMPORARY_PREFIX "XXXXXX");
    if (!mkdtemp(store->temporary)) {
        free(store->temporary);
        store->temporary = folder_make_temporary(err);
    }
    if (!store->temporary)
        return -1;
    context->files.temporary_parent = path_parent(store->temporary);
    context->services.store = store_open(store->temporary, NULL, err);
    if (!context->services.store)
        return -1;
    context->services.store->encryption.source =
        cJSON_Duplicate(json_get(context->config.root, "encryption_key"), true);
    return 0;
}

static void report_store(const struct checker *checker, const char *name, enum store_age age)
{
    if (age == STORE_OLDER)
        checker_warn(checker, "store", name,
                     "it is an older release's, and the next command that uses it will migrate "
                     "it. Until then, users, groups and stored secrets are not checked");
    else
        checker_report(checker, "store", name,
                       age == STORE_CURRENT ? "it opens, and can be written"
                                            : "there is none yet; the first job or user makes it",
                       0, NULL);
}

int check_store_open(struct checked_store *store, struct context *context, struct checker *checker,
                     struct error *err)
{
    const char *url = json_string(context->config.root, "store", NULL);
    store->folder = context_state_folder(context->arguments);
    char *nearest = nearest_existing(store->folder);
    enum store_age age = STORE_MISSING;
    struct error problem;
    remove_leftovers(nearest);
    int result = probe_folder(nearest, &problem);
    if (result < 0 && problem.kind == ERR_FAILED)
        error_fill(&problem, ERR_USAGE, "Give --state a folder that you can write to.", "%s",
                   problem.cause);
    if (result == 0)
        result = context_find_store_age(context, store->folder, &age, &problem);
    if (result == 0 && age == STORE_CURRENT)
        result = context_open_store(context, &problem);
    if (context->services.store)
        result = probe_database(context->services.store, &problem);
    if (result < 0) {
        checker_report(checker, "store", url ? "PostgreSQL" : store->folder, NULL, -1, &problem);
        store_close(context->services.store);
        context->services.store = NULL;
    } else {
        report_store(checker, url ? "PostgreSQL" : store->folder, age);
    }
    checker->knows_users = result == 0 && age != STORE_OLDER;
    result = context->services.store ? 0 : open_temporary(store, context, nearest, err);
    checker->store = context->services.store;
    free(nearest);
    return result;
}

/* folder_remove_at would try it as a file first, which Landlock refuses in the parent folder. */
static void remove_temporary(const char *path)
{
    struct list names = {0};
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0)
        folder_list(folder, &names);
    for (size_t i = 0; i < names.count; i++)
        folder_remove_at(folder, names.items[i]);
    if (rmdir(path) < 0)
        log_warn("cannot remove %s: %s", path, strerror(errno));
    list_release(&names);
    close_fd(&folder);
}

void check_store_release(struct checked_store *store)
{
    if (store->temporary)
        remove_temporary(store->temporary);
    free(store->temporary);
    free(store->folder);
}

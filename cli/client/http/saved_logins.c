#include "cli/client/http/saved_logins.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/path.h"

/* A file of this name is withheld from every job, even if a project holds the folder. */
static char *file_path(void)
{
    return path_in_home("XDG_CONFIG_HOME", ".config", "reins/credentials.json");
}

/* Returns an empty object if there is no file. */
static cJSON *read_all(const char *path, struct error *err)
{
    struct buf text = {0};
    cJSON *all = NULL;
    if (file_read_at(AT_FDCWD, path, 0, MIB, &text) == 0) {
        all = json_parse(buf_text(&text), text.size);
        if (!cJSON_IsObject(all)) {
            error_fill(err, ERR_USAGE, "Remove it, and run `reins login` again.", "%s is damaged",
                       path);
            cJSON_Delete(all);
            all = NULL;
        }
    } else if (errno == ENOENT || errno == ENOTDIR) {
        all = cJSON_CreateObject();
    } else {
        error_fill_errno(err, "cannot read %s", path);
    }
    buf_release(&text);
    return all;
}

int saved_logins_get(const char *server, cJSON **login, struct error *err)
{
    char *path = file_path();
    cJSON *all = read_all(path, err);
    int result = all ? 0 : -1;
    *login = cJSON_Duplicate(json_get(all, server), true);
    cJSON_Delete(all);
    free(path);
    return result;
}

static int rewrite(const char *path, const char *server, const cJSON *login, struct error *err)
{
    struct buf text = {0};
    cJSON *all = read_all(path, err);
    if (!all)
        return -1;
    cJSON_DeleteItemFromObjectCaseSensitive(all, server);
    if (login)
        json_set(all, server, cJSON_Duplicate(login, true));
    json_print_pretty(&text, all);
    int result = file_replace(path, 0600, text.data, text.size, err);
    buf_release(&text);
    cJSON_Delete(all);
    return result;
}

/* The folder is locked, so that logins to two servers at once both last. */
int saved_logins_put(const char *server, const cJSON *login, struct error *err)
{
    char *path = file_path(), *folder = path_parent(path);
    int result = folder_make(folder, 0700, err);
    int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock >= 0)
        flock(lock, LOCK_EX);
    if (result == 0)
        result = rewrite(path, server, login, err);
    close_fd(&lock);
    free(folder);
    free(path);
    return result;
}

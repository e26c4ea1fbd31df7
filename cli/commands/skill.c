#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "cli/errand.h"
#include "cli/ui/table.h"
#include "store/memory/skills.h"

/* In hex it still fits a request's body. */
#define MAX_SKILL_BYTES (8 * MIB)

struct gathering {
    const char *folder;
    cJSON *files;
    size_t count, bytes;
};

static int add_file(struct gathering *g, const char *name, const char *path, mode_t mode,
                    struct error *err)
{
    struct buf content = {0}, hex = {0};
    int result = file_read(path, LIMIT_MEMORY_FILE, &content, err);
    if (result == 0 &&
        (++g->count > MAX_SPACE_FILES || (g->bytes += content.size) > MAX_SKILL_BYTES))
        result = error_set(err, ERR_USAGE, "Check that it is the skill's own folder.",
                           "%s has more than 2,000 files or 8 MiB", g->folder);
    cJSON *file = json_push(g->files);
    buf_hex(&hex, buf_text(&content), content.size);
    json_set_string(file, "path", name);
    json_set_string(file, "hex", buf_text(&hex));
    json_set_bool(file, "executable", mode & S_IXUSR);
    buf_release(&content);
    buf_release(&hex);
    return result;
}

/* A link is refused, since it could hand any file of this machine to everybody. */
static int gather(struct gathering *g, const char *name, struct error *err)
{
    struct stat status;
    struct list names = {0};
    char *path = path_join(g->folder, name);
    int fd = -1, result = lstat(path, &status) < 0 ? error_errno(err, "cannot read %s", path) : 0;
    if (result == 0 && S_ISREG(status.st_mode))
        result = add_file(g, name, path, status.st_mode, err);
    else if (result == 0 && !S_ISDIR(status.st_mode))
        result =
            error_set(err, ERR_USAGE, "Put a copy in its place.", "%s is not a plain file", path);
    else if (result == 0 &&
             ((fd = open(path, O_RDONLY | O_CLOEXEC)) < 0 || folder_list(fd, &names) < 0))
        result = error_errno(err, "cannot list %s", path);
    close_fd(&fd);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        char *below = path_join(name, names.items[i]);
        result = streq(names.items[i], ".git") ? 0 : gather(g, below, err);
        free(below);
    }
    list_release(&names);
    free(path);
    return result;
}

/* Takes `body`; NULL removes the skill. */
static int put_skill(struct errand *errand, const char *name, cJSON *body, struct error *err)
{
    char *path =
        xformat("%s/%s", flag_text(errand->arguments, "--mine") ? OWN_SKILLS : SKILLS, name);
    int result = errand->client
                     ? errand_ask_server(errand, body ? "PUT" : "DELETE",
                                         errand_route("/v1/skills", "path", path, NULL),
                                         cJSON_Duplicate(body, true), err)
                     : memory_api_put_skill(&errand->memory_api, path, json_get(body, "files"),
                                            errand->answer, err);
    cJSON_Delete(body);
    free(path);
    return result;
}

static int ask_add(struct errand *errand, struct error *err)
{
    const char *given = errand->arguments->words.items[0];
    char *folder = realpath(given, NULL), *main = path_join(given, SKILL_FILE);
    cJSON *body = cJSON_CreateObject();
    struct gathering g = {.folder = folder, .files = json_set(body, "files", cJSON_CreateArray())};
    int result =
        folder && stat(main, &(struct stat){0}) == 0
            ? gather(&g, "", err)
            : error_set(err, ERR_USAGE, "Give the folder of one skill.", "there is no %s", main);
    if (result == 0)
        result = put_skill(errand, path_name(folder), body, err);
    else
        cJSON_Delete(body);
    free(folder);
    free(main);
    return result;
}

static int ask_rm(struct errand *errand, struct error *err)
{
    return put_skill(errand, errand->arguments->words.items[0], NULL, err);
}

static int ask_ls(struct errand *errand, struct error *err)
{
    return errand->client ? errand_ask_server(errand, "GET", xstrdup("/v1/skills"), NULL, err)
                          : memory_api_skills(&errand->memory_api, errand->answer, err);
}

static void show_added(const cJSON *answer)
{
    errand_print(answer, "path", " is added.\n");
}

static void show_removed(const cJSON *answer)
{
    errand_print(answer, "path", " is removed.\n");
}

static void show_ls(const cJSON *answer)
{
    const cJSON *skill;
    struct table table = {0};
    table_row(&table, "NAME", "FOR", "DESCRIPTION", NULL);
    cJSON_ArrayForEach(skill, json_get(answer, "skills"))
        table_row(&table, json_string(skill, "name", ""),
                  path_inside(json_string(skill, "path", ""), SKILLS) ? "all" : "me",
                  json_string(skill, "description", ""), NULL);
    table_print(&table, "There are no skills.");
}

ERRAND(add, ask_add, show_added)
ERRAND(rm, ask_rm, show_removed)
ERRAND(ls, ask_ls, show_ls)

static const struct flag flags[] = {{"--mine", NULL, "a skill of your own, not a shared one"}, {0}};

const struct command skill_add_command = {"skill add",
                                          "DIR",
                                          "Store a skill for later jobs, or replace it",
                                          1,
                                          1,
                                          flags,
                                          add_here,
                                          .remote = add_remotely};
const struct command skill_ls_command = {"skill ls", "",      "List the stored skills", 0, 0,
                                         NULL,       ls_here, .remote = ls_remotely};
const struct command skill_rm_command = {"skill rm", "NAME",  "Remove a stored skill", 1, 1,
                                         flags,      rm_here, .remote = rm_remotely};

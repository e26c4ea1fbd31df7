#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "cli/client/client.h"
#include "cli/ui/table.h"
#include "store/memory/memory.h"
#include "store/memory/skills.h"

/* Encoded in hex, a skill of this size still fits in a request's body. */
#define MAX_SKILL_BYTES (8 * MIB)

struct skill_folder {
    const char *folder;
    cJSON *files;
    size_t count, bytes;
};

static int add_file(struct skill_folder *skill, const char *name, const char *path, mode_t mode,
                    struct error *err)
{
    struct buf content = {0}, hex = {0};
    int result = file_read(path, LIMIT_MEMORY_FILE, &content, err);
    if (result == 0 &&
        (++skill->count > MAX_SPACE_FILES || (skill->bytes += content.size) > MAX_SKILL_BYTES))
        result = error_set(err, ERR_USAGE, "Check that it is the skill's own folder.",
                           "%s has more than 2,000 files or 8 MiB", skill->folder);
    cJSON *file = json_push(skill->files);
    buf_hex(&hex, buf_text(&content), content.size);
    json_set_string(file, "path", name);
    json_set_string(file, "hex", buf_text(&hex));
    json_set_bool(file, "executable", mode & S_IXUSR);
    buf_release(&content);
    buf_release(&hex);
    return result;
}

static int add_path(struct skill_folder *skill, const char *name, struct error *err);

static int add_folder(struct skill_folder *skill, const char *name, const char *path,
                      struct error *err)
{
    struct list names = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC), result = 0;
    if (fd < 0 || folder_list(fd, &names) < 0)
        result = error_errno(err, "cannot list %s", path);
    close_fd(&fd);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        char *below = path_join(name, names.items[i]);
        if (!streq(names.items[i], ".git"))
            result = add_path(skill, below, err);
        free(below);
    }
    list_release(&names);
    return result;
}

/* A link is refused, because it could hand any file of this machine to everybody. */
static int add_path(struct skill_folder *skill, const char *name, struct error *err)
{
    struct stat status;
    char *path = path_join(skill->folder, name);
    int result;
    if (lstat(path, &status) < 0)
        result = error_errno(err, "cannot read %s", path);
    else if (S_ISREG(status.st_mode))
        result = add_file(skill, name, path, status.st_mode, err);
    else if (S_ISDIR(status.st_mode))
        result = add_folder(skill, name, path, err);
    else
        result =
            error_set(err, ERR_USAGE, "Put a copy in its place.", "%s is not a plain file", path);
    free(path);
    return result;
}

static void show_added(const cJSON *reply)
{
    print_member(reply, "path", " is added.\n");
}

static void show_removed(const cJSON *reply)
{
    print_member(reply, "path", " is removed.\n");
}

static void show_ls(const cJSON *reply)
{
    const cJSON *skill;
    struct table table = {0};
    table_row(&table, "NAME", "FOR", "DESCRIPTION", NULL);
    cJSON_ArrayForEach(skill, json_get(reply, "skills"))
        table_row(&table, json_string(skill, "name", ""),
                  path_inside(json_string(skill, "path", ""), SKILLS) ? "all" : "me",
                  json_string(skill, "description", ""), NULL);
    table_print(&table, "There are no skills.");
}

static cJSON *skill_params(const struct arguments *arguments, const char *name)
{
    cJSON *params = cJSON_CreateObject();
    char *path = xformat("%s/%s", flag_text(arguments, "--mine") ? OWN_SKILLS : SKILLS, name);
    json_set_string(params, "path", path);
    free(path);
    return params;
}

static cJSON *put_skill(const struct arguments *arguments, const char *folder, struct error *err)
{
    cJSON *params = skill_params(arguments, path_name(folder));
    struct skill_folder skill = {.folder = folder,
                                 .files = json_set(params, "files", cJSON_CreateArray())};
    if (add_path(&skill, "", err) == 0)
        return client_call(arguments->client, OP_PUT_SKILL, params, err);
    cJSON_Delete(params);
    return NULL;
}

static int run_add(const struct arguments *arguments, struct error *err)
{
    const char *given = arguments->words.items[0];
    char *folder = realpath(given, NULL), *main_file = path_join(given, SKILL_FILE);
    cJSON *reply = NULL;
    if (folder && stat(main_file, &(struct stat){0}) == 0)
        reply = put_skill(arguments, folder, err);
    else
        error_fill(err, ERR_USAGE, "Give the folder of one skill.", "there is no %s", main_file);
    free(folder);
    free(main_file);
    return client_print(arguments->client, reply, show_added);
}

static int run_rm(const struct arguments *arguments, struct error *err)
{
    cJSON *params = skill_params(arguments, arguments->words.items[0]);
    cJSON *reply = client_call(arguments->client, OP_REMOVE_SKILL, params, err);
    return client_print(arguments->client, reply, show_removed);
}

static int run_ls(const struct arguments *arguments, struct error *err)
{
    cJSON *reply = client_call(arguments->client, OP_LIST_SKILLS, NULL, err);
    return client_print(arguments->client, reply, show_ls);
}

static const struct flag flags[] = {{"--mine", NULL, "a skill of your own, not a shared one"}, {0}};

const struct command skill_add_command = {
    "skill add", "DIR",       "Store a skill for later jobs, or replace it", 1, 1, flags,
    run_add,     USES_SERVICE};
const struct command skill_ls_command = {
    "skill ls", "", "List the stored skills", 0, 0, NULL, run_ls, USES_SERVICE};
const struct command skill_rm_command = {
    "skill rm", "NAME", "Remove a stored skill", 1, 1, flags, run_rm, USES_SERVICE};

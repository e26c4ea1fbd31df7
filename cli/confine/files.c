/* Lists the files that reins itself opens. Its children start from the spawner and are not
 * confined, so their files are not listed. */
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/job/project/outside_files.h"
#include "base/file.h"
#include "base/path.h"
#include "cli/confine/confinement.h"
#include "overlay/git/worktree.h"
#include "vm/drivers/local/user_paths.h"

#define MAX_SETTINGS MIB
#define MAX_INCLUDES 10

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* True for the home folder and its parents, and for shared folders such as /tmp and /dev. */
static bool is_too_wide(const char *folder)
{
    struct stat status;
    const char *home = getenv("HOME");
    return stat(folder, &status) < 0 || (status.st_mode & S_ISVTX) || streq(folder, "/") ||
           path_inside(folder, "/dev") || (home && path_inside(home, folder));
}

static void add_with_folder(struct needed_files *files, const char *path)
{
    char *folder = path_parent(path);
    bool is_alone = files->is_exact || is_folder(path) || is_too_wide(folder);
    list_add_once(&files->readable, is_alone ? path : folder);
    free(folder);
}

/* A Landlock rule is bound to a file and not to its name, and keys are renewed by replacing the
 * file. So the file's folder is added too. */
void files_add_file(struct needed_files *files, const char *path)
{
    char *real = realpath(path, NULL);
    add_with_folder(files, path);
    if (real && !streq(real, path))
        add_with_folder(files, real);
    free(real);
}

void files_add_image(struct needed_files *files, const char *image)
{
    if (image && exists(image) && !is_folder(image))
        files_add_file(files, image);
}

/* Takes ownership of `value`. */
static void add_value(char *value, const char *from, struct list *paths)
{
    if (*value)
        list_take(paths, path_absolute(from, value));
    free(value);
}

/* A path may hold spaces or a comment's sign, so the whole value and each word of it are added. */
static void add_values(const char *line, const char *from, struct list *paths)
{
    size_t whole = *line == '"' ? 0 : strcspn(line, "#;\r");
    while (whole && strchr(" \t", line[whole - 1]))
        whole--;
    for (const char *at = line; *at && !strchr("#;\r", *at); at += strspn(at, " \t")) {
        bool is_quoted = *at == '"';
        at += is_quoted;
        size_t size = strcspn(at, is_quoted ? "\"" : " \t\r");
        if (size != whole)
            add_value(xmemdup(at, size), from, paths);
        at += size + (at[size] == '"');
    }
    add_value(xmemdup(line, whole), from, paths);
}

/* Adds the paths that a file of git's settings gives for a name, whatever the section. */
static void find_settings(const char *file, const char *name, const char *from, struct list *paths)
{
    struct buf text = {0};
    struct list lines = {0};
    file_read_at(AT_FDCWD, file, O_NONBLOCK, MAX_SETTINGS, &text);
    list_split(&lines, buf_text(&text), '\n');
    for (size_t i = 0; i < lines.count; i++) {
        char *at = lines.items[i] + strspn(lines.items[i], " \t");
        if (*at == '[' && strchr(at, ']')) {
            at = strchr(at, ']') + 1;
            at += strspn(at, " \t");
        }
        if (strncasecmp(at, name, strlen(name)) != 0)
            continue;
        at += strlen(name);
        size_t gap = strspn(at, " \t=:");
        if (gap || !*name)
            add_values(at + gap, from, paths);
    }
    list_release(&lines);
    buf_release(&text);
}

static void add_plain_file(struct needed_files *files, const char *path)
{
    if (exists(path) && !is_folder(path))
        list_add_once(&files->readable, path);
}

/* If a file of ignore rules could not be read, ignored files would get into a VM. */
static void add_git_settings(struct needed_files *files, const char *file, const char *top,
                             int depth)
{
    struct list excludes = {0}, includes = {0};
    char *folder = path_parent(file);
    add_plain_file(files, file);
    find_settings(file, "excludesfile", top, &excludes);
    find_settings(file, "attributesfile", top, &excludes);
    find_settings(file, "path", folder, &includes);
    for (size_t i = 0; i < excludes.count; i++)
        add_plain_file(files, excludes.items[i]);
    for (size_t i = 0; depth < MAX_INCLUDES && i < includes.count; i++)
        if (!list_has(&files->readable, includes.items[i]))
            add_git_settings(files, includes.items[i], top, depth + 1);
    list_release(&excludes);
    list_release(&includes);
    free(folder);
}

/* Takes ownership of `path`. */
static void add_git_settings_at(struct needed_files *files, char *path, const char *top)
{
    if (path && exists(path))
        add_git_settings(files, path, top, 0);
    free(path);
}

static void find_in(const char *folder, const char *file, const char *name, struct list *paths)
{
    char *path = path_join(folder, file);
    find_settings(path, name, folder, paths);
    free(path);
}

static bool has(const char *folder, const char *name)
{
    char *path = path_join(folder, name);
    bool found = exists(path);
    free(path);
    return found;
}

static void add_users_git_settings(struct needed_files *files, const char *top)
{
    static const char *const in_config_home[] = {"git/config", "git/ignore", "git/attributes"};
    add_git_settings_at(files, xstrdup("/etc/gitconfig"), top);
    add_git_settings_at(files, path_absolute(NULL, "~/.gitconfig"), top);
    for (size_t i = 0; i < COUNT(in_config_home); i++)
        add_git_settings_at(files, path_in_home("XDG_CONFIG_HOME", ".config", in_config_home[i]),
                            top);
    /* GIT_CONFIG_GLOBAL, GIT_CONFIG_SYSTEM and GIT_CONFIG_VALUE_n may each name a file. */
    for (char **variable = environ; *variable; variable++)
        if (starts_with(*variable, "GIT_CONFIG_") && strchr(*variable, '='))
            add_git_settings_at(files, path_absolute(top, strchr(*variable, '=') + 1), top);
}

static void add_git_folder(struct needed_files *files, const char *folder, const char *top)
{
    list_add_once(&files->readable, folder);
    add_git_settings_at(files, path_join(folder, "config"), top);
    add_git_settings_at(files, path_join(folder, "config.worktree"), top);
    add_git_settings_at(files, path_join(folder, "info/exclude"), top);
    add_git_settings_at(files, path_join(folder, "info/attributes"), top);
}

/* A worktree or a submodule has its repository elsewhere, and a repository may borrow objects. */
static void add_repository(struct needed_files *files, const char *top)
{
    struct list folders = {0}, borrowed = {0};
    list_take(&folders, path_join(top, ".git"));
    add_plain_file(files, folders.items[0]);
    find_in(top, ".git", "gitdir", &folders);
    find_in(folders.items[folders.count - 1], "commondir", "", &folders);
    for (size_t i = 0; i < folders.count; i++) {
        const char *folder = folders.items[i];
        char *objects = path_join(folder, "objects");
        if (has(folder, "HEAD")) {
            add_git_folder(files, folder, top);
            find_in(objects, "info/alternates", "", &borrowed);
        }
        free(objects);
    }
    for (size_t i = 0; i < borrowed.count; i++)
        if (has(borrowed.items[i], "pack"))
            list_add_once(&files->readable, borrowed.items[i]);
    list_release(&folders);
    list_release(&borrowed);
}

/* Adds the settings that apply to a project from the folders between it and its repository's top.
 */
static void add_files_above(struct needed_files *files, const char *project, const char *top)
{
    static const char *const names[] = {".gitignore", ".gitattributes", ".venv/pyvenv.cfg",
                                        "venv/pyvenv.cfg"};
    if (streq(project, top))
        return;
    char *above = path_parent(project);
    for (size_t i = 0; i < COUNT(names); i++) {
        char *path = path_join(above, names[i]), *real = realpath(path, NULL);
        if (real && path_inside(real, top))
            add_plain_file(files, real);
        free(path);
        free(real);
    }
    add_files_above(files, above, top);
    free(above);
}

/* Adds the repository that GIT_DIR names; see worktree_read_project. */
static void add_named_repository(struct needed_files *files, const char *project)
{
    char *git_dir = worktree_path_variable("GIT_DIR");
    char *work_tree = worktree_path_variable("GIT_WORK_TREE");
    if (!work_tree)
        work_tree = realpath(".", NULL);
    bool is_inside = work_tree && path_inside(project, work_tree);
    if (git_dir && has(git_dir, "HEAD")) {
        add_git_folder(files, git_dir, is_inside ? work_tree : project);
        if (is_inside)
            add_files_above(files, project, work_tree);
    }
    free(git_dir);
    free(work_tree);
}

void files_add_project(struct needed_files *files, const char *folder)
{
    char *project = realpath(folder, NULL), *top = NULL;
    if (project && map_add(&files->projects, project)) {
        list_add(&files->readable, project);
        top = worktree_find_top(project);
        add_users_git_settings(files, top ? top : project);
        add_named_repository(files, project);
    }
    if (top) {
        add_files_above(files, project, top);
        outside_files_list_needed(project, top, &files->readable);
        add_repository(files, top);
    }
    free(project);
    free(top);
}

void files_add_repository(struct needed_files *files, const char *url)
{
    if (*url == '/')
        files_add_project(files, url);
}

static void add_vm(struct needed_files *files, const cJSON *vm)
{
    const char *driver = json_string(vm, "driver", "local");
    if (streq(driver, "qemu"))
        files_add_image(files, json_string(vm, "image", NULL));
    if (!streq(driver, "local"))
        return;
    list_add_once(&files->writable, "/sys/fs/cgroup");
    /* Such a disk is read through the box's process, which Landlock puts out of reach. */
    if (json_get(vm, "disk_mb"))
        files->needs_all = "a local VM has \"disk_mb\"";
}

void files_add_repos(struct needed_files *files, const cJSON *repos)
{
    const cJSON *entry;
    cJSON_ArrayForEach(entry, repos)
        files_add_repository(files, json_string(entry, "repo", ""));
}

void files_add_config(struct needed_files *files, const cJSON *root, const cJSON *vms)
{
    struct list named = {0};
    const cJSON *entry;
    config_paths(root, &named);
    config_paths(vms, &named);
    for (size_t i = 0; i < named.count; i++)
        files_add_file(files, named.items[i]);
    cJSON_ArrayForEach(entry, json_get(root, "projects")) {
        if (json_get(entry, "path"))
            files_add_project(files, json_string(entry, "path", ""));
        files_add_repository(files, json_string(entry, "repo", ""));
        files_add_repos(files, json_get(entry, "repos"));
        files_add_image(files, json_string(entry, "image", NULL));
    }
    cJSON_ArrayForEach(entry, json_get(vms, "vms"))
        add_vm(files, entry);
    if (!json_bool(json_get(root, "confine"), "files", true))
        files->needs_all = "the config switches it off";
    list_release(&named);
}

/* The local box shows the Python that a virtual environment on PATH names. */
static void add_environments(struct needed_files *files)
{
    struct list folders = {0};
    const char *search = getenv("PATH");
    list_split(&folders, search ? search : "", ':');
    for (size_t i = 0; i < folders.count; i++)
        list_take(&files->readable, path_join(folders.items[i], "../pyvenv.cfg"));
    list_release(&folders);
}

void files_add_system(struct needed_files *files)
{
    static const char *const variables[] = {"SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE",
                                            "OPENSSL_CONF"};
    static const char *const otel_files[] = {"CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"};
    list_add_all(&files->readable, "/usr", "/lib", "/lib64", "/etc", "/proc", "/sys", "/nix/store",
                 "/dev/urandom", "/proc/self/exe", NULL);
    list_add(&files->writable, "/dev/null");
    files_add_file(files, "/etc/resolv.conf");
    for (size_t i = 0; i < COUNT(variables); i++)
        if (getenv(variables[i]))
            list_add(&files->readable, getenv(variables[i]));
    for (size_t i = 0; i < COUNT(otel_files); i++)
        if (otel_option(otel_files[i]))
            files_add_file(files, otel_option(otel_files[i]));
    add_environments(files);
    list_take(&files->readable, user_go_settings());
}

void files_release(struct needed_files *files)
{
    string_set(&files->temporary_parent, NULL);
    list_release(&files->readable);
    list_release(&files->writable);
    map_release(&files->projects, NULL);
}

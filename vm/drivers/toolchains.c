#include "vm/drivers/toolchains.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "vm/box_layout.h"

struct search {
    struct toolchains *found;
    const struct vm_spec *spec;
    char *home;
};

/* Of a prefix such as a conda environment or a Node version, only these are shown. */
static const char *const prefix_parts[] = {"bin",
                                           "condabin",
                                           "lib",
                                           "lib64",
                                           "libexec",
                                           "include",
                                           "share",
                                           "ssl",
                                           "pyvenv.cfg",
                                           "conda-meta",
                                           "conf",
                                           "release",
                                           "pkg",
                                           "src",
                                           "VERSION",
                                           "go.env",
                                           "x86_64-conda-linux-gnu"};
/* ~/.local holds much besides programs. */
static const char *const local_parts[] = {
    "bin", "lib", "share/uv/python", "share/uv/tools", "share/pipx/venvs", "pipx/venvs"};
static const char *const credentials[] = {".npmrc",
                                          "npmrc",
                                          "etc/npmrc",
                                          ".condarc",
                                          "condarc",
                                          "pip.conf",
                                          ".netrc",
                                          ".pypirc",
                                          ".env",
                                          "credentials",
                                          "credentials.toml",
                                          "uv.toml",
                                          "lib/node_modules/npm/npmrc",
                                          "conf/settings.xml",
                                          "conda-meta/state",
                                          "conda-meta/history"};

bool toolchains_in_system(const char *path)
{
    return path_inside(path, "/usr") || path_inside(path, "/bin") || path_inside(path, "/sbin");
}

static bool exists(const char *folder, const char *name)
{
    char *path = path_join(folder, name);
    bool found = access(path, F_OK) == 0;
    free(path);
    return found;
}

static bool is_mounted(const struct search *s, const char *path)
{
    for (size_t i = 0; i < s->found->mounts.count; i++)
        if (path_inside(path, s->found->mounts.items[i]))
            return true;
    return toolchains_in_system(path) || (s->spec->project && path_inside(path, s->spec->project));
}

static void mount_part(struct search *s, const char *folder, const char *part)
{
    char *path = path_join(folder, part), *real = realpath(path, NULL);
    /* A link could lead to the home itself, or to something that holds it. */
    if (real && !is_mounted(s, path) && !path_inside(s->home, real) &&
        !path_inside(path, BOX_WORKSPACE))
        list_add(&s->found->mounts, path);
    free(real);
    free(path);
}

static void mask_credentials(struct search *s, const char *folder)
{
    for (size_t i = 0; i < COUNT(credentials); i++) {
        char *path = path_join(folder, credentials[i]);
        if (exists(folder, credentials[i]) && is_mounted(s, path))
            list_add_once(&s->found->masks, path);
        free(path);
    }
}

static void show_parts(struct search *s, const char *prefix, const char *const *parts, size_t count)
{
    size_t before = s->found->mounts.count;
    for (size_t i = 0; i < count; i++)
        mount_part(s, prefix, parts[i]);
    if (s->found->mounts.count == before)
        return;
    list_add_once(&s->found->shown, prefix);
    mask_credentials(s, prefix);
}

static void show_whole(struct search *s, const char *folder)
{
    show_parts(s, folder, (const char *[]){""}, 1);
}

static void add_layer(struct search *s, const char *source, const char *target, const char *name)
{
    if (!exists(source, name))
        return;
    list_take(&s->found->sources, path_join(source, name));
    list_take(&s->found->targets, path_join(target, name));
}

static void show_rust(struct search *s, const char *cargo)
{
    const char *named = getenv("RUSTUP_HOME");
    char *rustup = named ? xstrdup(named) : path_join(s->home, ".rustup");
    show_parts(s, cargo, (const char *[]){"bin"}, 1);
    show_whole(s, rustup);
    list_take(&s->found->variables, xformat("RUSTUP_HOME=%s", rustup));
    add_layer(s, cargo, BOX_HOME "/.cargo", "registry");
    free(rustup);
}

/* A version manager's shims need the versions beside them. */
static void show_manager(struct search *s, const char *root)
{
    static const char *const parts[] = {"bin",      "shims",   "libexec",  "lib",     "plugins",
                                        "versions", "version", "installs", "pyenv.d", "rbenv.d"};
    struct list versions = {0};
    char *folder = path_join(root, "versions");
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    show_parts(s, root, parts, COUNT(parts));
    folder_list(fd, &versions);
    for (size_t i = 0; i < versions.count; i++) {
        char *version = path_join(folder, versions.items[i]);
        mask_credentials(s, version);
        free(version);
    }
    if (exists(root, "libexec/pyenv"))
        list_take(&s->found->variables, xformat("PYENV_ROOT=%s", root));
    close_fd(&fd);
    free(folder);
    list_release(&versions);
}

/* A person's own folders of scripts have none of these beside them, and stay hidden. */
static bool is_prefix(const char *folder)
{
    return (exists(folder, "lib") || exists(folder, "conda-meta")) && !exists(folder, ".git");
}

static void show_interpreter(struct search *s, const char *environment);

static void show_programs(struct search *s, const char *programs)
{
    char *prefix = path_parent(programs), *local = path_join(s->home, ".local");
    if (path_inside(s->home, prefix) || is_mounted(s, programs)) {
        /* Nothing to add, or ~/bin, which is the person's own. */
    } else if (same(prefix, local)) {
        show_parts(s, local, local_parts, COUNT(local_parts));
        list_take(&s->found->variables, xformat("PYTHONUSERBASE=%s", local));
    } else if (exists(programs, "rustup") || same(path_name(prefix), ".cargo")) {
        show_rust(s, prefix);
    } else if (exists(prefix, "shims") &&
               (exists(prefix, "versions") || exists(prefix, "installs"))) {
        show_manager(s, prefix);
    } else if (is_prefix(prefix) || exists(programs, "go")) {
        show_parts(s, prefix, prefix_parts, COUNT(prefix_parts));
        show_interpreter(s, prefix);
    } else if (!path_inside(programs, s->home) || *path_name(prefix) == '.') {
        show_whole(s, programs);
    }
    free(prefix);
    free(local);
}

/* A virtual environment runs on a Python that lies elsewhere. The project is not trusted, so the
 * folder that it names must really hold one. */
static void show_interpreter(struct search *s, const char *environment)
{
    struct buf settings = {0};
    char *file = path_join(environment, "pyvenv.cfg");
    buf_putc(&settings, '\n');
    file_read_at(AT_FDCWD, file, O_NONBLOCK, 64 * KIB, &settings);
    const char *at = strstr(settings.data, "\nhome = /");
    if (at) {
        at += strlen("\nhome = ");
        char *programs = xmemdup(at, strcspn(at, "\r\n")), *prefix = path_parent(programs);
        if (exists(programs, "python3") && is_prefix(prefix) && !strstr(programs, "/..") &&
            !path_inside(s->home, prefix) && !same(path_name(prefix), ".local"))
            show_parts(s, prefix, prefix_parts, COUNT(prefix_parts));
        free(programs);
        free(prefix);
    }
    free(file);
    buf_release(&settings);
}

static void show_dependencies(struct search *s)
{
    const struct vm_spec *spec = s->spec;
    for (size_t i = 0; i < spec->dependencies.count; i++) {
        const char *name = spec->dependencies.items[i];
        char *folder = path_join(spec->project, name);
        add_layer(s, spec->project, BOX_WORKSPACE, name);
        show_interpreter(s, folder);
        if (!strchr(name, '/') && exists(folder, "pyvenv.cfg"))
            list_take(&s->found->path, xformat(BOX_WORKSPACE "/%s/bin", name));
        free(folder);
    }
}

static void show_path(struct search *s)
{
    struct list entries = {0};
    const char *path = getenv("PATH");
    list_split(&entries, path ? path : "", ':');
    for (size_t i = 0; i < entries.count; i++) {
        char *entry = entries.items[i];
        if (ends_with(entry, "/"))
            entry[strlen(entry) - 1] = '\0';
        if (*entry == '/' && !strstr(entry, "/..") && access(entry, X_OK) == 0)
            show_programs(s, entry);
    }
    for (size_t i = 0; i < entries.count; i++)
        if (*entries.items[i] == '/' && is_mounted(s, entries.items[i]))
            list_add_once(&s->found->path, entries.items[i]);
    list_release(&entries);
}

void toolchains_find(const struct vm_spec *spec, struct toolchains *found)
{
    static const char *const system_path[] = {"/usr/local/sbin", "/usr/local/bin", "/usr/sbin",
                                              "/usr/bin",        "/sbin",          "/bin"};
    const char *home = getenv("HOME");
    struct search s = {found, spec, realpath(home ? home : "/root", NULL)};
    *found = (struct toolchains){0};
    if (!s.home)
        s.home = xstrdup("/nonexistent");
    if (spec->personal) {
        show_dependencies(&s);
        show_path(&s);
    }
    for (size_t i = 0; i < COUNT(system_path); i++)
        list_add_once(&found->path, system_path[i]);
    if (list_has(&spec->dependencies, "node_modules"))
        list_add(&found->path, BOX_WORKSPACE "/node_modules/.bin");
    free(s.home);
}

void toolchains_release(struct toolchains *found)
{
    struct list *lists[] = {&found->mounts, &found->masks, &found->sources,  &found->targets,
                            &found->shown,  &found->path,  &found->variables};
    for (size_t i = 0; i < COUNT(lists); i++)
        list_release(lists[i]);
}

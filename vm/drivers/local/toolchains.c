#include "vm/drivers/local/toolchains.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "vm/box/box_layout.h"
#include "vm/drivers/local/box_secrets.h"
#include "vm/drivers/local/user_paths.h"

struct search {
    struct toolchains *found;
    const struct vm_spec *spec;
    char *home;
    struct list entries; /* the entries of the user's PATH */
};

/* The parts of an installation prefix, such as a conda environment or a Node version, to mount. */
static const char prefix_parts[] = "bin lib lib64 libexec include share pyvenv.cfg";
/* More parts to mount if the prefix contains the marker file of its kind. */
static const struct {
    const char *marker, *parts;
} marked_parts[] = {
    {"conda-meta", "condabin conda-meta etc/profile.d x86_64-conda-linux-gnu ssl/cacert.pem "
                   "ssl/cert.pem ssl/certs ssl/openssl.cnf"},
    {"bin/java", "conf release jmods jre"},
    {"bin/mvn", "conf boot"},
    {"bin/groovy", "conf"},
    {"bin/go", "pkg src VERSION go.env"},
};
/* ~/.local holds much more than programs, so only these parts are mounted. */
static const char local_parts[] = "bin lib share/uv/tools share/pipx/venvs pipx/venvs";
/* A version manager's shims need the installed versions next to them. */
static const char manager_parts[] =
    "bin shims libexec lib plugins versions version installs pyenv.d rbenv.d";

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
    const struct layers *layers = &s->found->layers;
    for (size_t i = 0; i < s->found->mounts.count; i++)
        if (path_inside(path, s->found->mounts.items[i]))
            return true;
    for (size_t i = 0; i < layers->count; i++)
        if (path_inside(path, layers->items[i].source))
            return true;
    return toolchains_in_system(path) || (s->spec->project && path_inside(path, s->spec->project));
}

static void mount_part(struct search *s, const char *folder, const char *part)
{
    char *path = path_join(folder, part), *real = realpath(path, NULL);
    /* A symlink could point to the home folder or to one of its parents. */
    if (real && !is_mounted(s, path) && !path_inside(s->home, real) &&
        !path_inside(path, BOX_WORKSPACE))
        list_add(&s->found->mounts, path);
    free(real);
    free(path);
}

/* If `parts` is NULL, the whole prefix is mounted. */
static void mount_parts(struct search *s, const char *prefix, const char *parts)
{
    struct list names = {0};
    size_t before = s->found->mounts.count;
    box_toolchain_words(&names, parts);
    if (!parts)
        list_add(&names, "");
    for (size_t i = 0; i < names.count; i++)
        mount_part(s, prefix, names.items[i]);
    list_release(&names);
    if (s->found->mounts.count > before)
        list_add_once(&s->found->shown, prefix);
}

static void mount_whole(struct search *s, const char *folder)
{
    mount_parts(s, folder, NULL);
}

static void mount_prefix(struct search *s, const char *prefix)
{
    mount_parts(s, prefix, prefix_parts);
    for (size_t i = 0; i < COUNT(marked_parts); i++)
        if (exists(prefix, marked_parts[i].marker))
            mount_parts(s, prefix, marked_parts[i].parts);
}

static void mount_rust(struct search *s, const char *cargo)
{
    const char *named = getenv("RUSTUP_HOME");
    char *rustup = named ? xstrdup(named) : path_join(s->home, ".rustup");
    mount_parts(s, cargo, "bin");
    mount_whole(s, rustup);
    list_take(&s->found->variables, xformat("RUSTUP_HOME=%s", rustup));
    free(rustup);
}

static void mount_version_manager(struct search *s, const char *root)
{
    mount_parts(s, root, manager_parts);
    if (exists(root, "libexec/pyenv"))
        list_take(&s->found->variables, xformat("PYENV_ROOT=%s", root));
}

/* Returns true if the folder looks like an installation rather than a project. A user's folder of
 * personal scripts does not, and so stays hidden. */
static bool is_prefix(const char *folder)
{
    static const char *const project_markers[] = {
        ".git", ".hg", "Gemfile", "pyproject.toml", "Cargo.toml", "composer.json", "mix.exs"};
    for (size_t i = 0; i < COUNT(project_markers); i++)
        if (exists(folder, project_markers[i]))
            return false;
    return exists(folder, "lib") || exists(folder, "conda-meta");
}

static void mount_interpreter(struct search *s, const char *environment);

/* Mounts whatever a folder on the user's PATH needs, depending on the kind of installation it is
 * in. */
static void mount_programs(struct search *s, const char *programs)
{
    char *prefix = path_parent(programs), *local = path_join(s->home, ".local");
    if (path_inside(s->home, prefix) || is_mounted(s, programs)) {
        /* Either it is mounted already, or it is ~/bin, which holds personal scripts. */
    } else if (streq(prefix, local)) {
        mount_parts(s, local, local_parts);
        list_take(&s->found->variables, xformat("PYTHONUSERBASE=%s", local));
    } else if (exists(programs, "rustup") || streq(path_name(prefix), ".cargo")) {
        mount_rust(s, prefix);
    } else if (exists(prefix, "shims") &&
               (exists(prefix, "versions") || exists(prefix, "installs"))) {
        mount_version_manager(s, prefix);
    } else if (is_prefix(prefix) || exists(programs, "go")) {
        mount_prefix(s, prefix);
        mount_interpreter(s, prefix);
    } else if (!path_inside(programs, s->home) || *path_name(prefix) == '.') {
        mount_whole(s, programs);
    }
    free(prefix);
    free(local);
}

/* Mounts the Python installation that a virtual environment refers to. The project is not trusted,
 * so this checks that the folder really contains one. */
static void mount_interpreter(struct search *s, const char *environment)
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
            !path_inside(s->home, prefix) && !streq(path_name(prefix), ".local"))
            mount_prefix(s, prefix);
        free(programs);
        free(prefix);
    }
    free(file);
    buf_release(&settings);
}

static void pass_variable(struct search *s, const char *name)
{
    char *value = user_variable(name);
    struct list secrets = {0};
    if (value)
        s->spec->list_secrets(&secrets);
    if (value && !box_secrets_match_value(value) &&
        !box_secrets_match_known(&secrets, value, strlen(value)))
        list_take(&s->found->variables, xformat("%s=%s", name, value));
    list_release(&secrets);
    free(value);
}

static void mount_installation(struct search *s, const char *variable)
{
    char *location = xformat("$%s", variable), *home = user_location(location);
    char *programs = home ? path_join(home, "bin") : NULL;
    if (programs && !strstr(programs, "/..") && access(programs, X_OK) == 0) {
        mount_programs(s, programs);
        if (is_mounted(s, programs))
            pass_variable(s, variable);
    }
    free(programs);
    free(home);
    free(location);
}

static void mount_if_on_path(struct search *s, const char *location)
{
    char *folder = user_location(location);
    /* ~/bin holds personal scripts, and is not mounted even if GOPATH is the home. */
    char *parent = folder ? path_parent(folder) : NULL;
    if (folder && list_has(&s->entries, folder) && !path_inside(s->home, parent))
        mount_whole(s, folder);
    free(parent);
    free(folder);
}

static void mount_script(struct search *s, const char *location)
{
    char *script = user_location(location);
    if (script)
        mount_part(s, script, "");
    free(script);
}

static void for_each_word(struct search *s, const char *list,
                          void (*visit)(struct search *, const char *))
{
    struct list words = {0};
    box_toolchain_words(&words, list);
    for (size_t i = 0; i < words.count; i++)
        visit(s, words.items[i]);
    list_release(&words);
}

static void read_path(struct search *s)
{
    struct list entries = {0};
    const char *path = getenv("PATH");
    list_split(&entries, path ? path : "", ':');
    for (size_t i = 0; i < entries.count; i++) {
        char *entry = entries.items[i];
        if (ends_with(entry, "/"))
            entry[strlen(entry) - 1] = '\0';
        if (*entry == '/' && !strstr(entry, "/.."))
            list_add_once(&s->entries, entry);
    }
    list_release(&entries);
}

static void mount_user_tools(struct search *s)
{
    const struct layers *layers = &s->found->layers;
    read_path(s);
    for (size_t i = 0; i < layers->count; i++)
        if (layers->items[i].dependency)
            mount_interpreter(s, layers->items[i].source);
    for (size_t i = 0; i < s->entries.count; i++)
        if (access(s->entries.items[i], X_OK) == 0)
            mount_programs(s, s->entries.items[i]);
    for (const struct toolchain *row = box_toolchains; row->name; row++) {
        for_each_word(s, row->homes, mount_installation);
        for_each_word(s, row->programs, mount_if_on_path);
        for_each_word(s, row->scripts, mount_script);
        for_each_word(s, row->passed_variables, pass_variable);
    }
    list_extend(&s->found->shown, &layers->caches);
    list_extend(&s->found->variables, &layers->variables);
}

static bool is_environment(const struct layer *layer)
{
    return layer->dependency &&
           (exists(layer->source, "pyvenv.cfg") || exists(layer->source, "conda-meta"));
}

static void add_to_path(struct search *s, const char *folder, const char *programs)
{
    char *entry = path_join(folder, programs);
    list_add_once(&s->found->path, entry);
    free(entry);
}

/* Of several environments in the project, the one that the user has activated comes first. */
static void add_activated(struct search *s)
{
    const struct layers *layers = &s->found->layers;
    for (size_t i = 0; i < layers->count; i++) {
        char *programs = path_join(layers->items[i].source, "bin");
        if (is_environment(&layers->items[i]) && list_has(&s->entries, programs))
            add_to_path(s, layers->items[i].target, "bin");
        free(programs);
    }
}

/* Adds the programs of the dependencies in `folder` to the PATH. `folder` is relative to the
 * project, or NULL for the hoisted ones. `environments` selects Python environments instead of
 * node_modules. */
static void add_dependencies_in(struct search *s, const char *folder, bool environments)
{
    const struct layers *layers = &s->found->layers;
    for (size_t i = 0; i < layers->count; i++) {
        const struct layer *layer = &layers->items[i];
        char *parent = layer->dependency ? path_parent(layer->dependency) : NULL;
        bool is_here = parent && (folder ? streq(parent, folder) : layer->is_hoisted);
        if (is_here && environments && is_environment(layer))
            add_to_path(s, layer->target, "bin");
        if (is_here && !environments && layer_is_node_modules(layer))
            add_to_path(s, layer->target, ".bin");
        free(parent);
    }
}

/* Goes from the folder where commands start up to the project's root, and then to the hoisted
 * dependencies. */
static void add_dependencies(struct search *s, bool environments)
{
    char *folder = xstrdup(s->spec->start ? s->spec->start : "");
    while (folder) {
        char *parent = *folder && !streq(folder, "/") ? path_parent(folder) : NULL;
        add_dependencies_in(s, folder, environments);
        free(folder);
        folder = parent;
    }
    add_dependencies_in(s, NULL, environments);
}

static void make_path(struct search *s)
{
    static const char *const system_path[] = {"/usr/local/sbin", "/usr/local/bin", "/usr/sbin",
                                              "/usr/bin",        "/sbin",          "/bin"};
    add_activated(s);
    add_dependencies(s, true);
    for (size_t i = 0; i < s->entries.count; i++)
        if (is_mounted(s, s->entries.items[i]))
            list_add_once(&s->found->path, s->entries.items[i]);
    for (size_t i = 0; i < COUNT(system_path); i++)
        list_add_once(&s->found->path, system_path[i]);
    add_dependencies(s, false);
    /* A server does not mount node_modules, but `setup` may install it. */
    if (list_has(&s->spec->dependencies, "node_modules"))
        add_to_path(s, BOX_WORKSPACE, "node_modules/.bin");
}

void toolchains_find(const struct vm_spec *spec, struct toolchains *found)
{
    struct search s = {.found = found, .spec = spec, .home = user_home()};
    *found = (struct toolchains){0};
    layers_find(spec, &found->layers);
    if (spec->personal)
        mount_user_tools(&s);
    make_path(&s);
    free(s.home);
    list_release(&s.entries);
}

static bool is_visible(const struct toolchains *found, const char *path)
{
    struct vm_spec no_project = {0};
    struct search s = {.found = (struct toolchains *)found, .spec = &no_project};
    return is_mounted(&s, path);
}

/* Returns the host path of a PATH entry of the sandbox. */
static char *source_of(const struct layers *layers, const char *entry)
{
    for (size_t i = 0; i < layers->count; i++)
        if (path_inside(entry, layers->items[i].target))
            return path_join(layers->items[i].source, path_inside(entry, layers->items[i].target));
    return xstrdup(entry);
}

bool toolchains_have_program(const struct toolchains *found, const char *name)
{
    bool has = false;
    for (size_t i = 0; !has && i < found->path.count; i++) {
        char *folder = source_of(&found->layers, found->path.items[i]);
        char *path = path_join(folder, name);
        char *real = access(path, X_OK) == 0 ? realpath(path, NULL) : NULL;
        struct stat status;
        bool is_layer = !streq(folder, found->path.items[i]);
        has = real && (is_layer || (stat(real, &status) == 0 && (status.st_mode & S_IROTH))) &&
              is_visible(found, path) && is_visible(found, real);
        free(folder);
        free(path);
        free(real);
    }
    return has;
}

void toolchains_release(struct toolchains *found)
{
    struct list *lists[] = {&found->mounts, &found->shown, &found->path, &found->variables};
    for (size_t i = 0; i < COUNT(lists); i++)
        list_release(lists[i]);
    layers_release(&found->layers);
}

#include "vm/drivers/local/withheld.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "base/spawner.h"
#include "base/text.h"
#include "vm/box/box_layout.h"
#include "vm/box/box_system.h"
#include "vm/drivers/local/box_scan.h"
#include "vm/drivers/local/box_secrets.h"

#define SCAN_TIMEOUT_S 1800
#define MAX_PATHS_IN_WARNING 20

struct exposed {
    enum exposed_kind kind;
    char *source; /* with symlinks resolved */
    char *target;
    bool is_layer;
};

struct search {
    const struct vm_spec *spec;
    struct exposed *exposed;
    size_t count;
    struct withheld *withheld;
    struct list secret, private; /* paths to name in the warnings */
};

static void add_exposed(struct search *s, enum exposed_kind kind, const char *source,
                        const char *target, bool is_layer)
{
    char *real = realpath(source, NULL);
    if (real)
        *PUSH(s->exposed, s->count) = (struct exposed){kind, real, xstrdup(target), is_layer};
}

/* Adds the system paths that may hold local config. The rest of /usr belongs to the
 * distribution. */
static void add_system_paths(struct search *s, const struct toolchains *tools)
{
    struct list paths = {0}, names = {0};
    int local = open("/usr/local", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    folder_list(local, &names);
    for (size_t i = 0; i < names.count; i++)
        list_take(&paths, path_join("/usr/local", names.items[i]));
    list_add_all(&paths, "/usr/etc", "/usr/local/lib/node_modules/npm/npmrc", NULL);
    box_system_list_settings(&paths);
    for (size_t i = 0; i < tools->path.count; i++) {
        const char *entry = tools->path.items[i];
        if (path_inside(entry, "/usr") && !streq(entry, "/usr/bin") && !streq(entry, "/usr/sbin"))
            list_add_once(&paths, entry);
    }
    for (size_t i = 0; i < paths.count; i++)
        add_exposed(s, EXPOSED_SYSTEM, paths.items[i], paths.items[i], false);
    close_fd(&local);
    list_release(&names);
    list_release(&paths);
}

static void list_exposed(struct search *s, const struct toolchains *tools)
{
    const struct layers *layers = &tools->layers;
    for (size_t i = 0; i < tools->mounts.count; i++) {
        const char *path = tools->mounts.items[i];
        add_exposed(s, list_has(&tools->path, path) ? EXPOSED_PROGRAMS : EXPOSED_TOOLCHAIN, path,
                    path, false);
    }
    for (size_t i = 0; i < layers->mounts.count; i++)
        add_exposed(s, EXPOSED_MOUNT, layers->mounts.items[i], layers->mounts.items[i], false);
    for (const struct layer *layer = layers->items; layer < layers->items + layers->count;
         layer++) {
        enum exposed_kind kind = layer->dependency ? EXPOSED_DEPENDENCY : EXPOSED_CACHE;
        add_exposed(s, streq(layer->kind, BOX_LAYER_MOUNT) ? EXPOSED_MOUNT : kind, layer->source,
                    layer->target, true);
    }
}

/* A system folder often has a link beside it, such as /usr/local/cuda. One scan serves both. */
static bool is_repeated(const struct search *s, const struct exposed *exposed)
{
    for (const struct exposed *other = s->exposed; other < exposed; other++)
        if (exposed->kind == EXPOSED_SYSTEM && other->kind == EXPOSED_SYSTEM &&
            streq(other->source, exposed->source))
            return true;
    return false;
}

static cJSON *make_request(const struct search *s)
{
    struct list secrets = {0};
    cJSON *request = cJSON_CreateObject();
    cJSON *folders = json_set(request, "folders", cJSON_CreateArray());
    s->spec->list_secrets(&secrets);
    json_set_strings(request, "secrets", &secrets);
    json_set_string(request, "state", s->spec->state);
    json_set_string(request, "project", s->spec->project);
    json_set_string(request, "hide", s->spec->hide);
    for (const struct exposed *exposed = s->exposed; exposed < s->exposed + s->count; exposed++) {
        if (is_repeated(s, exposed))
            continue;
        const char *in_workspace = path_inside(exposed->target, BOX_WORKSPACE);
        cJSON *folder = cJSON_CreateObject();
        json_set_string(folder, "path", exposed->source);
        json_set_string(folder, "name", in_workspace ? in_workspace : path_name(exposed->target));
        json_set_number(folder, "kind", exposed->kind);
        cJSON_AddItemToArray(folders, folder);
    }
    list_release(&secrets);
    return request;
}

/* JSON would corrupt a path that is not UTF-8, and its folder would then not be scanned. */
static int check_paths(const struct search *s, struct error *err)
{
    for (const struct exposed *exposed = s->exposed; exposed < s->exposed + s->count; exposed++)
        if (exposed->kind != EXPOSED_SYSTEM &&
            !utf8_valid(exposed->source, strlen(exposed->source)))
            return error_set(err, ERR_FAILED, "Rename it.", "the path %s is not UTF-8",
                             exposed->source);
    return 0;
}

static int scan_in_child(const struct search *s, const cJSON *request, struct list *found,
                         struct error *err)
{
    struct list argv = {0}, env = {0};
    char *text = json_text(request);
    struct spawn_io io = {
        .input = text, .timeout_s = SCAN_TIMEOUT_S, .cancelled = s->spec->cancelled};
    list_add_all(&argv, "/proc/self/exe", BOX_SCAN_CHILD_WORD, NULL);
    int result = check_paths(s, err);
    if (result == 0)
        result = spawn_and_wait(&(struct spawn){.argv = &argv, .env = &env, .inherit_env = true},
                                &io, err);
    if (result < 0)
        error_context(err, "cannot search the box's folders for credentials");
    for (size_t at = 0; result == 0 && at < io.output.size; at += strlen(io.output.data + at) + 1)
        list_add(found, io.output.data + at);
    spawn_io_release(&io);
    list_release(&argv);
    free(text);
    return result;
}

static bool is_project_credential(const struct search *s, const struct exposed *exposed)
{
    const cJSON *path;
    cJSON_ArrayForEach(path, s->spec->withheld)
        if (streq(path->valuestring, path_inside(exposed->target, BOX_WORKSPACE)))
            return true;
    return false;
}

/* Returns true if the user's explicit mount overrides a finding. A mount need not be a program or
 * readable by others, and a file that is mounted by itself may be a secret. */
static bool is_explicitly_mounted(const struct search *s, char reason, const char *path,
                                  bool is_folder)
{
    for (const struct exposed *exposed = s->exposed; exposed < s->exposed + s->count; exposed++) {
        if (exposed->kind != EXPOSED_MOUNT || !path_inside(path, exposed->source))
            continue;
        bool is_named = !is_folder && streq(path, exposed->source);
        if (reason == FINDING_PRIVATE || reason == FINDING_NOT_PROGRAM)
            return true;
        if (is_named && (reason == FINDING_SECRET || is_project_credential(s, exposed)))
            return true;
    }
    return false;
}

static void add_entry(struct buf *entries, char action, const char *path)
{
    buf_putc(entries, action);
    buf_add(entries, path, strlen(path) + 1);
}

static void withhold_at(struct search *s, const struct exposed *exposed, char reason,
                        const char *rest)
{
    struct withheld *w = s->withheld;
    char *path = *rest ? path_join(exposed->target, rest) : xstrdup(exposed->target);
    const char *in_workspace = path_inside(path, BOX_WORKSPACE);
    /* In a mount the file is removed, because an empty one could be mistaken for the job's work. */
    bool is_removed = reason == FINDING_HIDDEN || exposed->kind == EXPOSED_MOUNT;
    if (!exposed->is_layer)
        add_entry(&w->covers, BOX_WITHHOLD_COVER, path);
    else if (!*rest)
        list_add(&w->layers, path);
    else
        add_entry(&w->removals, is_removed ? BOX_WITHHOLD_REMOVE : BOX_WITHHOLD_EMPTY, path);
    if (reason == FINDING_PRIVATE)
        list_add(&s->private, path);
    if (reason == FINDING_SECRET &&
        (exposed->kind == EXPOSED_MOUNT || exposed->kind == EXPOSED_DEPENDENCY))
        list_add(&s->secret, in_workspace ? in_workspace : path);
    free(path);
}

/* Withholds the path in every exposed folder that contains it. */
static void withhold(struct search *s, char reason, const char *path)
{
    struct stat status;
    if (is_explicitly_mounted(s, reason, path, stat(path, &status) == 0 && S_ISDIR(status.st_mode)))
        return;
    for (const struct exposed *exposed = s->exposed; exposed < s->exposed + s->count; exposed++) {
        const char *rest = path_inside(path, exposed->source);
        bool is_about_programs = reason == FINDING_PRIVATE || reason == FINDING_NOT_PROGRAM;
        if (rest && !(is_about_programs && exposed->is_layer))
            withhold_at(s, exposed, reason, rest);
    }
}

static void warn(struct search *s, struct list *paths, const char *what, const char *remedy)
{
    struct buf names = {0}, text = {0};
    if (!paths->count)
        return;
    list_join(&names, paths, MAX_PATHS_IN_WARNING);
    buf_printf(&text, "withheld from the sandbox as %s: ", what);
    text_escape(&text, names.data, names.size);
    buf_printf(&text, "; %s", remedy);
    list_take(&s->withheld->warnings, buf_detach(&text));
    buf_release(&names);
    list_release(paths);
}

int withheld_find(const struct vm_spec *spec, const struct toolchains *tools,
                  struct withheld *withheld, struct error *err)
{
    struct search s = {.spec = spec, .withheld = withheld};
    struct list found = {0};
    list_exposed(&s, tools);
    bool needs_child = s.count;
    add_system_paths(&s, tools);
    cJSON *request = make_request(&s);
    int result = needs_child ? scan_in_child(&s, request, &found, err) : 0;
    if (!needs_child)
        box_scan(request, &found);
    list_sort(&found);
    for (size_t i = 0; i < found.count; i++)
        if (!i || !streq(found.items[i], found.items[i - 1]))
            withhold(&s, *found.items[i], found.items[i] + 1);
    warn(&s, &s.secret, "credentials", "to hand over a file, name it with --mount");
    warn(&s, &s.private, "closed to other users",
         "to use such a toolchain there, open it with `chmod -R o+rX`");
    while (s.count--) {
        free(s.exposed[s.count].source);
        free(s.exposed[s.count].target);
    }
    free(s.exposed);
    cJSON_Delete(request);
    list_release(&found);
    return result;
}

void withheld_release(struct withheld *withheld)
{
    buf_release(&withheld->covers);
    buf_release(&withheld->removals);
    list_release(&withheld->layers);
    list_release(&withheld->warnings);
}

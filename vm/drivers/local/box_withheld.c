#include "vm/drivers/local/box_withheld.h"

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
#define MAX_NAMED 20

struct shown {
    enum shown_kind kind;
    char *source; /* without links */
    char *target;
    bool is_layer;
};

struct search {
    const struct vm_spec *spec;
    struct shown *shown;
    size_t count;
    struct withheld *withheld;
    struct list secret, closed; /* for the warnings */
};

static void show(struct search *s, enum shown_kind kind, const char *source, const char *target,
                 bool is_layer)
{
    char *real = realpath(source, NULL);
    if (real)
        *PUSH(s->shown, s->count) = (struct shown){kind, real, xstrdup(target), is_layer};
}

/* The rest of /usr belongs to the distribution. */
static void show_system(struct search *s, const struct toolchains *tools)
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
        show(s, SHOWN_SYSTEM, paths.items[i], paths.items[i], false);
    close_fd(&local);
    list_release(&names);
    list_release(&paths);
}

static void list_shown(struct search *s, const struct toolchains *tools)
{
    const struct layers *layers = &tools->layers;
    for (size_t i = 0; i < tools->mounts.count; i++) {
        const char *path = tools->mounts.items[i];
        show(s, list_has(&tools->path, path) ? SHOWN_PROGRAMS : SHOWN_TOOLCHAIN, path, path, false);
    }
    for (size_t i = 0; i < layers->mounts.count; i++)
        show(s, SHOWN_MOUNT, layers->mounts.items[i], layers->mounts.items[i], false);
    for (const struct layer *layer = layers->items; layer < layers->items + layers->count;
         layer++) {
        enum shown_kind kind = layer->dependency ? SHOWN_DEPENDENCY : SHOWN_CACHE;
        show(s, streq(layer->kind, BOX_LAYER_MOUNT) ? SHOWN_MOUNT : kind, layer->source,
             layer->target, true);
    }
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
    for (const struct shown *shown = s->shown; shown < s->shown + s->count; shown++) {
        const char *in_workspace = path_inside(shown->target, BOX_WORKSPACE);
        cJSON *folder = cJSON_CreateObject();
        json_set_string(folder, "path", shown->source);
        json_set_string(folder, "name", in_workspace ? in_workspace : path_name(shown->target));
        json_set_number(folder, "kind", shown->kind);
        cJSON_AddItemToArray(folders, folder);
    }
    list_release(&secrets);
    return request;
}

/* JSON would change such a path, and its folder would go unsearched. */
static int check_paths(const struct search *s, struct error *err)
{
    for (const struct shown *shown = s->shown; shown < s->shown + s->count; shown++)
        if (shown->kind != SHOWN_SYSTEM && !utf8_valid(shown->source, strlen(shown->source)))
            return error_set(err, ERR_FAILED, "Rename it.", "the path %s is not UTF-8",
                             shown->source);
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

static bool is_project_credential(const struct search *s, const struct shown *shown)
{
    const cJSON *path;
    cJSON_ArrayForEach(path, s->spec->withheld)
        if (streq(path->valuestring, path_inside(shown->target, BOX_WORKSPACE)))
            return true;
    return false;
}

/* What the user mounts need not be a program or open to others. A single file may be a secret. */
static bool is_handed_over(const struct search *s, char reason, const char *path, bool is_folder)
{
    for (const struct shown *shown = s->shown; shown < s->shown + s->count; shown++) {
        if (shown->kind != SHOWN_MOUNT || !path_inside(path, shown->source))
            continue;
        bool is_named = !is_folder && streq(path, shown->source);
        if (reason == FOUND_CLOSED || reason == FOUND_NOT_PROGRAM)
            return true;
        if (is_named && (reason == FOUND_SECRET || is_project_credential(s, shown)))
            return true;
    }
    return false;
}

static void add_order(struct buf *orders, char verb, const char *path)
{
    buf_putc(orders, verb);
    buf_add(orders, path, strlen(path) + 1);
}

static void withhold_at(struct search *s, const struct shown *shown, char reason, const char *rest)
{
    struct withheld *w = s->withheld;
    char *path = *rest ? path_join(shown->target, rest) : xstrdup(shown->target);
    const char *in_workspace = path_inside(path, BOX_WORKSPACE);
    /* In a mount, an empty file could pass for the job's work. */
    bool is_removed = reason == FOUND_HIDDEN || shown->kind == SHOWN_MOUNT;
    if (!shown->is_layer)
        add_order(&w->covers, BOX_WITHHOLD_COVER, path);
    else if (!*rest)
        list_add(&w->layers, path);
    else
        add_order(&w->removals, is_removed ? BOX_WITHHOLD_REMOVE : BOX_WITHHOLD_EMPTY, path);
    if (reason == FOUND_CLOSED)
        list_add(&s->closed, path);
    if (reason == FOUND_SECRET && (shown->kind == SHOWN_MOUNT || shown->kind == SHOWN_DEPENDENCY))
        list_add(&s->secret, in_workspace ? in_workspace : path);
    free(path);
}

/* A file may be in several of the shown folders. */
static void withhold(struct search *s, char reason, const char *path)
{
    struct stat status;
    if (is_handed_over(s, reason, path, stat(path, &status) == 0 && S_ISDIR(status.st_mode)))
        return;
    for (const struct shown *shown = s->shown; shown < s->shown + s->count; shown++) {
        const char *rest = path_inside(path, shown->source);
        bool is_about_path = reason == FOUND_CLOSED || reason == FOUND_NOT_PROGRAM;
        if (rest && !(is_about_path && shown->is_layer))
            withhold_at(s, shown, reason, rest);
    }
}

static void warn(struct search *s, struct list *paths, const char *what, const char *remedy)
{
    struct buf names = {0}, text = {0};
    if (!paths->count)
        return;
    list_join(&names, paths, MAX_NAMED);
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
    list_shown(&s, tools);
    bool needs_child = s.count;
    show_system(&s, tools);
    cJSON *request = make_request(&s);
    int result = needs_child ? scan_in_child(&s, request, &found, err) : 0;
    if (!needs_child)
        box_scan(request, &found);
    list_sort(&found);
    for (size_t i = 0; i < found.count; i++)
        if (!i || !streq(found.items[i], found.items[i - 1]))
            withhold(&s, *found.items[i], found.items[i] + 1);
    warn(&s, &s.secret, "credentials", "to hand over a file, name it with --mount");
    warn(&s, &s.closed, "closed to other users",
         "to use such a toolchain there, open it with `chmod -R o+rX`");
    while (s.count--) {
        free(s.shown[s.count].source);
        free(s.shown[s.count].target);
    }
    free(s.shown);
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

#include "actors/job/instructions.h"

#include <fcntl.h>
#include <unistd.h>

#include "actors/memory/briefing.h"
#include "actors/memory/skills.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "overlay/checkout.h"

#define MAX_INSTRUCTIONS (64 * KIB)

static const char *const file_names[] = {"AGENTS.md", "CLAUDE.md"};

struct reader {
    struct base_work *work;
    const char *project; /* NULL: the files come from the base */
    const char *top;     /* where the paths start */
    struct ignore hide;
    struct buf text;
};

static bool is_hidden(const struct reader *r, const char *path)
{
    const char *inside = path_inside(path, r->project);
    return ignore_covers(&r->hide, inside ? inside : path_name(path));
}

/* The project is not trusted: a link must not bring in a hidden file, or one from outside. Only a
 * file above the project may lead to another one there. */
static bool read_from_folder(const struct reader *r, const char *name, struct buf *text)
{
    char *path = path_join(r->top, name), *real = realpath(path, NULL);
    const char *limit = path_inside(path, r->project) ? r->project : r->top;
    const char *inside = real ? path_inside(real, limit) : NULL;
    bool found = inside && !path_problem(inside) && !is_hidden(r, path) && !is_hidden(r, real) &&
                 file_read_at(AT_FDCWD, real, O_NONBLOCK | O_NOFOLLOW, 16 * MIB, text) == 0;
    free(path);
    free(real);
    return found;
}

static bool read_from_view(struct base_work *work, const char *name, struct buf *text)
{
    struct error ignored;
    struct blobs *blobs = &work->store->blobs;
    char *path = view_resolve(&work->view, blobs, &(struct list){0}, name, &ignored);
    const struct entry *entry = path ? view_find(&work->view, path) : NULL;
    free(path);
    return entry && blobs->get(blobs, &entry->hash, text, &ignored) == 0;
}

static void read_folder(struct reader *r, const char *folder)
{
    struct buf text = {0};
    bool found = false;
    for (size_t i = 0; !found && i < COUNT(file_names); i++) {
        char *name = path_join(folder, file_names[i]);
        buf_resize(&text, 0);
        found =
            r->project ? read_from_folder(r, name, &text) : read_from_view(r->work, name, &text);
        free(name);
    }
    text_from_saved(&text);
    if (found && r->text.size) {
        buf_end_line(&r->text);
        buf_putc(&r->text, '\n');
    }
    text_fold(&r->text, buf_text(&text), found ? text.size : 0);
    buf_release(&text);
}

/* From the repository's top down to the folder in which the job starts. */
static void read_all(struct reader *r, const char *start)
{
    struct list names = {0};
    struct buf folder = {0};
    list_split(&names, r->project ? path_inside(r->project, r->top) : "", '/');
    list_split(&names, start, '/');
    read_folder(r, "");
    for (size_t i = 0; i < names.count; i++) {
        buf_printf(&folder, "%s%s", i ? "/" : "", names.items[i]);
        read_folder(r, folder.data);
    }
    list_release(&names);
    buf_release(&folder);
}

static bool has_skills(const char *project)
{
    bool found = false;
    for (const char *const *folder = project_skill_folders; *folder; folder++) {
        char *path = path_join(project, *folder);
        found |= access(path, F_OK) == 0;
        free(path);
    }
    return found;
}

/* Skills are read from the base, and the prompt says what of a repository the sandbox lacks. */
int instructions_read(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct base_work *work = body;
    const char *project = json_string(work->spec, "project", NULL);
    char *top = project ? checkout_find_top(project) : NULL;
    struct reader r = {.work = work, .project = project, .top = top ? top : project};
    struct buf capped = {0};
    work->needs_base = project && !work->has_base && (top || has_skills(project));
    ignore_add(&r.hide, "", work->hide);
    if (!work->needs_base)
        read_all(&r, json_string(work->spec, "start", ""));
    text_cap(&capped, buf_text(&r.text), r.text.size, MAX_INSTRUCTIONS);
    work->instructions = buf_detach(&capped);
    buf_release(&r.text);
    ignore_release(&r.hide);
    free(top);
    return work->needs_base ? 0 : briefing_write(&work->briefing, work->pass, err);
}

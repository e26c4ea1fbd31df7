#include "actors/job/base.h"

#include <fcntl.h>
#include <unistd.h>

#include "actors/job/base_commit.h"
#include "actors/job/spec.h"
#include "actors/memory/briefing.h"
#include "actors/memory/skills.h"
#include "actors/store/sweep.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#define INSTRUCTIONS_MOST (64 * KIB)

static const char *const instruction_files[] = {"AGENTS.md", "CLAUDE.md"};

char *base_rules(const cJSON *preset, const char *key)
{
    struct buf rules = {0};
    const cJSON *pattern;
    cJSON_ArrayForEach(pattern, json_get(preset, key))
        buf_printf(&rules, "%s\n", pattern->valuestring + starts_with(pattern->valuestring, "./"));
    return buf_detach(&rules);
}

static int take_found(struct base_work *work, const struct ignore *hide, struct error *err)
{
    const struct tree *found = work->view.base;
    struct tree_builder shown = {0};
    for (size_t i = 0; i < tree_count(found); i++)
        if (!ignore_covers(hide, found->entries[i].path))
            tree_add(&shown, found->entries[i].path, &found->entries[i]);
    work->snapshot.tree = tree_build(&shown);
    return tree_save(work->snapshot.tree, &work->store->blobs, &work->snapshot.hash, err);
}

static int take_uploaded(struct base_work *work, const struct ignore *hide, struct error *err)
{
    struct hash hash = {0};
    hash_parse(json_string(work->spec, "tree", NULL), &hash);
    work->snapshot.commit = xstrdup(json_string(work->spec, "commit", NULL));
    return tree_load(&work->store->blobs, &hash, &work->view.base, err) < 0
               ? -1
               : take_found(work, hide, err);
}

static char *likeness_of(const struct base_work *work)
{
    cJSON *all = cJSON_CreateObject();
    json_set_string(all, "project", json_string(work->spec, "project", NULL));
    json_set_string(all, "hide", work->hide);
    json_set_strings(all, "skip", &work->skip);
    char *text = json_text(all);
    cJSON_Delete(all);
    return text;
}

int base_take(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct base_work *work = body;
    struct ignore hide = {0};
    char *memos = store_scans_folder(work->store, err);
    if (!memos)
        return -1;
    ignore_add(&hide, "", work->hide);
    list_add(&work->skip, work->store->folder);
    char *likeness = likeness_of(work);
    struct snapshot_request request = {.likeness = likeness,
                                       .folder = json_string(work->spec, "project", NULL),
                                       .hide = &hide,
                                       .skip = &work->skip,
                                       .blobs = &work->store->blobs,
                                       .memo_folder = memos,
                                       .cancelled = cancelled};
    int result = work->workdir || !spec_has_project(work->spec) ? take_found(work, &hide, err)
                 : json_get(work->spec, "tree")                 ? take_uploaded(work, &hide, err)
                 : request.folder ? snapshot_folder(&request, &work->snapshot, err)
                                  : base_take_commit(work, &request, err);
    ignore_release(&hide);
    free(likeness);
    free(memos);
    return result;
}

/* The project is not trusted: a link must not bring in a file from outside it, or a hidden one. */
static bool read_from_folder(const char *project, const char *name, const struct ignore *hide,
                             struct buf *text)
{
    char *path = path_join(project, name), *real = realpath(path, NULL);
    const char *inside = real ? path_inside(real, project) : NULL;
    bool found = inside && !path_problem(inside) && !ignore_covers(hide, name) &&
                 !ignore_covers(hide, inside) &&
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

int base_read_instructions(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct base_work *work = body;
    const char *project = json_string(work->spec, "project", NULL);
    if ((work->needs_base = project && !work->has_base && has_skills(project)))
        return 0;
    struct ignore hide = {0};
    struct buf text = {0}, clean = {0}, capped = {0};
    bool found = false;
    ignore_add(&hide, "", work->hide);
    for (size_t i = 0; !found && i < COUNT(instruction_files); i++) {
        buf_resize(&text, 0);
        found = project ? read_from_folder(project, instruction_files[i], &hide, &text)
                        : read_from_view(work, instruction_files[i], &text);
    }
    text_from_saved(&text);
    text_fold(&clean, buf_text(&text), found ? text.size : 0);
    text_cap(&capped, buf_text(&clean), clean.size, INSTRUCTIONS_MOST);
    work->instructions = buf_detach(&capped);
    buf_release(&text);
    buf_release(&clean);
    ignore_release(&hide);
    return briefing_write(&work->briefing, work->pass, err);
}

void base_work_release(void *body)
{
    struct base_work *work = body;
    cJSON_Delete(work->spec);
    free(work->hide);
    free(work->workdir);
    free(work->instructions);
    memory_pass_free(work->pass);
    buf_release(&work->briefing);
    cJSON_Delete(work->vm_facts);
    list_release(&work->skip);
    list_release(&work->shown);
    view_release(&work->view);
    snapshot_release(&work->snapshot);
}

cJSON *base_event(const struct base_work *work)
{
    const struct snapshot *snapshot = &work->snapshot;
    const char *project = json_string(work->spec, "project", NULL);
    char *repository = xstrdup(
        project ? project
                : json_string(cJSON_GetArrayItem(snapshot->repositories, 0), "source", NULL));
    cJSON *event = cJSON_CreateObject();
    json_set_string(event, "tree", hash_hex(&snapshot->hash).text);
    json_set_number(event, "files", (double)tree_count(snapshot->tree));
    json_set_string(event, "commit", snapshot->commit);
    /* The history of a repository above the project holds files that are not the job's to see. */
    json_set_string(event, "repository", snapshot->is_top ? repository : NULL);
    json_set_string(event, "prefix", snapshot->prefix);
    json_set(event, "repositories", cJSON_Duplicate(snapshot->repositories, true));
    json_set_string(event, "hide", work->hide);
    if (work->workdir)
        json_set_string(event, "workdir", work->workdir);
    json_set_strings(event, "dependencies", &snapshot->dependencies);
    json_set_strings(event, "warnings", &snapshot->warnings);
    free(repository);
    return event;
}

cJSON *base_vm_facts(const cJSON *spec, const cJSON *base, const cJSON *preset, const char *entry)
{
    static const char *const from_base[] = {"commit", "repository", "hide", "dependencies", "tree"};
    cJSON *facts = cJSON_CreateObject();
    json_set_string(facts, "entry", entry);
    json_set(facts, "settings", cJSON_Duplicate(json_get(json_get(preset, "vms"), entry), true));
    json_set_string(facts, "project", json_string(spec, "project", NULL));
    json_set_bool(facts, "personal", json_bool(spec, "personal", false));
    json_set_string(facts, "owner", json_string(spec, "owner", NULL));
    for (size_t i = 0; i < COUNT(from_base); i++)
        json_set(facts, from_base[i], cJSON_Duplicate(json_get(base, from_base[i]), true));
    if (!base) {
        char *hide = base_rules(preset, "hide");
        json_set_string(facts, "hide", hide);
        free(hide);
    }
    return facts;
}

#include "store/job/saved_work.h"

#include "base/text.h"
#include "overlay/patch.h"

#define FILE_NAME "saved-%zu.patch"

static const struct {
    const char *name;
    const char *before, *after; /* the warning around "what"; NULL for none */
    bool is_work;               /* a job whose overlay is empty fails if it has such an item */
} kinds[SAVED_KINDS] = {
    [SAVED_GIT_WORK] = {"work", "the overlay lacks the work in ", "", true},
    [SAVED_IGNORED] = {"ignored", NULL, NULL, false},
    [SAVED_UNDONE] = {"undone",
                      "the job ended on an older commit than it began on, so the overlay undoes "
                      "your own work in ",
                      "", false},
    [SAVED_STORED_FORM] = {"stored_form", "the job checked out another version of ",
                           ", which the sandbox has only as git stores it, so that change was "
                           "taken out; check it out yourself",
                           true},
    [SAVED_CUT_OFF] = {"cut_off", "a command was still writing ",
                       " at the end, so the overlay has no change to it", true},
    [SAVED_NEW_FILES] = {"new_files", "a command was still writing ",
                         " at the end, so the overlay lacks it", false},
    [SAVED_CONFLICT] = {"conflict", "the job's earlier changes to ",
                        " conflicted with the folder's, and were taken out", true},
    /* The model may rightly find that the push has left it nothing to do. */
    [SAVED_OVERTAKEN] = {"overtaken", "the job's earlier changes to ",
                         " conflicted with a push to its branch, and were taken out", false},
    [SAVED_UNKNOWN] = {"unknown", NULL, NULL, true},
};

enum saved_kind saved_kind_parse(const char *name)
{
    enum saved_kind kind = 0;
    while (kind < SAVED_KINDS && !streq(kinds[kind].name, name))
        kind++;
    return kind;
}

cJSON *saved_event_new(const char *source)
{
    cJSON *event = cJSON_CreateObject();
    json_set_string(event, "source", source);
    json_set(event, "items", cJSON_CreateArray());
    return event;
}

void saved_event_add(cJSON *event, enum saved_kind kind, const char *what,
                     const struct entry *patch)
{
    struct buf line = {0};
    cJSON *item = json_push(json_get(event, "items"));
    text_one_line(&line, what, 500);
    json_set_string(item, "kind", kinds[kind].name);
    json_set_string(item, "what", buf_text(&line));
    if (entry_exists(patch)) {
        json_set_string(item, "blob", hash_hex(&patch->hash).text);
        json_set_number(item, "size", patch->size);
    }
    buf_release(&line);
}

int saved_event_add_overlay(cJSON *event, enum saved_kind kind, const struct overlay *overlay,
                            struct blobs *blobs, struct error *err)
{
    struct buf names = {0};
    struct list paths = {0};
    struct entry patch;
    if (!overlay->after)
        return 0;
    int result = patch_store(overlay, blobs, &patch, err);
    for (size_t i = 0; i < overlay->after->count; i++)
        list_add(&paths, tree_at(overlay->after, i)->path);
    list_join(&names, &paths, 10);
    saved_event_add(event, kind, names.data, &patch);
    list_release(&paths);
    buf_release(&names);
    return result;
}

static void release_item(struct saved_item *item)
{
    free(item->source);
    free(item->what);
}

void saved_work_fold(struct saved_work *work, const cJSON *event)
{
    const char *source = json_string(event, "source", NULL);
    const cJSON *data;
    size_t kept = 0;
    for (size_t i = 0; i < work->count; i++) {
        if (source && streq(work->items[i].source, source) && !work->items[i].is_from_earlier_round)
            release_item(&work->items[i]);
        else
            work->items[kept++] = work->items[i];
    }
    work->count = kept;
    cJSON_ArrayForEach(data, json_get(event, "items")) {
        struct saved_item item = {.kind = saved_kind_parse(json_string(data, "kind", "")),
                                  .patch.size = (uint32_t)json_count(data, "size", 0)};
        if (item.kind == SAVED_KINDS)
            continue;
        item.source = xstrdup(source);
        item.what = xstrdup(json_string(data, "what", ""));
        if (hash_parse(json_string(data, "blob", NULL), &item.patch.hash))
            item.patch.mode = MODE_FILE;
        *PUSH(work->items, work->count) = item;
    }
}

cJSON *saved_work_for_parent(const struct saved_work *work)
{
    cJSON *event = saved_event_new(NULL);
    for (size_t i = 0; i < work->count; i++)
        if (!work->items[i].is_from_earlier_round)
            saved_event_add(event, work->items[i].kind, work->items[i].what, &work->items[i].patch);
    if (json_get(event, "items")->child)
        return event;
    cJSON_Delete(event);
    return NULL;
}

void saved_work_begin_round(struct saved_work *work)
{
    for (size_t i = 0; i < work->count; i++)
        work->items[i].is_from_earlier_round = true;
}

struct tree *saved_work_files(const struct saved_work *work)
{
    struct tree_builder files = {0};
    for (size_t i = 0; i < work->count; i++) {
        char *name = xformat(FILE_NAME, files.count + 1);
        if (work->items[i].patch.mode)
            tree_add(&files, name, &work->items[i].patch);
        free(name);
    }
    return tree_build(&files);
}

void saved_work_warn(const struct saved_work *work, struct list *warnings)
{
    size_t files = 0;
    for (size_t i = 0; i < work->count; i++) {
        const struct saved_item *item = &work->items[i];
        struct buf text = {0};
        files += item->patch.mode != 0;
        if (!kinds[item->kind].before)
            continue;
        buf_printf(&text, "%s%s%s%s", item->is_from_earlier_round ? "in an earlier round, " : "",
                   kinds[item->kind].before, item->what, kinds[item->kind].after);
        if (item->patch.mode)
            buf_printf(&text, "; it is saved beside the overlay as " FILE_NAME, files);
        else if (item->kind != SAVED_UNDONE && item->kind != SAVED_STORED_FORM)
            buf_puts(&text, "; it could not be saved, since it is too large or git failed");
        list_take(warnings, buf_detach(&text));
    }
}

bool saved_work_is_missed(const struct saved_work *work)
{
    for (size_t i = 0; i < work->count; i++)
        if (kinds[work->items[i].kind].is_work && !work->items[i].is_from_earlier_round)
            return true;
    return false;
}

void saved_work_release(struct saved_work *work)
{
    for (size_t i = 0; i < work->count; i++)
        release_item(&work->items[i]);
    free(work->items);
    *work = (struct saved_work){0};
}

#include "overlay/git/history_build.h"

#include "base/file.h"
#include "overlay/git/history_cache.h"
#include "overlay/git/history_chain.h"
#include "overlay/git/history_scan.h"
#include "overlay/git/history_trees.h"
#include "overlay/git/history_verdicts.h"

struct build {
    const struct history_task *task;
    struct history_chain chain;
    cJSON *entry;
    struct map omitted; /* the set of blob ids that the sandbox does not get */
    struct buf refs;    /* for packed-refs */
    struct list packs;  /* those with objects of the source, which may refer to missing ones */
};

static int send_text(struct build *b, const char *path, const struct buf *text, struct error *err)
{
    char *name = history_cache_add_text(b->task, text, err);
    int result = name ? history_cache_need(b->task, b->entry, name, path, err) : -1;
    free(name);
    return result;
}

/* Returns the part that is made from `input`. It is empty unless some entry already has it. */
static cJSON *add_part(struct build *b, const struct buf *input)
{
    struct hash hash = hash_of(buf_text(input), input->size);
    struct hash_text key = hash_hex(&hash);
    const cJSON *entry, *cached = NULL;
    cJSON_ArrayForEach(entry, b->task->entries)
        if (!cached && json_count(entry, "outcome", -1) == HISTORY_PACKED)
            cached = json_get(json_get(entry, "parts"), key.text);
    return json_set(json_get(b->entry, "parts"), key.text,
                    cached ? cJSON_Duplicate(cached, true) : cJSON_CreateObject());
}

/* Takes ownership of `name`, which is NULL after a failure. */
static int set_file(cJSON *part, const char *key, char *name)
{
    if (!name)
        return -1;
    json_set_string(part, key, name);
    free(name);
    return 0;
}

static int send_pack(struct build *b, const cJSON *part, struct error *err)
{
    list_add(&b->packs, json_string(part, "pack", ""));
    return history_pack_need(b->task, b->entry, json_string(part, "pack", ""), true, err);
}

/* `tag` is "ID NAME", and `target` is "ID TYPE SIZE" for the object that it finally points to. */
static void choose_tag(struct build *b, const char *tag, const char *target, struct buf *objects)
{
    size_t digits = strlen(b->task->commit);
    if (!strstr(target, " commit ") || history_chain_find(&b->chain, target) == b->chain.count)
        return;
    buf_printf(&b->refs, "%s\n", tag);
    if (strncmp(tag, target, digits) != 0)
        buf_printf(objects, "%.*s\n", (int)digits, tag);
}

/* Adds the tags that lead to the commit to b->refs, and the annotated ones to `objects`. Looking
 * their commits up in the chain avoids a walk through the whole history. */
static int list_tags(struct build *b, struct buf *objects, struct error *err)
{
    const struct list *tags = &b->task->source.tags;
    struct git git = b->task->git;
    struct buf input = {0}, output = {0};
    struct list targets = {0};
    for (size_t i = 0; i < tags->count; i++)
        buf_printf(&input, "%.*s^{}\n", (int)strlen(b->task->commit), tags->items[i]);
    git.input = input.data;
    int result = git_run(&git, &output, err, "cat-file", "--batch-check", "--buffer", NULL);
    list_split(&targets, buf_text(&output), '\n');
    for (size_t i = 0; result == 0 && i < MIN(tags->count, targets.count); i++)
        choose_tag(b, tags->items[i], targets.items[i], objects);
    list_release(&targets);
    buf_release(&input);
    buf_release(&output);
    return result;
}

/* The listing adds the tags that other tags point to. Only tag objects are packed from it. */
static int pack_tags(struct build *b, const struct buf *objects, cJSON *part, struct error *err)
{
    struct git git = b->task->git;
    struct history_findings findings = {0};
    struct buf listing = {0};
    char *input = xformat("%s^%s\n", objects->data, b->task->commit);
    git.input = input;
    int result = git_run(&git, &listing, err, "rev-list", "--objects", "--missing=allow-any",
                         "--stdin", NULL);
    if (result == 0)
        result = history_scan(b->task, &listing, &findings, err);
    if (result == 0 && findings.has_secret_message)
        result = HISTORY_SECRET_MESSAGE;
    if (result == 0)
        result = set_file(part, "pack", history_pack_objects(b->task, &findings.tags, err));
    history_findings_release(&findings);
    buf_release(&listing);
    free(input);
    return result;
}

static int add_tags(struct build *b, struct error *err)
{
    struct buf objects = {0};
    int result = b->task->source.tags.count ? list_tags(b, &objects, err) : 0;
    if (result == 0 && objects.size) {
        cJSON *part = add_part(b, &objects);
        if (!part->child)
            result = pack_tags(b, &objects, part, err);
        if (result == 0)
            result = send_pack(b, part, err);
    }
    buf_release(&objects);
    return result;
}

/* Adds the ids of the suspects that are omitted, or of those that are kept, up to a layer. */
static void list_suspects(const struct build *b, bool are_omitted, size_t layer, struct buf *ids)
{
    struct map seen = {0};
    const cJSON *suspect;
    cJSON_ArrayForEach(suspect, json_get(b->chain.json, "suspects")) {
        const char *id = json_string(suspect, "id", "");
        if (json_get(suspect, "hash") && (size_t)json_count(suspect, "layer", 0) <= layer &&
            (map_get(&b->omitted, id) != NULL) == are_omitted && map_add(&seen, id))
            buf_printf(ids, "%s\n", id);
    }
    map_release(&seen, NULL);
}

static int add_kept_suspects(struct build *b, struct error *err)
{
    struct buf ids = {0};
    int result = 0;
    list_suspects(b, false, SIZE_MAX, &ids);
    if (ids.size) {
        cJSON *part = add_part(b, &ids);
        if (!part->child)
            result = set_file(part, "pack", history_pack_objects(b->task, &ids, err));
        if (result == 0)
            result = send_pack(b, part, err);
    }
    buf_release(&ids);
    return result;
}

static int rewrite_trees(struct build *b, size_t layer, cJSON *part, struct error *err)
{
    struct buf ids = {0}, pack = {0}, refs = {0};
    pack_index_list(&b->chain.indexes[layer], &ids);
    int result = history_trees_rewrite(b->task, buf_text(&ids), &b->omitted, &pack, &refs, err);
    if (result == 0 && refs.size)
        result = set_file(part, "pack", history_pack_bytes(b->task, &pack, err));
    if (result == 0)
        result = set_file(part, "refs", history_cache_add_text(b->task, &refs, err));
    buf_release(&ids);
    buf_release(&pack);
    buf_release(&refs);
    return result;
}

static int send_trees(struct build *b, const cJSON *part, struct error *err)
{
    const char *pack = json_string(part, "pack", NULL), *refs = json_string(part, "refs", "");
    if (file_read_at(b->task->folder_fd, refs, 0, GIB, &b->refs) < 0)
        return error_errno(err, "cannot read %s/%s", b->task->folder, refs);
    if (history_cache_need(b->task, b->entry, refs, NULL, err) < 0)
        return -1;
    return pack ? history_pack_need(b->task, b->entry, pack, true, err) : 0;
}

/* A layer's trees can refer only to the suspects that were known when it was made. */
static int add_trees(struct build *b, size_t layer, const char *pack, struct error *err)
{
    struct buf input = {0};
    int result = 0;
    list_suspects(b, true, layer, &input);
    if (input.size) {
        buf_puts(&input, pack);
        cJSON *part = add_part(b, &input);
        if (!part->child)
            result = rewrite_trees(b, layer, part, err);
        if (result == 0)
            result = send_trees(b, part, err);
    }
    buf_release(&input);
    return result;
}

static int add_layers(struct build *b, struct error *err)
{
    const cJSON *layer;
    size_t number = 0;
    cJSON_ArrayForEach(layer, json_get(b->chain.json, "layers"))
        if (send_pack(b, layer, err) < 0 ||
            add_trees(b, number++, json_string(layer, "pack", ""), err) < 0)
            return -1;
    return 0;
}

/* A promisor file makes git accept that objects which the pack refers to are missing. */
static int add_promisors(struct build *b, struct error *err)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < b->packs.count; i++) {
        char *path = xformat("objects/pack/%s.promisor", b->packs.items[i]);
        result = send_text(b, path, &(struct buf){0}, err);
        free(path);
    }
    return result;
}

/* The repository's own "shallow" file is not copied, because it also lists commits of other
 * branches. */
static int add_shallow(struct build *b, struct error *err)
{
    struct buf roots = {0};
    int result = git_run(&b->task->git, &roots, err, "rev-list", "--max-parents=0", b->task->commit,
                         "--", NULL);
    if (result == 0)
        result = send_text(b, "shallow", &roots, err);
    buf_release(&roots);
    return result;
}

static int add_files(struct build *b, struct error *err)
{
    const cJSON *suspects = json_get(b->chain.json, "suspects");
    bool is_partial = history_chain_is_partial(&b->chain);
    int result = add_tags(b, err);
    if (result != HISTORY_PACKED)
        return result;
    json_set_bool(b->entry, "is_partial", is_partial);
    json_set_bool(b->entry, "has_replacements", b->task->source.has_replacements);
    if (history_verdicts_make(b->task, suspects, b->entry, &b->omitted, err) < 0 ||
        add_layers(b, err) < 0 || add_kept_suspects(b, err) < 0)
        return -1;
    if ((is_partial || b->omitted.count) && add_promisors(b, err) < 0)
        return -1;
    if (b->task->source.shallow_sum && add_shallow(b, err) < 0)
        return -1;
    return send_text(b, "packed-refs", &b->refs, err);
}

/* Even if the sandbox gets no history, a job on another commit may be able to use the layers. */
static int keep_layers(struct build *b, struct error *err)
{
    const cJSON *layer;
    cJSON_ArrayForEach(layer, json_get(b->chain.json, "layers"))
        if (history_pack_need(b->task, b->entry, json_string(layer, "pack", ""), false, err) < 0)
            return -1;
    return 0;
}

static cJSON *new_entry(const struct history_task *task)
{
    cJSON *entry = json_parse_text("{\"needs\":{},\"files\":{},\"parts\":{},\"watched\":[]}");
    json_set_string(entry, "commit", task->commit);
    json_set_string(entry, "stamp", number_key(task->source.stamp).text);
    for (size_t i = 0; i < task->source.watched.count; i++)
        json_set_path(json_push(json_get(entry, "watched")), task->source.watched.items[i]);
    return entry;
}

cJSON *history_build(const struct history_task *task, struct error *err)
{
    struct build b = {.task = task, .entry = new_entry(task)};
    int outcome = history_chain_build(&b.chain, task, err);
    if (outcome == HISTORY_PACKED)
        outcome = add_files(&b, err);
    if (outcome < 0 || (outcome != HISTORY_PACKED && keep_layers(&b, err) < 0)) {
        cJSON_Delete(b.entry);
        b.entry = NULL;
    } else {
        json_set_number(b.entry, "outcome", outcome);
        json_set(b.entry, "chain", b.chain.json);
        b.chain.json = NULL;
    }
    history_chain_release(&b.chain);
    map_release(&b.omitted, NULL);
    buf_release(&b.refs);
    list_release(&b.packs);
    return b.entry;
}

bool history_build_is_current(const cJSON *entry)
{
    struct list watched = {0};
    const cJSON *item;
    cJSON_ArrayForEach(item, json_get(entry, "watched")) {
        char *path = json_path(item);
        if (path)
            list_take(&watched, path);
    }
    uint64_t stamp = history_source_stamp(&watched);
    list_release(&watched);
    return stamp && streq(number_key(stamp).text, json_string(entry, "stamp", NULL));
}

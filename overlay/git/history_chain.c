#include "overlay/git/history_chain.h"

#include "overlay/git/history_filter.h"

#define MAX_HISTORY_BYTES GIB
#define LONG_HISTORY_COMMITS 1000

static cJSON *layers_of(const struct history_chain *chain)
{
    return json_get(chain->json, "layers");
}

static cJSON *last_layer(const struct history_chain *chain)
{
    return chain->count ? cJSON_GetArrayItem(layers_of(chain), (int)chain->count - 1) : NULL;
}

size_t history_chain_find(const struct history_chain *chain, const char *id)
{
    size_t at = 0;
    while (at < chain->count && !pack_index_has(&chain->indexes[at], id))
        at++;
    return at;
}

bool history_chain_is_partial(const struct history_chain *chain)
{
    const cJSON *layer;
    cJSON_ArrayForEach(layer, layers_of(chain))
        if (json_get(layer, "partial"))
            return true;
    return false;
}

void history_chain_release(struct history_chain *chain)
{
    for (size_t i = 0; i < chain->count; i++)
        pack_index_close(&chain->indexes[i]);
    free(chain->indexes);
    cJSON_Delete(chain->json);
    *chain = (struct history_chain){0};
}

/* Takes ownership of `layer`. */
static int push_layer(struct history_chain *chain, const struct history_task *task, cJSON *layer,
                      struct error *err)
{
    cJSON_AddItemToArray(layers_of(chain), layer);
    return pack_index_open(PUSH(chain->indexes, chain->count), task, json_string(layer, "pack", ""),
                           err);
}

/* Returns the size of the layer that it removes. */
static size_t pop_layer(struct history_chain *chain)
{
    size_t bytes = (size_t)json_count(last_layer(chain), "bytes", 0);
    pack_index_close(&chain->indexes[--chain->count]);
    cJSON_DeleteItemFromArray(layers_of(chain), (int)chain->count);
    return bytes;
}

/* A backfill has other objects for each commit, so what was missing for one commit says nothing
 * about the next. */
static struct number_key partial_key(const struct history_task *task)
{
    const char *commit = task->git.borrows_from ? task->commit : "";
    return number_key(checksum(task->source.packs_stamp, commit, strlen(commit)));
}

static cJSON *new_layer(const struct history_task *task, const char *tip, bool is_partial)
{
    cJSON *layer = cJSON_CreateObject();
    json_set_string(layer, "tip", tip);
    json_set_string(layer, "shallow", number_key(task->source.shallow_sum).text);
    if (is_partial)
        json_set_string(layer, "partial", partial_key(task).text);
    return layer;
}

static bool is_current(const struct history_task *task, const cJSON *layer)
{
    const char *partial = json_string(layer, "partial", NULL);
    return streq(json_string(layer, "shallow", NULL), number_key(task->source.shallow_sum).text) &&
           (!partial || streq(partial, partial_key(task).text));
}

/* The first `count` layers of a cached chain. */
struct prefix {
    const cJSON *chain, *refused;
    size_t count, bytes;
};

static void consider_chain(struct prefix *best, const struct history_task *task, const cJSON *chain,
                           const struct map *ancestors)
{
    struct prefix prefix = {.chain = chain};
    const cJSON *layer, *refused = json_get(chain, "refused");
    cJSON_ArrayForEach(layer, json_get(chain, "layers")) {
        if (best->refused || !is_current(task, layer))
            return;
        prefix.count++;
        prefix.bytes += (size_t)json_count(layer, "bytes", 0);
        if (prefix.bytes > best->bytes && map_get(ancestors, json_string(layer, "tip", "")))
            *best = prefix;
    }
    prefix.refused = refused;
    if (refused && is_current(task, refused) && map_get(ancestors, json_string(refused, "tip", "")))
        *best = prefix;
}

/* `commits` has one id per line. */
static struct prefix best_prefix(const struct history_task *task, const char *commits)
{
    struct prefix best = {0};
    struct map ancestors = {0};
    const cJSON *entry;
    char *copy = xstrdup(commits);
    for (char *rest = copy, *id; (id = strsep(&rest, "\n"));)
        map_add(&ancestors, id);
    cJSON_ArrayForEach(entry, task->entries)
        consider_chain(&best, task, json_get(entry, "chain"), &ancestors);
    map_release(&ancestors, NULL);
    free(copy);
    return best;
}

/* Looks at the commit, then at its nearest ancestors, and only then at all of them. */
static int find_prefix(struct prefix *prefix, const struct history_task *task, struct error *err)
{
    static const char *const limits[] = {"--max-count=64", "--max-count=-1"};
    struct buf commits = {0};
    int result = 0;
    *prefix = best_prefix(task, task->commit);
    for (size_t i = 0; result == 0 && !prefix->chain && task->entries->child && i < COUNT(limits);
         i++) {
        result =
            git_run(&task->git, &commits, err, "rev-list", limits[i], task->commit, "--", NULL);
        if (result == 0)
            *prefix = best_prefix(task, buf_text(&commits));
    }
    buf_release(&commits);
    return result;
}

static int copy_prefix(struct history_chain *chain, const struct history_task *task,
                       const struct prefix *prefix, struct error *err)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, json_get(prefix->chain, "layers"))
        if (chain->count < prefix->count &&
            push_layer(chain, task, cJSON_Duplicate(item, true), err) < 0)
            return -1;
    cJSON_ArrayForEach(item, json_get(prefix->chain, "suspects"))
        if ((size_t)json_count(item, "layer", 0) < prefix->count)
            cJSON_AddItemToArray(json_get(chain->json, "suspects"), cJSON_Duplicate(item, true));
    if (prefix->refused)
        json_set(chain->json, "refused", cJSON_Duplicate(prefix->refused, true));
    return 0;
}

/* Lists the objects that lead to range->tip and are in no layer. Missing objects are an error,
 * except in a partial clone. */
static int list_range(struct history_range *range, const struct history_chain *chain,
                      const struct history_task *task, struct error *err)
{
    struct buf listing = {0};
    free(range->revisions);
    range->revisions =
        chain->count ? xformat("%s..%s", json_string(last_layer(chain), "tip", ""), range->tip)
                     : xstrdup(range->tip);
    buf_release(&range->listing);
    int result = git_run(&task->git, &listing, err, "rev-list", "--objects",
                         task->source.packs_stamp ? "--missing=print" : "--objects",
                         range->revisions, "--", NULL);
    for (char *rest = listing.data, *line; result == 0 && (line = strsep(&rest, "\n"));) {
        if (*line == '?')
            range->is_partial = true;
        else if (*line && history_chain_find(chain, line) == chain->count)
            buf_printf(&range->listing, "%s\n", line);
    }
    buf_release(&listing);
    return result;
}

/* Removes the layers that the new one replaces: those that are not much larger than it, and any
 * with a blob that a new commit has made a suspect. Returns the new layer's size. */
static size_t absorb_layers(struct history_chain *chain, size_t bytes)
{
    cJSON *suspect, *suspects = json_get(chain->json, "suspects");
    size_t max_count = chain->count;
    cJSON_ArrayForEach(suspect, suspects)
        max_count = MIN(max_count, history_chain_find(chain, json_string(suspect, "id", "")));
    while (chain->count > max_count ||
           (chain->count && (size_t)json_count(last_layer(chain), "bytes", 0) < 2 * bytes))
        bytes += pop_layer(chain);
    cJSON_ArrayForEach(suspect, suspects)
        if ((size_t)json_count(suspect, "layer", 0) > chain->count)
            json_set_number(suspect, "layer", (double)chain->count);
    return bytes;
}

static bool is_too_large(const struct history_chain *chain, const struct history_task *task,
                         const char *pack)
{
    const cJSON *layer;
    size_t bytes = history_pack_size(task, pack);
    cJSON_ArrayForEach(layer, layers_of(chain))
        bytes += history_pack_size(task, json_string(layer, "pack", ""));
    return bytes > MAX_HISTORY_BYTES;
}

static int write_layer(struct history_chain *chain, const struct history_task *task,
                       struct history_range *range, struct error *err)
{
    bool was_partial = history_chain_is_partial(chain);
    size_t old_count = chain->count, bytes = absorb_layers(chain, range->bytes);
    if (chain->count < old_count && list_range(range, chain, task, err) < 0)
        return -1;
    /* An object that was missing from an absorbed layer may be there now, and is unchecked. */
    if (chain->count < old_count && was_partial) {
        int outcome = history_filter_range(task, chain, range, err);
        if (outcome != HISTORY_PACKED)
            return outcome;
    }
    history_filter_drop_suspects(&range->listing, json_get(chain->json, "suspects"));
    char *pack = history_pack_objects(task, &range->listing, err);
    if (!pack)
        return -1;
    int result = HISTORY_TOO_LARGE;
    if (!is_too_large(chain, task, pack)) {
        cJSON *layer = new_layer(task, range->tip, range->is_partial);
        json_set_string(layer, "pack", pack);
        json_set_number(layer, "bytes", (double)bytes);
        result = push_layer(chain, task, layer, err);
    }
    free(pack);
    return result;
}

/* Extends the chain up to `tip`, which descends from the tip of its last layer. */
static int extend(struct history_chain *chain, const struct history_task *task, const char *tip,
                  struct error *err)
{
    struct history_range range = {.tip = tip};
    int result = list_range(&range, chain, task, err);
    if (result == 0)
        result = history_filter_range(task, chain, &range, err);
    if (result == 0)
        result = write_layer(chain, task, &range, err);
    if (result > 0)
        json_set_number(json_set(chain->json, "refused", new_layer(task, tip, range.is_partial)),
                        "outcome", result);
    buf_release(&range.listing);
    free(range.revisions);
    return result;
}

/* The newest commits of a long history get layers of their own. Otherwise an amended commit, a
 * rebase or a nearby branch could reuse nothing. */
static int start_chain(struct history_chain *chain, const struct history_task *task,
                       struct error *err)
{
    static const size_t distances[] = {256, 16};
    struct buf text = {0};
    struct list commits = {0};
    char *limit = xformat("--max-count=%d", LONG_HISTORY_COMMITS);
    int result = git_run(&task->git, &text, err, "rev-list", "--first-parent", limit, task->commit,
                         "--", NULL);
    list_split(&commits, buf_text(&text), '\n');
    for (size_t i = 0; result == 0 && commits.count == LONG_HISTORY_COMMITS && i < COUNT(distances);
         i++)
        result = extend(chain, task, commits.items[distances[i]], err);
    list_release(&commits);
    buf_release(&text);
    free(limit);
    return result;
}

int history_chain_build(struct history_chain *chain, const struct history_task *task,
                        struct error *err)
{
    struct prefix prefix;
    *chain = (struct history_chain){.json = json_parse_text("{\"layers\":[],\"suspects\":[]}")};
    if (find_prefix(&prefix, task, err) < 0 || copy_prefix(chain, task, &prefix, err) < 0)
        return -1;
    if (prefix.refused)
        return (int)json_count(prefix.refused, "outcome", HISTORY_HIDDEN);
    if (streq(json_string(last_layer(chain), "tip", NULL), task->commit))
        return HISTORY_PACKED;
    int result = chain->count ? 0 : start_chain(chain, task, err);
    return result == 0 ? extend(chain, task, task->commit, err) : result;
}

#include "overlay/git/history_verdicts.h"

#include "base/path.h"

struct judge {
    const struct history_task *task;
    struct ignore hide, withheld;
    struct buf head_listing;
    struct map head; /* from a file's name to its blob id in the commit */
    struct map keys; /* the set of blobs that have a private key */
};

/* Lists the commit's files. Each record is "MODE TYPE ID\tNAME". */
static int read_head(struct judge *j, struct error *err)
{
    struct buf *listing = &j->head_listing;
    if (git_run(&j->task->git, listing, err, "ls-tree", "-r", "-z", j->task->commit, NULL) < 0)
        return -1;
    for (size_t at = 0; at < listing->size;) {
        char *name = listing->data + at;
        at += strlen(name) + 1;
        char *fields = strsep(&name, "\t");
        if (name && starts_with(fields + strlen("100644 "), "blob "))
            map_put(&j->head, name, fields + strlen("100644 blob "));
    }
    return 0;
}

static char *project_path(const struct judge *j, const cJSON *suspect)
{
    char *name = json_path(suspect), *path = path_join(j->task->path, or_empty(name));
    free(name);
    return path;
}

static bool is_credential(const struct judge *j, const cJSON *suspect)
{
    char *name = json_path(suspect), *path = project_path(j, suspect);
    const char *current = map_get(&j->head, or_empty(name));
    /* A file that still contains a test key keeps its older versions. In any other file, a real key
     * may have been removed since. */
    bool is_test_key =
        current && (streq(current, json_string(suspect, "id", "")) || map_get(&j->keys, current));
    bool found = !is_test_key || streq(json_string(suspect, "has", NULL), "secret") ||
                 ignore_covers(&j->withheld, path) || ignore_covers(&j->hide, path);
    free(name);
    free(path);
    return found;
}

static int compare_hashes(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct hash));
}

/* Returns a "+" or a "-" for each of the sorted hashes. This runs for every sandbox, so a table of
 * their first bits spares most of the base's files the search. */
static char *find_in_base(const char *hex, const struct tree *base)
{
    struct buf hashes = {0};
    bool prefixes[1 << 12] = {0};
    buf_unhex(&hashes, hex);
    const struct hash *all = (const struct hash *)hashes.data;
    size_t count = hashes.size / sizeof *all;
    char *marks = memset(xcalloc(count + 1, 1), '-', count);
    for (size_t i = 0; i < count; i++)
        prefixes[all[i].bytes[0] << 4 | all[i].bytes[1] >> 4] = true;
    for (size_t i = 0, files = count ? tree_count(base) : 0; i < files; i++) {
        const struct hash *hash = &tree_at(base, i)->hash;
        if (!prefixes[hash->bytes[0] << 4 | hash->bytes[1] >> 4])
            continue;
        const struct hash *found = bsearch(hash, all, count, sizeof *all, compare_hashes);
        if (found)
            marks[found - all] = '+';
    }
    buf_release(&hashes);
    return marks;
}

bool history_verdicts_hold(const cJSON *entry, const struct tree *base)
{
    char *marks = find_in_base(json_string(entry, "credentials", ""), base);
    bool hold = streq(marks, json_string(entry, "in_base", ""));
    free(marks);
    return hold;
}

static struct list sorted_keys(const struct map *set)
{
    struct list keys = {0};
    MAP_EACH(item, set)
        list_add(&keys, item->key);
    list_sort(&keys);
    return keys;
}

/* Removes from the set `hashes` those that the base has. */
static void compare_with_base(struct map *hashes, const struct tree *base, cJSON *entry)
{
    struct list sorted = sorted_keys(hashes);
    struct buf joined = {0};
    for (size_t i = 0; i < sorted.count; i++)
        buf_puts(&joined, sorted.items[i]);
    char *marks = find_in_base(buf_text(&joined), base);
    json_set_string(entry, "credentials", buf_text(&joined));
    json_set_string(entry, "in_base", marks);
    for (size_t i = 0; i < sorted.count && marks[i]; i++)
        if (marks[i] == '+')
            map_remove(hashes, sorted.items[i]);
    free(marks);
    buf_release(&joined);
    list_release(&sorted);
}

static void name_omitted(const struct map *paths, cJSON *entry)
{
    struct list sorted = sorted_keys(paths);
    struct buf text = {0};
    list_join(&text, &sorted, 10);
    if (sorted.count)
        json_set_string(entry, "omitted", buf_text(&text));
    buf_release(&text);
    list_release(&sorted);
}

static void judge_suspects(const struct judge *j, const cJSON *suspects, cJSON *entry,
                           struct map *omitted)
{
    struct map hashes = {0}, paths = {0};
    const cJSON *suspect;
    cJSON_ArrayForEach(suspect, suspects)
        if (json_get(suspect, "hash") && is_credential(j, suspect))
            map_add(&hashes, json_string(suspect, "hash", ""));
    compare_with_base(&hashes, j->task->request->base, entry);
    cJSON_ArrayForEach(suspect, suspects) {
        if (!map_get(&hashes, json_string(suspect, "hash", "")))
            continue;
        char *path = project_path(j, suspect);
        map_add(omitted, json_string(suspect, "id", ""));
        map_add(&paths, path);
        free(path);
    }
    name_omitted(&paths, entry);
    map_release(&hashes, NULL);
    map_release(&paths, NULL);
}

int history_verdicts_make(const struct history_task *task, const cJSON *suspects, cJSON *entry,
                          struct map *omitted, struct error *err)
{
    struct judge j = {.task = task};
    struct buf rules = {0};
    const cJSON *suspect;
    if (!cJSON_GetArraySize(suspects))
        return 0;
    withhold_add_rules(&rules, &task->request->withheld);
    ignore_add(&j.withheld, "", buf_text(&rules));
    ignore_add(&j.hide, "", task->request->hide);
    cJSON_ArrayForEach(suspect, suspects)
        if (streq(json_string(suspect, "has", NULL), "key"))
            map_add(&j.keys, json_string(suspect, "id", ""));
    int result = read_head(&j, err);
    if (result == 0)
        judge_suspects(&j, suspects, entry, omitted);
    ignore_release(&j.hide);
    ignore_release(&j.withheld);
    map_release(&j.head, NULL);
    map_release(&j.keys, NULL);
    buf_release(&j.head_listing);
    buf_release(&rules);
    return result;
}

#include "overlay/git/history_filter.h"

#include "base/credential_files.h"
#include "base/path.h"
#include "overlay/git/history_scan.h"

struct filter {
    const struct history_task *task;
    const struct history_chain *chain;
    struct history_findings findings;
    struct ignore hide, withheld;
    struct map versions; /* the set of suspects, each as "ID NAME" */
    struct map hashes;   /* from a suspect's id to its content's hash in hex; "" if it is empty */
    cJSON *added;        /* the new suspects, still without their hashes */
    bool has_hidden;     /* some commit has a hidden path */
};

static bool add_version(struct filter *f, const char *id, const char *name)
{
    char *key = xformat("%s %s", id, name);
    bool is_new = map_add(&f->versions, key);
    free(key);
    return is_new;
}

/* A new commit may bring back a blob of an earlier layer, which is not scanned again. */
static void recall_suspect(struct filter *f, const cJSON *suspect)
{
    const char *id = json_string(suspect, "id", ""), *has = json_string(suspect, "has", NULL);
    char *name = json_path(suspect);
    add_version(f, id, or_empty(name));
    if (has)
        map_add(streq(has, "key") ? &f->findings.keys : &f->findings.secrets, id);
    if (json_get(suspect, "hash"))
        free(map_put(&f->hashes, id, xstrdup(json_string(suspect, "hash", ""))));
    free(name);
}

static const char *finding_of(const struct filter *f, const char *id)
{
    if (map_get(&f->findings.secrets, id))
        return "secret";
    return map_get(&f->findings.keys, id) ? "key" : NULL;
}

static void classify_version(struct filter *f, const char *id, const char *name)
{
    char *path = path_join(f->task->path, name);
    const char *finding = finding_of(f, id);
    bool is_credential = credential_path(path) || ignore_covers(&f->withheld, path);
    f->has_hidden |= !is_credential && ignore_covers(&f->hide, path);
    if ((is_credential || finding) && add_version(f, id, name)) {
        cJSON *suspect = json_push(f->added);
        json_set_string(suspect, "id", id);
        json_set_path(suspect, name);
        json_set_number(suspect, "layer", (double)f->chain->count);
        if (finding)
            json_set_string(suspect, "has", finding);
    }
    free(path);
}

/* Each change in the log is ":MODE MODE ID ID STATUS\0NAME\0". Every version of a file appears as
 * the second id of some change. */
static void classify_log(struct filter *f, struct buf *log)
{
    for (size_t at = 0; at < log->size;) {
        char *rest = log->data + at;
        const char *name = rest + strlen(rest) + 1, *fields[4];
        if (name >= log->data + log->size)
            break;
        at = (size_t)(name - log->data) + strlen(name) + 1;
        for (size_t i = 0; i < COUNT(fields); i++)
            fields[i] = strsep(&rest, " ");
        if (rest && !streq(fields[1], "000000") && !streq(fields[1], "160000"))
            classify_version(f, fields[3], name);
    }
}

/* This is less exact than the log: the listing has each object once, so it shows only one of a
 * blob's names. */
static void classify_listing(struct filter *f, const struct buf *listing)
{
    char *copy = xstrdup(buf_text(listing));
    for (char *rest = copy, *name; (name = strsep(&rest, "\n"));) {
        const char *id = strsep(&name, " ");
        if (name && *name)
            classify_version(f, id, name);
    }
    free(copy);
}

static int find_suspects(struct filter *f, const struct history_range *range, struct error *err)
{
    struct buf log = {0};
    int result =
        git_run(&f->task->git, &log, err, "log", "--format=", "--raw", "--no-abbrev", "-z",
                "--root", "--diff-merges=separate", "--ignore-submodules=all", "--no-renames",
                "--no-ext-diff", "--no-show-signature", "--no-color", range->revisions, "--", NULL);
    if (result == 0) {
        classify_log(f, &log);
    } else if (err->kind == ERR_FAILED &&
               (range->is_partial || history_chain_is_partial(f->chain))) {
        classify_listing(f, &range->listing); /* git cannot produce a log without the old trees */
        result = 0;
    }
    buf_release(&log);
    return result;
}

static void record_hash(void *context, const struct history_object *blob)
{
    struct filter *f = context;
    struct hash hash = blob->bytes ? hash_of(blob->bytes, blob->size) : (struct hash){0};
    bool is_harmless = blob->type != 'b' || !blob->size;
    free(map_put(&f->hashes, blob->id, xstrdup(is_harmless ? "" : hash_hex(&hash).text)));
}

/* Asking git for an object that a partial clone lacks would fail, because fetching is disabled. */
static bool is_present(const struct filter *f, const struct history_range *range, const char *id)
{
    return !f->task->source.packs_stamp || history_chain_find(f->chain, id) < f->chain->count ||
           strstr(buf_text(&range->listing), id);
}

static int hash_suspects(struct filter *f, const struct history_range *range, struct error *err)
{
    struct buf ids = {0};
    const cJSON *suspect;
    cJSON_ArrayForEach(suspect, f->added) {
        const char *id = json_string(suspect, "id", "");
        if (!map_get(&f->hashes, id) && is_present(f, range, id))
            buf_printf(&ids, "%s\n", id);
    }
    int result = history_read_objects(&f->task->git, buf_text(&ids), "b", record_hash, f, err);
    buf_release(&ids);
    return result;
}

static void move_suspects(struct filter *f, cJSON *suspects)
{
    for (cJSON *suspect; (suspect = cJSON_DetachItemFromArray(f->added, 0));) {
        const char *hash = map_get(&f->hashes, json_string(suspect, "id", ""));
        if (hash)
            json_set_string(suspect, "hash", hash);
        if (streq(hash, ""))
            cJSON_Delete(suspect);
        else
            cJSON_AddItemToArray(suspects, suspect);
    }
}

static int run_filter(struct filter *f, const struct history_range *range, struct error *err)
{
    if (history_scan(f->task, &range->listing, &f->findings, err) < 0)
        return -1;
    if (f->findings.has_secret_message)
        return HISTORY_SECRET_MESSAGE;
    if (find_suspects(f, range, err) < 0)
        return -1;
    return f->has_hidden ? HISTORY_HIDDEN : hash_suspects(f, range, err);
}

int history_filter_range(const struct history_task *task, struct history_chain *chain,
                         struct history_range *range, struct error *err)
{
    struct filter f = {.task = task, .chain = chain, .added = cJSON_CreateArray()};
    struct buf rules = {0};
    cJSON *suspect, *suspects = json_get(chain->json, "suspects");
    withhold_add_rules(&rules, &task->request->withheld);
    ignore_add(&f.withheld, "", buf_text(&rules));
    ignore_add(&f.hide, "", task->request->hide);
    cJSON_ArrayForEach(suspect, suspects)
        recall_suspect(&f, suspect);
    int result = run_filter(&f, range, err);
    if (result == HISTORY_PACKED)
        move_suspects(&f, suspects);
    range->bytes = f.findings.bytes;
    history_findings_release(&f.findings);
    ignore_release(&f.hide);
    ignore_release(&f.withheld);
    map_release(&f.versions, NULL);
    map_release(&f.hashes, free);
    cJSON_Delete(f.added);
    buf_release(&rules);
    return result;
}

void history_filter_drop_suspects(struct buf *listing, const cJSON *suspects)
{
    struct map ids = {0};
    struct buf kept = {0};
    const cJSON *suspect;
    cJSON_ArrayForEach(suspect, suspects)
        map_add(&ids, json_string(suspect, "id", ""));
    for (char *rest = listing->data, *name; (name = strsep(&rest, "\n"));) {
        const char *id = strsep(&name, " ");
        if (*id && !map_get(&ids, id))
            buf_printf(&kept, "%s %s\n", id, or_empty(name));
    }
    buf_release(listing);
    *listing = kept;
    map_release(&ids, NULL);
}

/* A credential's blob is kept if the job's base has the same content anyway, as with a tracked test
 * key or a file that the user has included. That depends on the job, so each decision (a verdict)
 * is stored beside the pack. A record is "+" (kept) or "-" (omitted), the content's hash, a path
 * and a NUL. */
#include "overlay/git/history_filter.h"

#include "base/credential_files.h"
#include "base/file.h"
#include "base/path.h"
#include "overlay/git/history_scan.h"

#define HASH_DIGITS 64

struct filter {
    const struct history_pack *pack;
    struct history_findings findings;
    struct ignore hide, withheld;
    struct buf head_listing;
    struct map head;     /* from a file's name to its blob id in the commit */
    struct map suspects; /* from a possible credential's blob id to its path */
    struct map base;     /* the set of content hashes in the job's base */
    struct map *omitted;
    struct buf verdicts;
    bool has_hidden; /* some commit has a hidden path */
};

/* Lists the commit's files. Each record is "MODE TYPE ID\tNAME". */
static int read_head(struct filter *f, struct error *err)
{
    struct buf *listing = &f->head_listing;
    if (git_run(&f->pack->git, listing, err, "ls-tree", "-r", "-z", f->pack->commit, NULL) < 0)
        return -1;
    for (size_t at = 0; at < listing->size;) {
        char *name = listing->data + at;
        at += strlen(name) + 1;
        char *fields = strsep(&name, "\t");
        if (name && starts_with(fields + strlen("100644 "), "blob "))
            map_put(&f->head, name, fields + strlen("100644 blob "));
    }
    return 0;
}

static bool is_credential(const struct filter *f, const char *id, const char *name,
                          const char *path)
{
    const char *current = map_get(&f->head, name);
    if (map_get(&f->findings.secrets, id) || ignore_covers(&f->withheld, path))
        return true;
    if (!current)
        return credential_path(path) || map_get(&f->findings.keys, id);
    /* A file that still contains a test key keeps its older versions. In any other file, a real key
     * may have been removed since. */
    if (streq(id, current) || map_get(&f->findings.keys, current))
        return false;
    return credential_path(path) || map_get(&f->findings.keys, id);
}

static void classify_version(struct filter *f, const char *id, const char *name)
{
    char *path = path_join(f->pack->path, name);
    bool is_suspect = is_credential(f, id, name, path);
    bool is_hidden = ignore_covers(&f->hide, path);
    f->has_hidden |= is_hidden && !credential_path(path) && !ignore_covers(&f->withheld, path);
    if (is_suspect || is_hidden)
        /* map_put takes ownership of `path`, and returns the value that it replaces. */
        path = map_put(&f->suspects, id, path);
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

static int find_suspects(struct filter *f, const struct history_objects *objects, struct error *err)
{
    struct buf log = {0};
    int result =
        git_run(&f->pack->git, &log, err, "log", "--format=", "--raw", "--no-abbrev", "-z",
                "--root", "--diff-merges=separate", "--ignore-submodules=all", "--no-renames",
                "--no-ext-diff", "--no-show-signature", "--no-color", f->pack->commit, "--", NULL);
    if (result == 0) {
        classify_log(f, &log);
    } else if (err->kind == ERR_FAILED && objects->is_partial) {
        classify_listing(f, &objects->listing); /* git cannot produce a log without the old trees */
        result = 0;
    }
    buf_release(&log);
    return result;
}

static void list_hashes(const struct tree *tree, struct map *hashes)
{
    for (size_t i = 0; i < tree_count(tree); i++)
        map_add(hashes, hash_hex(&tree->entries[i].hash).text);
}

static void add_verdict(void *context, const struct history_object *blob)
{
    struct filter *f = context;
    struct hash hash = blob->bytes ? hash_of(blob->bytes, blob->size) : (struct hash){0};
    bool is_kept = map_get(&f->base, hash_hex(&hash).text);
    if (!blob->size)
        return;
    if (!is_kept)
        map_add(f->omitted, blob->id);
    buf_printf(&f->verdicts, "%c%s%s", is_kept ? '+' : '-', hash_hex(&hash).text,
               (const char *)map_get(&f->suspects, blob->id));
    buf_putc(&f->verdicts, '\0');
}

static int write_verdicts(struct filter *f, struct error *err)
{
    struct buf ids = {0};
    if (!f->suspects.count)
        return 0;
    MAP_EACH(item, &f->suspects)
        buf_printf(&ids, "%s\n", item->key);
    list_hashes(f->pack->base, &f->base);
    int result = history_read_objects(&f->pack->git, ids.data, "b", add_verdict, f, err);
    buf_release(&ids);
    return result < 0 ? -1 : history_write_file(f->pack, HISTORY_VERDICTS, &f->verdicts, err);
}

/* Asking git for an object that a partial clone lacks would fail, because fetching is disabled. */
static void drop_missing_suspects(struct filter *f, const struct history_objects *objects)
{
    struct list absent = {0};
    MAP_EACH(item, &f->suspects)
        if (!strstr(buf_text(&objects->listing), item->key))
            list_add(&absent, item->key);
    for (size_t i = 0; i < absent.count; i++)
        free(map_remove(&f->suspects, absent.items[i]));
    list_release(&absent);
}

static int run_filter(struct filter *f, const struct history_objects *objects, struct error *err)
{
    if (history_scan(f->pack, objects, &f->findings, err) < 0)
        return -1;
    if (f->findings.has_secret_message)
        return HISTORY_SECRET_MESSAGE;
    if (read_head(f, err) < 0 || find_suspects(f, objects, err) < 0)
        return -1;
    if (f->has_hidden)
        return HISTORY_HIDDEN;
    if (objects->is_partial)
        drop_missing_suspects(f, objects);
    return write_verdicts(f, err);
}

int history_filter(const struct history_pack *pack, const struct history_objects *objects,
                   struct map *omitted, struct error *err)
{
    struct filter f = {.pack = pack, .omitted = omitted};
    struct buf rules = {0};
    withhold_add_rules(&rules, pack->withheld);
    ignore_add(&f.withheld, "", buf_text(&rules));
    ignore_add(&f.hide, "", pack->hide);
    int result = run_filter(&f, objects, err);
    history_findings_release(&f.findings);
    ignore_release(&f.hide);
    ignore_release(&f.withheld);
    map_release(&f.head, NULL);
    map_release(&f.suspects, free);
    map_release(&f.base, NULL);
    buf_release(&f.head_listing);
    buf_release(&f.verdicts);
    buf_release(&rules);
    return result;
}

static void read_verdicts(const struct history_pack *pack, struct list *verdicts)
{
    struct buf text = {0};
    file_read_at(pack->folder_fd, HISTORY_VERDICTS, 0, GIB, &text);
    for (size_t at = 0; at < text.size; at += strlen(text.data + at) + 1)
        if (strlen(text.data + at) > 1 + HASH_DIGITS)
            list_add(verdicts, text.data + at);
    buf_release(&text);
}

bool history_filter_is_current(const struct history_pack *pack)
{
    struct list verdicts = {0};
    struct map base = {0};
    bool is_current = true;
    read_verdicts(pack, &verdicts);
    if (verdicts.count)
        list_hashes(pack->base, &base);
    for (size_t i = 0; is_current && i < verdicts.count; i++) {
        char *verdict = verdicts.items[i];
        verdict[1 + HASH_DIGITS] = '\0';
        is_current = (*verdict == '+') == (map_get(&base, verdict + 1) != NULL);
    }
    map_release(&base, NULL);
    list_release(&verdicts);
    return is_current;
}

void history_filter_list_omitted(const struct history_pack *pack, struct list *paths)
{
    struct list verdicts = {0};
    struct map seen = {0};
    read_verdicts(pack, &verdicts);
    for (size_t i = 0; i < verdicts.count; i++)
        if (*verdicts.items[i] == '-' && map_add(&seen, verdicts.items[i] + 1 + HASH_DIGITS))
            list_add(paths, verdicts.items[i] + 1 + HASH_DIGITS);
    list_sort(paths);
    map_release(&seen, NULL);
    list_release(&verdicts);
}

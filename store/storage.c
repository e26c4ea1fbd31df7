#include "store/storage.h"

#include <math.h>

#include "base/clock.h"
#include "overlay/tree.h"
#include "store/memory/attached.h"

#define LARGEST_JOBS 10
/* The keys of the jobs of the account $1. "0" follows "/". */
#define OF_ACCOUNT "job > '@' || $1 || '/' AND job < '@' || $1 || '0'"
#define SUM_HOLDINGS(kind)                                                                         \
    "SELECT sum(bytes) FROM (SELECT max(bytes) AS bytes FROM job_holdings"                         \
    " WHERE " OF_ACCOUNT " AND kind = '" kind "' GROUP BY name) AS held"

static void read_bytes(void *bytes, const struct value *row)
{
    *(int64_t *)bytes = row[0].integer;
}

static int64_t sum(struct connection *reading, const char *sql, const char *name)
{
    int64_t bytes = 0;
    database_run(reading, sql, VALUES(TEXT(name)), read_bytes, &bytes);
    return bytes;
}

static void count_object(void *context, const struct value *row)
{
    struct uploaded_files *files = context;
    cJSON *data = json_parse_text(row[0].bytes);
    const cJSON *content = json_get(data, "_content");
    if (!content) {
        files->bytes += json_count(json_get(data, "_files"), "size", 0);
    } else if (json_number(content, "blob_expires", INFINITY) > clock_wall()) {
        files->count++;
        files->bytes += json_count(data, "size_bytes", 0);
    }
    cJSON_Delete(data);
}

struct uploaded_files storage_count_files(struct connection *reading, const char *account)
{
    struct uploaded_files files = {0};
    database_run(reading,
                 "SELECT data FROM objects WHERE owner = $1 AND type = 'file' AND parent = ''"
                 " UNION ALL SELECT data FROM objects WHERE owner = $1 AND type = '" SKILL_VERSION
                 "'",
                 VALUES(TEXT(account)), count_object, &files);
    return files;
}

int storage_estimate(struct store *store, const struct caller *user, struct storage_use *use,
                     struct error *err)
{
    const char *name = user->user, *account = user->account;
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    use->jobs = sum(reading, "SELECT sum(bytes) FROM jobs WHERE owner = $1", name);
    use->jobs += sum(reading, "SELECT sum(length(text)) FROM mail WHERE " OF_ACCOUNT, account);
    use->all_uploads = sum(reading,
                           "SELECT sum((SELECT length(data) FROM blobs WHERE hash = uploads.hash))"
                           " FROM uploads WHERE owner = $1",
                           name);
    use->projects = use->all_uploads + sum(reading, SUM_HOLDINGS("tree"), account);
    use->clones = sum(reading, SUM_HOLDINGS("clone"), account);
    use->memories = sum(reading, "SELECT sum(size) FROM memory_versions WHERE author = $1", name);
    use->memories += sum(
        reading, "SELECT sum(size) FROM proposals WHERE state = 'waiting' AND author = $1", name);
    use->objects = sum(reading, "SELECT sum(length(data)) FROM objects WHERE owner = $1", account);
    use->objects += storage_count_files(reading, account).bytes;
    return database_end(reading);
}

static void read_name(void *names, const struct value *row)
{
    list_add(names, row[0].bytes);
}

int storage_list_trees(struct store *store, const struct caller *user, struct list *trees,
                       struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 "SELECT DISTINCT name FROM job_holdings WHERE " OF_ACCOUNT
                 " AND kind = 'tree' ORDER BY name",
                 VALUES(TEXT(user->account)), read_name, trees);
    return database_end(reading);
}

struct contents {
    struct tree *tree; /* the one that is being added */
    struct map seen;
    int64_t bytes;
};

static void add_content(void *context, const char *path)
{
    struct contents *contents = context;
    const struct entry *entry = tree_find(contents->tree, path);
    if (entry && map_add(&contents->seen, hash_hex(&entry->hash).text))
        contents->bytes += entry->size;
}

/* Most of a user's trees are nearly the same, so only their differences are looked up. */
static int add_tree(struct store *store, const char *hex, struct contents *contents,
                    struct error *err)
{
    struct hash hash;
    struct tree *tree = NULL, *previous = contents->tree;
    if (!hash_parse(hex, &hash))
        return 0;
    if (tree_load(&store->blobs, &hash, &tree, err) < 0)
        return err->kind == ERR_NOT_FOUND ? 0 : -1;
    contents->tree = tree;
    tree_compare(previous, tree, add_content, contents);
    tree_drop(previous);
    return 0;
}

int storage_measure_trees(struct store *store, const struct list *trees, int64_t *bytes,
                          struct error *err)
{
    struct contents contents = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < trees->count; i++)
        result = add_tree(store, trees->items[i], &contents, err);
    *bytes = contents.bytes;
    tree_drop(contents.tree);
    map_release(&contents.seen, NULL);
    return result;
}

int64_t storage_total(const struct storage_use *use)
{
    return use->jobs + use->projects + use->clones + use->memories + use->objects;
}

int64_t storage_unused_uploads(const struct storage_use *use)
{
    return MAX(use->all_uploads - use->projects, 0);
}

static void read_job(void *jobs, const struct value *row)
{
    cJSON *job = json_push(jobs);
    json_set_string(job, "id", job_id_of(row[0].bytes));
    json_set_number(job, "bytes", row[1].real);
}

int storage_list_largest(struct store *store, const char *user, cJSON *jobs, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 "SELECT key, bytes + coalesce((SELECT sum(bytes) FROM jobs child"
                 "  WHERE child.key > jobs.key || '~' AND child.key < jobs.key || '~~'), 0)"
                 " FROM jobs WHERE owner = $1 AND bytes IS NOT NULL AND " IS_NO_SUBAGENT
                 " ORDER BY 2 DESC, 1 LIMIT $2",
                 VALUES(TEXT(user), INTEGER(LARGEST_JOBS)), read_job, jobs);
    return database_end(reading);
}

static void read_clone(void *names, const struct value *row)
{
    map_add(names, row[0].bytes);
}

int storage_list_clones(struct store *store, struct map *names, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT DISTINCT name FROM job_holdings WHERE kind = 'clone'", NULL,
                 read_clone, names);
    return database_end(reading);
}

int storage_list_users(struct store *store, struct list *users, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT name FROM users ORDER BY name", NULL, read_name, users);
    return database_end(reading);
}

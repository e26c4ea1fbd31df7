/* Reads memory files and their versions. */
#include "base/path.h"
#include "store/memory/sql.h"

/* Undoes GROUP_FOLDER. */
static char *group_of_folder(const char *name)
{
    struct buf group = {0};
    for (const char *at = name; *at; at++) {
        if (starts_with(at, "%2F") || starts_with(at, "%25")) {
            at += 2;
            buf_putc(&group, *at == 'F' ? '/' : '%');
        } else if (*at != '%') {
            buf_putc(&group, *at);
        }
    }
    return buf_detach(&group);
}

bool memory_needs_review(const struct memory_user *user, const char *folder, bool has_users)
{
    const char *name = path_inside(folder, MEMORIES);
    if (!name)
        return false;
    const char *default_rule = has_users && streq(name, "all") ? "review" : "open";
    char *group = group_of_folder(name);
    bool needs_review = streq(json_string(user->rules, group, default_rule), "review");
    free(group);
    return needs_review;
}

struct space_reader {
    const struct memory_user *user;
    cJSON *spaces;
};

static void read_space(void *context, const struct value *row)
{
    struct space_reader *reader = context;
    cJSON *space = json_push(reader->spaces);
    json_set_string(space, "path", row[0].bytes);
    json_set_bool(space, "writable", row[1].integer);
    json_set_bool(space, "review", memory_needs_review(reader->user, row[0].bytes, row[3].integer));
    json_set_number(space, "writes", row[2].real);
}

#define SELECT_SPACES                                                                              \
    "SELECT s.folder, s.writable, coalesce(m.writes, 0),"                                          \
    " CASE WHEN EXISTS (SELECT 1 FROM users) THEN 1 ELSE 0 END"                                    \
    " FROM s LEFT JOIN memory_spaces m ON m.space = s.space"

int store_memory_space(struct store *store, const struct memory_user *user, const char *folder,
                       cJSON *spaces, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    int64_t found = database_run(reading, WITH_SPACES_AT SELECT_SPACES " WHERE s.folder = $4",
                                 VALUES(PATH_VALUES(user, folder)), read_space,
                                 &(struct space_reader){user, spaces});
    return database_end(reading) < 0 ? -1 : found > 0;
}

int store_memory_spaces(struct store *store, const struct memory_user *user, cJSON *spaces,
                        struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, WITH_SPACES SELECT_SPACES " ORDER BY s.folder", VALUES(USER_VALUES(user)),
                 read_space, &(struct space_reader){user, spaces});
    return database_end(reading);
}

struct memory_version memory_version_of(const struct value *row)
{
    struct memory_version found = {.entry = {.path = row[0].bytes,
                                             .mode = (uint32_t)row[1].integer,
                                             .size = (uint32_t)row[2].integer},
                                   .version = row[4].integer,
                                   .time = row[5].real,
                                   .author = row[6].bytes,
                                   .job = row[7].bytes,
                                   .scope = row[8].bytes};
    if (row[3].size == sizeof(struct hash))
        memcpy(&found.entry.hash, row[3].bytes, sizeof(struct hash));
    return found;
}

struct version_reader {
    memory_function *each;
    void *context;
};

static void read_version(void *context, const struct value *row)
{
    struct version_reader *reader = context;
    struct memory_version found = memory_version_of(row);
    reader->each(reader->context, &found);
}

static int64_t read_versions(struct store *store, const char *sql, const struct value *values,
                             struct version_reader reader, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    int64_t count = database_run(reading, sql, values, read_version, &reader);
    return database_end(reading) < 0 ? -1 : count;
}

int store_memory_files(struct store *store, const struct memory_user *user, const char *path,
                       memory_function *each, void *context, struct error *err)
{
    static const char sql[] = WITH_SPACES_AT
        "SELECT " VERSION_COLUMNS " FROM s CROSS JOIN memory_heads m CROSS JOIN memory_versions v"
        " WHERE m.space = s.space AND " VERSION_OF_HEAD " AND m.path >= $4 AND m.path < $4 || '0'"
        " AND (m.path = $4 OR m.path > $4 || '/') AND " SEEN_FROM(
            "$3") " ORDER BY v.path, v.version";
    int64_t count = read_versions(store, sql, VALUES(PATH_VALUES(user, path)),
                                  (struct version_reader){each, context}, err);
    return count < 0 ? -1 : 0;
}

int store_memory_before_call(struct store *store, const struct memory_user *user, const char *path,
                             memory_function *each, void *context, struct error *err)
{
    static const char sql[] = WITH_SPACES_AT
        "SELECT own.path, v.mode, v.size, v.hash, v.version, v.time, v.author, v.job,"
        " v.scope FROM memory_versions own LEFT JOIN memory_versions v"
        " ON v.space = own.space AND v.path = own.path"
        " AND coalesce(own.operation, '') <> 'created' AND v.version ="
        " (SELECT max(version) FROM memory_versions WHERE space = own.space"
        " AND path = own.path AND version < own.version AND scope IN ('', $3))"
        " WHERE own.job = $2 AND own.call = $7 AND own.space IN (SELECT space FROM s)"
        " AND substr(own.path, 1, length($4) + 1) = $4 || '/'";
    int64_t count = read_versions(store, sql, VALUES(PATH_VALUES(user, path), TEXT(user->call)),
                                  (struct version_reader){each, context}, err);
    return count < 0 ? -1 : 0;
}

static int no_such_file(const char *path, struct error *err)
{
    return error_set(err, ERR_NOT_FOUND, "`reins memory ls` lists the files.",
                     "%.300s does not exist", path);
}

#define SELECT_LOG                                                                                 \
    WITH_SPACES_AT "SELECT " VERSION_COLUMNS " FROM s CROSS JOIN memory_versions v"                \
                   " WHERE v.space = s.space AND v.path = $4"                                      \
                   " AND (s.scope IS NULL OR v.scope IN ('', s.scope))"

int store_memory_log(struct store *store, const struct memory_user *user, const char *path,
                     memory_function *each, void *context, struct error *err)
{
    int64_t count =
        read_versions(store, SELECT_LOG " ORDER BY v.version DESC", VALUES(PATH_VALUES(user, path)),
                      (struct version_reader){each, context}, err);
    if (count < 0)
        return -1;
    return count ? 0 : no_such_file(path, err);
}

struct found_version {
    struct memory_version version;
    char **scope;
};

static void keep_version(void *context, const struct value *row)
{
    struct found_version *found = context;
    found->version = memory_version_of(row);
    if (found->scope)
        string_set(found->scope, found->version.scope);
}

int memory_find(struct connection *connection, const struct memory_user *user, const char *path,
                int64_t *version, struct entry *entry, char **scope, struct error *err)
{
    static const char sql[] = SELECT_LOG
        " AND (v.version = $7 OR $7 = 0 AND EXISTS (SELECT 1 FROM memory_heads m"
        " WHERE " VERSION_OF_HEAD " AND " SEEN_FROM("$3") ")) ORDER BY v.version DESC LIMIT 1";
    struct found_version newest = {.scope = scope};
    database_run(connection, sql, VALUES(PATH_VALUES(user, path), INTEGER(*version)), keep_version,
                 &newest);
    struct memory_version found = newest.version;
    if (!found.entry.mode && *version)
        return error_set(err, ERR_NOT_FOUND, "`reins memory log` lists the versions.",
                         found.version ? "version %lld of %.300s is its deletion"
                                       : "there is no version %lld of %.300s",
                         (long long)*version, path);
    if (!found.entry.mode)
        return no_such_file(path, err);
    *version = found.version;
    *entry = found.entry;
    entry->path = path;
    return 0;
}

int store_memory_read(struct store *store, const struct memory_user *user, const char *path,
                      int64_t *version, struct buf *content, struct error *err)
{
    struct entry entry;
    struct error missing;
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    int result = memory_find(reading, user, path, version, &entry, NULL, &missing);
    if (database_end(reading) < 0)
        return -1;
    if (result == 0)
        return store->blobs.get(&store->blobs, &entry.hash, content, err);
    *err = missing;
    return -1;
}

int store_memory_adopt(struct store *store, const char *earlier, const char *scope,
                       struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    int64_t found = database_run(reading,
                                 "SELECT 1 FROM jobs WHERE scope = $1 UNION ALL"
                                 " SELECT 1 FROM memory_versions WHERE scope = $1"
                                 " LIMIT 1",
                                 VALUES(TEXT(earlier)), NULL, NULL);
    int result = database_end(reading);
    if (result < 0 || !found)
        return result;
    /* Where both scopes have a file, the newer version stays. */
    static const char *const statements[] = {
        ("DELETE FROM memory_heads WHERE scope IN ($1, $2) AND EXISTS ("
         " SELECT 1 FROM memory_heads m WHERE m.scope IN ($1, $2)"
         " AND m.space = memory_heads.space AND m.path = memory_heads.path"
         " AND m.version > memory_heads.version)"),
        "UPDATE memory_heads SET scope = $2 WHERE scope = $1",
        "UPDATE memory_versions SET scope = $2 WHERE scope = $1",
        "UPDATE jobs SET scope = $2 WHERE scope = $1"};
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    for (size_t i = 0; i < COUNT(statements); i++)
        database_run(writing, statements[i], VALUES(TEXT(earlier), TEXT(scope)), NULL, NULL);
    database_run(writing, "UPDATE memory_spaces SET writes = writes + 1", NULL, NULL, NULL);
    return database_end(writing);
}

const char *memory_job_id(const char *key)
{
    return key && job_key_parse(key).kind == JOB_KEY_OWNED ? job_id_of(key) : key;
}

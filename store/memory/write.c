/* Writes memory files. Every change, from an agent or a person, goes through memory_submit. */
#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "config/secret_cache.h"
#include "store/audit.h"
#include "store/memory/sql.h"

struct write {
    struct store *store;
    struct connection *connection;
    const struct memory_user *user;   /* whose permissions apply */
    const struct memory_user *author; /* differs from `user` when a proposal is accepted */
    struct memory_change *change;
    char *scope; /* of the new version; NULL until it is chosen */
    /* Filled in by the checks. */
    char *folder, *space;
    bool writable, has_users, is_store;
    int64_t files, bytes;
    /* The file as the user sees it. */
    struct entry current;
    int64_t current_version;
    char *current_scope, *current_id;
    bool current_is_own;
};

static void read_number(void *number, const struct value *row)
{
    *(int64_t *)number = row[0].integer;
}

static int64_t select_number(struct write *w, const char *sql, const struct value *values)
{
    int64_t number = 0;
    database_run(w->connection, sql, values, read_number, &number);
    return number;
}

const char *skill_name_problem(const char *name, size_t size)
{
    bool fits = size && size <= 64 && strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-") >= size;
    if (fits && *name != '-' && name[size - 1] != '-' && !memmem(name, size, "--", 2))
        return NULL;
    return "a skill's name has 1 to 64 lower-case letters, digits and single inner hyphens";
}

static const char *name_problem(const char *path)
{
    if (strlen(path) > MAX_MEMORY_PATH)
        return "is longer than 255 bytes";
    for (const char *at = path; *at; at++)
        if ((uint8_t)*at < ' ' || *at == 0x7f)
            return "has a control character";
    if (!utf8_valid(path, strlen(path)))
        return "is not UTF-8";
    return *path == '/' ? path_problem(path + 1) : "does not begin with /";
}

static int check_store_path(struct write *w, struct error *err)
{
    const char *path = w->change->entry.path, *file = strchr(path + strlen(STORES "/"), '/');
    const char *problem = file ? memory_store_path_problem(file) : "is outside every memory store";
    if (problem)
        return error_set(err, ERR_USAGE, "Choose another path.", "the path %.300s %s", path,
                         problem);
    w->folder = xmemdup(path, (size_t)(file - path));
    w->is_store = true;
    return 0;
}

/* The path of a memory or a skill has the form /TOP/NAME/FILE. */
static int check_path(struct write *w, struct error *err)
{
    const char *path = w->change->entry.path, *problem = name_problem(path);
    if (starts_with(path, STORES "/"))
        return check_store_path(w, err);
    if (problem)
        return error_set(err, ERR_USAGE, "Choose a plainer name.", "the path %.300s %s", path,
                         problem);
    bool is_skill = path_inside(path, SKILLS) || path_inside(path, OWN_SKILLS);
    const char *name = strchr(path + 1, '/'), *file = name ? strchr(name + 1, '/') : NULL;
    if (is_skill && w->user->job)
        return error_set(err, ERR_DENIED, "Copy it elsewhere to change it.",
                         "%s cannot be changed: skills are read-only", path);
    if (!file || (!is_skill && !path_inside(path, MEMORIES)))
        return error_set(err, ERR_USAGE,
                         is_skill ? "Use a path such as /skills/NAME/SKILL.md."
                                  : "Use a path such as /memories/me/notes.md.",
                         "there can be no file at %s", path);
    problem = is_skill ? skill_name_problem(name + 1, (size_t)(file - name - 1)) : NULL;
    if (problem)
        return error_set(err, ERR_USAGE, NULL, "%s: %s", path, problem);
    w->folder = xmemdup(path, (size_t)((is_skill ? name : file) - path));
    return 0;
}

static void read_space(void *context, const struct value *row)
{
    struct write *w = context;
    string_set(&w->space, row[0].bytes);
    w->writable = row[1].integer;
    w->has_users = row[2].integer;
}

/* A person may still delete from an archived store. */
static int check_store_permission(const struct write *w, struct error *err)
{
    if (!w->space)
        return error_set(err, ERR_NOT_FOUND, NULL, "there is no memory store at %.300s", w->folder);
    if (w->writable || (!w->user->job && !w->change->entry.mode))
        return 0;
    return error_set(err, ERR_USAGE, NULL, "%s is archived, which makes it read-only", w->folder);
}

static int check_permission(struct write *w, struct error *err)
{
    database_run(w->connection,
                 WITH_SPACES_AT "SELECT space, writable,"
                                " CASE WHEN EXISTS (SELECT 1 FROM users) THEN 1 ELSE 0 END"
                                " FROM s WHERE folder = $4",
                 VALUES(PATH_VALUES(w->user, w->folder)), read_space, w);
    if (w->is_store)
        return check_store_permission(w, err);
    /* The operator may write to a group's memory before the group has members. */
    if (!w->space && !w->user->name && !w->user->job) {
        w->space = xstrdup(w->folder);
        w->writable = true;
    }
    if (!w->space)
        return error_set(err, ERR_NOT_FOUND, "Use /memories/me, or another folder that is there.",
                         "there is no %s for you", w->folder);
    if (w->writable)
        return 0;
    if (streq(w->folder, SKILLS))
        return error_set(err, ERR_DENIED, "Add a skill of your own, in /my-skills.",
                         "only an admin may change %s", w->folder);
    return error_set(err, ERR_DENIED, "Use /memories/me.",
                     "only an admin or a member of a group may change %s", w->folder);
}

static void read_current(void *context, const struct value *row)
{
    struct write *w = context;
    struct memory_version current = memory_version_of(row);
    w->current = current.entry;
    w->current_version = current.version;
    w->current_scope = xstrdup(current.scope);
    w->current_id = xstrdup(row[10].bytes);
    w->current_is_own = row[9].bytes && current.job && streq(current.job, w->user->job);
}

static void find_current(struct write *w)
{
    database_run(
        w->connection,
        "SELECT " VERSION_COLUMNS ", v.call, v.memory FROM memory_heads m JOIN memory_versions v"
        " ON " VERSION_OF_HEAD " WHERE m.space = $1 AND m.path = $2"
        " AND (m.scope IN ('', $3) OR CAST($3 AS TEXT) IS NULL AND m.mode <> 0)"
        " ORDER BY m.version DESC LIMIT 1",
        VALUES(TEXT(w->space), TEXT(w->change->entry.path), TEXT(w->user->scope)), read_current, w);
}

/* When a person edits a note that belongs to one project, it stays in that project's scope. */
static const char *choose_scope(struct write *w)
{
    if (!path_inside(w->folder, MEMORIES))
        return EVERY_PROJECT;
    if (w->user->scope)
        return w->user->scope;
    bool is_for_all =
        !w->current.mode || select_number(w,
                                          "SELECT version FROM memory_heads WHERE space = $1"
                                          " AND path = $2 AND scope = '' AND mode <> 0",
                                          VALUES(TEXT(w->space), TEXT(w->change->entry.path)));
    return is_for_all ? EVERY_PROJECT : w->current_scope;
}

/* Detects a repeated write. A repeated scan of a VM has a new call id, so it is recognised by its
 * content. */
static bool was_done_before(struct write *w)
{
    struct memory_change *change = w->change;
    const struct entry *entry = &change->entry;
    if (!w->user->job)
        return false;
    if (w->current_is_own && entry_same(&w->current, entry)) {
        change->version = w->current_version;
        return true;
    }
    change->version =
        select_number(w,
                      "SELECT version FROM memory_versions"
                      " WHERE job = $1 AND call = $2 AND path = $3 AND hash = $4 AND mode = $5",
                      VALUES(TEXT(w->user->job), TEXT(w->user->call), TEXT(entry->path),
                             HASH(entry->hash), INTEGER(entry->mode)));
    if (!change->version)
        change->proposal = select_number(
            w,
            "SELECT id FROM proposals WHERE job = $1 AND path = $2 AND mode = $3 AND (call = $4"
            " AND (hash = $5 OR expected <> $6) OR state = 'waiting' AND hash = $5 AND expected = "
            "$6)",
            VALUES(TEXT(w->user->job), TEXT(entry->path), INTEGER(entry->mode), TEXT(w->user->call),
                   HASH(entry->hash), INTEGER(change->expected)));
    return change->version || change->proposal;
}

int memory_is_stale(const char *path, int64_t expected, int64_t now, struct error *err)
{
    if (!now)
        return error_set(err, ERR_CONFLICT, "Write it again if it should still exist.",
                         "%s has been deleted since it was read", path);
    if (!expected)
        return error_set(err, ERR_CONFLICT, "Read it, then make the change again.",
                         "%s exists, in version %lld, and has not been read", path, (long long)now);
    return error_set(err, ERR_CONFLICT, "Read it again, then make the change again.",
                     "%s has changed since it was read: version %lld is now %lld", path,
                     (long long)expected, (long long)now);
}

static int check_version(const struct write *w, struct error *err)
{
    const struct memory_change *change = w->change;
    int64_t now = w->current.mode ? w->current_version : 0;
    if (change->expected != ANY_VERSION && change->expected != now)
        return memory_is_stale(change->entry.path, change->expected, now, err);
    if (now || change->entry.mode)
        return 0;
    return error_set(err, ERR_NOT_FOUND, NULL, "%s does not exist", change->entry.path);
}

/* Whether the path is a folder or lies below a file. A file for every project must not conflict
 * with the files of any project. */
static bool has_path_conflict(struct write *w)
{
    const char *path = w->change->entry.path;
    struct value scope = TEXT(*w->scope ? w->scope : NULL);
    bool found = select_number(w,
                               "SELECT version FROM memory_heads m WHERE space = $1 AND path >"
                               " $2 || '/' AND path < $2 || '0' AND " SEEN_FROM("$3") " LIMIT 1",
                               VALUES(TEXT(w->space), TEXT(path), scope));
    char *parent = xstrdup(path);
    for (char *slash; !found && (slash = strrchr(parent + strlen(w->folder) + 1, '/'));) {
        *slash = '\0';
        found = select_number(w,
                              "SELECT version FROM memory_heads m"
                              " WHERE space = $1 AND path = $2 AND " SEEN_FROM("$3"),
                              VALUES(TEXT(w->space), TEXT(parent), scope));
    }
    free(parent);
    return found;
}

static void read_totals(void *context, const struct value *row)
{
    struct write *w = context;
    w->files = row[0].integer;
    w->bytes = row[1].integer;
}

/* Each project has its own quota, so that one project cannot fill a folder for the others. */
static void count_other_files(struct write *w)
{
    database_run(w->connection,
                 "SELECT count(*), CAST(coalesce(sum(size), 0) AS BIGINT) FROM memory_heads"
                 " WHERE space = $1 AND scope IN ('', $2) AND mode <> 0",
                 VALUES(TEXT(w->space), TEXT(w->scope)), read_totals, w);
    if (w->current.mode && (!*w->current_scope || streq(w->current_scope, w->scope))) {
        w->files--;
        w->bytes -= w->current.size;
    }
}

static int check_space(struct write *w, struct error *err)
{
    const struct entry *entry = &w->change->entry;
    if (!entry->mode)
        return 0;
    if (entry->mode == MODE_LINK || entry->size > LIMIT_MEMORY_FILE)
        return error_set(err, ERR_USAGE, NULL, "%s must be a plain file of at most 1 MiB",
                         entry->path);
    count_other_files(w);
    size_t max_bytes = w->is_store ? MAX_STORE_BYTES : MAX_SPACE_BYTES;
    if (w->files >= MAX_SPACE_FILES || w->bytes + entry->size > (int64_t)max_bytes)
        return error_set(err, ERR_USAGE, "Delete or shorten some files.",
                         "%s does not fit: %s holds at most 2,000 files and %zu MiB", entry->path,
                         w->folder, max_bytes / MIB);
    if (has_path_conflict(w))
        return error_set(err, ERR_USAGE, "Choose another path.",
                         "%s is a folder, or lies below a file", entry->path);
    return 0;
}

static void audit(struct write *w, const char *what, const char *number_name, int64_t number)
{
    const struct entry *entry = &w->change->entry;
    cJSON *data = audit_data("path", entry->path, "sha256",
                             entry->mode ? hash_hex(&entry->hash).text : NULL, NULL);
    json_set_number(data, number_name, (double)number);
    json_set_bool(data, "deleted", !entry->mode);
    audit_write(w->store, w->connection, w->author->job, w->user->name, what, data);
}

static int propose(struct write *w, struct error *err)
{
    const struct entry *entry = &w->change->entry;
    if (select_number(w, "SELECT count(*) FROM proposals WHERE state = 'waiting' AND space = $1",
                      VALUES(TEXT(w->space))) >= MAX_SPACE_PROPOSALS)
        return error_set(err, ERR_USAGE, "A person must decide on some of them first.",
                         "%s has 200 proposals waiting", w->folder);
    w->change->proposal = select_number(
        w,
        "INSERT INTO proposals (space, path, mode, size, hash, expected, time, author, job, call,"
        " state, scope) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, 'waiting', $11)"
        " RETURNING id",
        VALUES(TEXT(w->space), TEXT(entry->path), INTEGER(entry->mode), INTEGER(entry->size),
               HASH(entry->hash), INTEGER(w->change->expected), REAL(clock_wall()),
               TEXT(w->user->name), TEXT(w->user->job), TEXT(w->user->call), TEXT(w->scope)));
    audit(w, "memory_proposal", "proposal", w->change->proposal);
    return 0;
}

/* In a memory store, versions are numbered across all files, so that a number is not used again
 * after a rename or a redaction. */
static int64_t next_version(struct write *w)
{
    if (w->is_store)
        return 1 + select_number(w, "SELECT writes FROM memory_spaces WHERE space = $1",
                                 VALUES(TEXT(w->space)));
    return 1 + select_number(w,
                             "SELECT version FROM memory_versions WHERE space = $1"
                             " AND path = $2 ORDER BY version DESC LIMIT 1",
                             VALUES(TEXT(w->space), TEXT(w->change->entry.path)));
}

static char *id_for_version(const struct write *w, const char *prefix)
{
    char *seed = xformat("%s %s %lld", prefix, w->space, (long long)w->change->version);
    struct hash hash = hash_of(seed, strlen(seed));
    free(seed);
    return xformat("%s_%.24s", prefix, hash_hex(&hash).text);
}

/* Gives a version in a memory store its ids. The audit gets only those, since a redaction could not
 * remove a path or a hash from there. */
static void identify_version(struct write *w)
{
    const struct memory_change *change = w->change;
    const char *earlier = w->current.mode ? w->current_id : change->renamed;
    const char *operation = earlier ? "modified" : "created";
    char *id = id_for_version(w, "memver"), *actor = memory_actor(w->author);
    char *memory = earlier ? xstrdup(earlier) : id_for_version(w, "mem");
    database_send(w->connection,
                  "UPDATE memory_versions SET id = $4, memory = $5, operation = $6, actor = $7"
                  " WHERE space = $1 AND path = $2 AND version = $3",
                  VALUES(TEXT(w->space), TEXT(change->entry.path), INTEGER(change->version),
                         TEXT(id), TEXT(memory), TEXT(change->entry.mode ? operation : "deleted"),
                         TEXT(actor)));
    cJSON *data = audit_data("path", w->folder, "memory", memory, NULL);
    json_set_number(data, "version", (double)change->version);
    json_set_bool(data, "deleted", !change->entry.mode);
    audit_write(w->store, w->connection, w->author->job, w->user->name, "memory", data);
    free(id);
    free(actor);
    free(memory);
}

static void add_version(struct write *w)
{
    const struct entry *entry = &w->change->entry;
    struct value space = TEXT(w->space), path = TEXT(entry->path), scope = TEXT(w->scope);
    int64_t version = next_version(w);
    w->change->version = version;
    w->change->is_for_one_project = *w->scope;
    database_send(
        w->connection,
        "INSERT INTO memory_versions (space, path, version, mode, size, hash, time, author, job,"
        " call, scope) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
        VALUES(space, path, INTEGER(version), INTEGER(entry->mode), INTEGER(entry->size),
               HASH(entry->hash), REAL(timestamp_round(clock_wall())), TEXT(w->author->name),
               TEXT(w->author->job), TEXT(w->author->call), scope));
    if (w->is_store)
        identify_version(w);
    else
        audit(w, "memory", "version", version);
    database_send(w->connection,
                  "DELETE FROM memory_heads WHERE space = $1 AND path = $2 AND $3 IN (scope, '')",
                  VALUES(space, path, scope));
    database_send(
        w->connection, "INSERT INTO memory_heads VALUES ($1, $2, $3, $4, $5, $6)",
        VALUES(space, scope, path, INTEGER(version), INTEGER(entry->mode), INTEGER(entry->size)));
    database_send(w->connection,
                  "INSERT INTO memory_spaces VALUES ($1, 1) ON CONFLICT (space) DO UPDATE"
                  " SET writes = memory_spaces.writes + 1",
                  VALUES(space));
}

static int apply_change(struct write *w, struct error *err)
{
    struct memory_change *change = w->change;
    if (check_path(w, err) < 0 || check_permission(w, err) < 0)
        return -1;
    find_current(w);
    if (!w->scope)
        w->scope = xstrdup(choose_scope(w));
    if (was_done_before(w))
        return 0;
    if (check_version(w, err) < 0 || check_space(w, err) < 0)
        return -1;
    if (change->content && change->entry.mode)
        store_blob_add(w->connection, &(struct blob){change->entry.hash, *change->content});
    if (w->user->job && memory_needs_review(w->user, w->folder, w->has_users))
        return propose(w, err);
    add_version(w);
    return 0;
}

bool memory_submit(struct store *store, struct connection *writing, const struct memory_user *user,
                   const struct memory_user *author, const char *scope,
                   struct memory_change *change)
{
    struct write w = {.store = store,
                      .connection = writing,
                      .user = user,
                      .author = author,
                      .change = change,
                      .scope = xstrdup(scope)};
    struct entry *entry = &change->entry;
    if (!entry->mode) {
        *entry = (struct entry){.path = entry->path};
    } else if (change->content) {
        entry->size = (uint32_t)MIN(change->content->size, UINT32_MAX);
        entry->hash = hash_of(buf_text(change->content), change->content->size);
    }
    int result = apply_change(&w, &change->refusal);
    free(w.folder);
    free(w.space);
    free(w.scope);
    free(w.current_scope);
    free(w.current_id);
    return result == 0;
}

int memory_commit(struct connection *writing, const struct error *refusal, struct error *err)
{
    if (database_end(writing) < 0)
        return -1;
    if (!refusal || !refusal->kind)
        return 0;
    *err = *refusal;
    return -1;
}

static bool fits_store(const struct buf *content)
{
    return content->size <= MAX_STORE_FILE && utf8_valid(buf_text(content), content->size) &&
           !memchr(buf_text(content), 0, content->size);
}

/* Every version is kept and other jobs can read it, so a secret must never be stored. */
int memory_check_content(struct store *store, struct memory_change *change, struct error *err)
{
    const struct entry *entry = &change->entry;
    if (!entry->mode || change->refusal.kind || entry->size > LIMIT_MEMORY_FILE)
        return 0;
    struct buf stored = {0};
    const struct buf *content = change->content ? change->content : &stored;
    int result = change->content ? 0 : store->blobs.get(&store->blobs, &entry->hash, &stored, err);
    if (secrets_found(entry->path, strlen(entry->path)) ||
        secrets_found(content->data, content->size))
        error_fill(&change->refusal, ERR_USAGE, "Leave the secret out.", "%.300s holds a secret",
                   entry->path);
    else if (path_inside(entry->path, STORES) && (entry->mode == MODE_LINK || !fits_store(content)))
        error_fill(&change->refusal, ERR_USAGE, "Use several small files of text.",
                   "%.300s must be a file of UTF-8 text, with no NUL and at most 102,400 bytes",
                   entry->path);
    buf_release(&stored);
    return result;
}

int store_memory_write(struct store *store, const struct memory_user *user,
                       struct memory_change *changes, size_t count, bool whole, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (memory_check_content(store, &changes[i], err) < 0)
            return -1;
        if (whole && changes[i].refusal.kind) {
            *err = changes[i].refusal;
            return -1;
        }
    }
    const struct error *refusal = NULL;
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    database_run(writing, "SAVEPOINT whole", NULL, NULL, NULL);
    /* Deletions go first, since they may free a path or space that the other changes need. */
    for (int deleting = 1; deleting >= 0; deleting--)
        for (size_t i = 0; !refusal && i < count; i++)
            if ((changes[i].entry.mode == 0) == deleting && !changes[i].refusal.kind &&
                !memory_submit(store, writing, user, user, NULL, &changes[i]) && whole)
                refusal = &changes[i].refusal;
    if (refusal)
        database_run(writing, "ROLLBACK TO SAVEPOINT whole", NULL, NULL, NULL);
    return memory_commit(writing, refusal, err);
}

int store_memory_restore(struct store *store, const struct memory_user *user, const char *path,
                         int64_t *version, struct error *err)
{
    struct memory_change change = {.expected = ANY_VERSION};
    char *scope = NULL;
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    if (memory_find(writing, user, path, version, &change.entry, &scope, &change.refusal) == 0 &&
        memory_submit(store, writing, user, user, scope, &change))
        *version = change.version;
    free(scope);
    return memory_commit(writing, &change.refusal, err);
}

void store_memory_forget_calls(struct connection *writing, const char *job)
{
    database_run(writing, "UPDATE memory_versions SET call = NULL WHERE job = $1",
                 VALUES(TEXT(job)), NULL, NULL);
    database_run(writing, "UPDATE proposals SET call = NULL WHERE job = $1", VALUES(TEXT(job)),
                 NULL, NULL);
}

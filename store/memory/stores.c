#include "store/memory/stores.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "store/audit.h"
#include "store/memory/sql.h"

/* $1 is the store's id. */
#define FOLDER "'" STORES "/' || $1"
#define SELECT_ROWS                                                                                \
    "SELECT v.id, v.memory, substr(v.path, length(" FOLDER                                         \
    ") + 1), v.operation, v.mode, v.size, v.hash, v.time,"                                         \
    " (SELECT time FROM memory_versions WHERE space = $1 AND memory = v.memory ORDER BY version "  \
    "LIMIT 1),"                                                                                    \
    " v.actor, v.redacted, v.redacted_by FROM "
#define SELECT_VERSIONS SELECT_ROWS "memory_versions v WHERE v.space = $1"
#define SELECT_MEMORIES                                                                            \
    SELECT_ROWS "memory_heads m JOIN memory_versions v ON " VERSION_OF_HEAD                        \
                " WHERE m.space = $1 AND m.mode <> 0"

struct store_id memory_store_at(const char *path)
{
    struct store_id id = {0};
    const char *rest = or_empty(path_inside(path, STORES));
    snprintf(id.text, sizeof id.text, "%.*s", (int)strcspn(rest, "/"), rest);
    return id;
}

static bool has_invisible_character(const char *text)
{
    int code;
    PCRE2_SIZE offset;
    pcre2_code *pattern = pcre2_compile((PCRE2_SPTR) "[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]",
                                        PCRE2_ZERO_TERMINATED, PCRE2_UTF, &code, &offset, NULL);
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    code = pcre2_match(pattern, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0, match, NULL);
    pcre2_match_data_free(match);
    pcre2_code_free(pattern);
    return code != PCRE2_ERROR_NOMATCH;
}

const char *memory_store_path_problem(const char *path)
{
    size_t parts = 0;
    for (const char *at = path; *at; at++)
        parts += *at == '/';
    if (*path != '/')
        return "does not begin with /";
    if (strlen(path) > MAX_STORE_PATH)
        return "is longer than 1,024 bytes";
    if (parts > MAX_STORE_PATH_PARTS)
        return "has more than 20 parts";
    if (!utf8_valid(path, strlen(path)) || has_invisible_character(path))
        return "has a control or format character, or is not UTF-8";
    return path[1] == '/' ? "has an empty part" : path_problem(path + 1);
}

char *memory_actor(const struct memory_user *user)
{
    if (user->api_key)
        return xformat("key:%s", user->api_key);
    if (!user->job)
        return xformat("user:%s", or_empty(user->name));
    char *root = job_key_root(user->job), *actor = xformat("session:%s", job_id_of(root));
    free(root);
    return actor;
}

static void add_row(void *rows, const struct value *row)
{
    cJSON *item = json_push(rows);
    json_set_string(item, "id", row[0].bytes);
    json_set_string(item, "memory", row[1].bytes);
    json_set_string(item, "path", row[11].bytes ? NULL : row[2].bytes);
    json_set_string(item, "operation", row[3].bytes);
    if (row[4].integer && row[6].size == sizeof(struct hash)) {
        json_set_number(item, "mode", row[4].real);
        json_set_number(item, "size", row[5].real);
        json_set_string(item, "sha256", hash_hex(row[6].bytes).text);
    }
    json_set_number(item, "time", row[7].real);
    json_set_number(item, "created", row[8].real);
    json_set_string(item, "actor", row[9].bytes);
    json_set_number(item, "redacted", row[10].real);
    json_set_string(item, "redacted_by", row[11].bytes);
}

/* Returns the first row, or NULL. */
static cJSON *select_row(struct connection *connection, const char *sql,
                         const struct memory_store *in, const char *key)
{
    cJSON *rows = cJSON_CreateArray();
    database_run(connection, sql, VALUES(TEXT(in->id), TEXT(key)), add_row, rows);
    cJSON *row = cJSON_DetachItemFromArray(rows, 0);
    cJSON_Delete(rows);
    return row;
}

static cJSON *find_memory(struct connection *connection, const struct memory_store *in,
                          const char *memory, struct error *err)
{
    cJSON *row = select_row(connection, SELECT_MEMORIES " AND v.memory = $2", in, memory);
    if (!row)
        error_fill(err, ERR_NOT_FOUND, NULL, "%s has no memory \"%.100s\"", in->id, memory);
    return row;
}

static cJSON *find_version(struct connection *connection, const struct memory_store *in,
                           const char *id, struct error *err)
{
    cJSON *row = select_row(connection, SELECT_VERSIONS " AND v.id = $2", in, id);
    if (!row)
        error_fill(err, ERR_NOT_FOUND, NULL, "%s has no memory version \"%.100s\"", in->id, id);
    return row;
}

/* Ends the transaction, and returns the row unless that failed or there is a refusal. */
static cJSON *finish(struct connection *connection, cJSON *row, const struct error *refusal,
                     struct error *err)
{
    if (memory_commit(connection, refusal, err) == 0)
        return row;
    cJSON_Delete(row);
    return NULL;
}

cJSON *memory_store_get(const struct memory_store *in, const char *memory, struct error *err)
{
    struct error missing = {0};
    struct connection *reading = database_begin(in->store->database, ACCESS_READ, err);
    return finish(reading, find_memory(reading, in, memory, &missing), &missing, err);
}

cJSON *memory_store_get_version(const struct memory_store *in, const char *id, struct error *err)
{
    struct error missing = {0};
    struct connection *reading = database_begin(in->store->database, ACCESS_READ, err);
    return finish(reading, find_version(reading, in, id, &missing), &missing, err);
}

struct lister {
    const struct memory_listing *listing;
    cJSON *rows;
    char *last;
    int64_t count;
};

static void list_row(void *context, const struct value *row)
{
    struct lister *lister = context;
    const struct memory_listing *listing = lister->listing;
    const char *path = row[2].bytes;
    const char *slash = listing->is_shallow ? strchr(path + strlen(listing->prefix), '/') : NULL;
    char *item = xmemdup(path, slash ? (size_t)(slash + 1 - path) : strlen(path));
    if (lister->count < listing->limit && !streq(item, lister->last)) {
        if (slash)
            json_set_string(json_push(lister->rows), "path", item);
        else
            add_row(lister->rows, row);
        lister->count++;
    }
    free(lister->last);
    lister->last = item;
}

int memory_store_list(const struct memory_store *in, const struct memory_listing *listing,
                      cJSON *rows, struct error *err)
{
    struct lister lister = {.listing = listing, .rows = rows, .last = xstrdup(listing->after)};
    struct connection *reading = database_begin(in->store->database, ACCESS_READ, err);
    database_run(reading,
                 SELECT_MEMORIES " AND m.path > " FOLDER " || $3"
                                 " AND substr(m.path, length(" FOLDER
                                 ") + 1, length($2)) = $2 ORDER BY m.path LIMIT $4",
                 VALUES(TEXT(in->id), TEXT(listing->prefix),
                        TEXT(or_default(listing->after, listing->prefix)),
                        INTEGER(listing->is_shallow ? MAX_SPACE_FILES : listing->limit)),
                 list_row, &lister);
    free(lister.last);
    return database_end(reading);
}

int memory_store_list_versions(const struct memory_store *in, const struct version_filter *filter,
                               cJSON *rows, struct error *err)
{
    struct connection *reading = database_begin(in->store->database, ACCESS_READ, err);
    database_run(
        reading,
        SELECT_VERSIONS
        " AND v.memory = coalesce($2, v.memory) AND v.operation = coalesce($3, v.operation)"
        " AND v.actor = coalesce($4, v.actor) AND v.time >= $5 AND ($6 = 0 OR v.time <= $6)"
        " AND (CAST($7 AS TEXT) IS NULL OR v.version <"
        " (SELECT version FROM memory_versions WHERE space = $1 AND id = $7))"
        " ORDER BY v.version DESC LIMIT $8",
        VALUES(TEXT(in->id), TEXT(filter->memory), TEXT(filter->operation), TEXT(filter->actor),
               REAL(filter->since), REAL(filter->until), TEXT(filter->after),
               INTEGER(filter->limit)),
        add_row, rows);
    return database_end(reading);
}

/* An edit while it is being made. */
struct editor {
    const struct memory_store *in;
    struct memory_edit *edit;
    struct connection *writing;
    struct memory_change change;
    cJSON *current; /* NULL for a new memory */
};

static char *stored_path(const struct memory_store *in, const char *path)
{
    return xformat(STORES "/%s%s", in->id, path);
}

static int check_edit(const struct memory_store *in, const struct memory_edit *edit,
                      struct error *err)
{
    const char *problem = edit->path ? memory_store_path_problem(edit->path) : NULL;
    if (problem)
        return error_set(err, ERR_USAGE, "Use a path such as /projects/notes.md.",
                         "the path %.300s %s", edit->path, problem);
    char *path = stored_path(in, or_default(edit->path, "/..."));
    struct memory_change change = {.entry = {.path = path, .mode = MODE_FILE},
                                   .content = edit->content ? edit->content : &(struct buf){0}};
    int result = memory_check_content(in->store, &change, err);
    free(path);
    if (result < 0 || !change.refusal.kind)
        return result;
    *err = change.refusal;
    return -1;
}

/* Finds another memory that has the path, or lies above or below it. */
static int check_path_is_free(struct editor *e, const char *path)
{
    cJSON *rows = cJSON_CreateArray();
    database_run(e->writing,
                 SELECT_MEMORIES
                 " AND v.memory <> $3 AND (substr($2 || '/', 1, length(m.path) + 1) = m.path || '/'"
                 " OR m.path > $2 || '/' AND m.path < $2 || '0') ORDER BY m.path LIMIT 1",
                 VALUES(TEXT(e->in->id), TEXT(path), TEXT(or_empty(e->edit->memory))), add_row,
                 rows);
    e->edit->obstacle = cJSON_DetachItemFromArray(rows, 0);
    cJSON_Delete(rows);
    if (!e->edit->obstacle)
        return 0;
    return error_set(&e->change.refusal, ERR_CONFLICT, "Update, rename or delete that memory.",
                     "the path %.300s is taken by the memory at %.300s", e->edit->path,
                     json_string(e->edit->obstacle, "path", ""));
}

static bool is_rename(const struct editor *e)
{
    return e->current && e->edit->path &&
           !streq(e->edit->path, json_string(e->current, "path", ""));
}

static bool changes_nothing(const struct editor *e)
{
    const struct buf *content = e->edit->content;
    if (!e->current || e->edit->deletes || is_rename(e))
        return false;
    struct hash hash = content ? hash_of(buf_text(content), content->size) : e->change.entry.hash;
    return hash_equal(&hash, &e->change.entry.hash);
}

/* A rename leaves no version at the old path. */
static cJSON *submit(struct editor *e)
{
    const struct memory_store *in = e->in;
    database_run(e->writing, "SAVEPOINT edit", NULL, NULL, NULL);
    if (is_rename(e)) {
        database_run(e->writing,
                     "DELETE FROM memory_heads WHERE space = $1 AND path = " FOLDER " || $2",
                     VALUES(TEXT(in->id), TEXT(json_string(e->current, "path", ""))), NULL, NULL);
        e->change.renamed = e->edit->memory;
    }
    if (memory_submit(in->store, e->writing, &in->user, &in->user, NULL, &e->change))
        return select_row(e->writing,
                          SELECT_VERSIONS " AND v.path = $2 ORDER BY v.version DESC LIMIT 1", in,
                          e->change.entry.path);
    database_run(e->writing, "ROLLBACK TO SAVEPOINT edit", NULL, NULL, NULL);
    return NULL;
}

static cJSON *apply_edit(struct editor *e)
{
    const struct memory_edit *edit = e->edit;
    struct entry *entry = &e->change.entry;
    const char *sha256 = json_string(e->current, "sha256", "");
    entry->mode = edit->deletes ? 0 : (uint32_t)json_count(e->current, "mode", MODE_FILE);
    entry->size = (uint32_t)json_count(e->current, "size", 0);
    hash_parse(sha256, &entry->hash);
    if (changes_nothing(e))
        return cJSON_Duplicate(e->current, true);
    if (edit->if_sha256 && !streq(edit->if_sha256, sha256)) {
        error_fill(&e->change.refusal, ERR_CONFLICT, "Read it again, then make the change again.",
                   "%s has changed: its content_sha256 is now %s", edit->memory, sha256);
        return NULL;
    }
    char *path = stored_path(e->in, or_default(edit->path, json_string(e->current, "path", "")));
    entry->path = path;
    cJSON *row = edit->path && check_path_is_free(e, path) < 0 ? NULL : submit(e);
    free(path);
    return row;
}

cJSON *memory_store_edit(const struct memory_store *in, struct memory_edit *edit, struct error *err)
{
    if (check_edit(in, edit, err) < 0)
        return NULL;
    struct editor e = {.in = in,
                       .edit = edit,
                       .writing = database_begin(in->store->database, ACCESS_SYNCED, err),
                       .change = {.content = edit->content, .expected = ANY_VERSION}};
    cJSON *row = select_row(
        e.writing, SELECT_VERSIONS " AND v.job IS NULL AND v.call = $2 AND v.redacted IS NULL", in,
        in->user.call);
    if (!row && edit->memory)
        e.current = find_memory(e.writing, in, edit->memory, &e.change.refusal);
    if (!row && !e.change.refusal.kind)
        row = apply_edit(&e);
    cJSON_Delete(e.current);
    return finish(e.writing, row, &e.change.refusal, err);
}

/* The row stays, under its id instead of its path. `call` goes too, as it may be derived from the
 * content. With no mode, the hash is neither shown nor keeps its blob. */
static void redact_row(struct connection *writing, const struct memory_store *in, const char *id)
{
    char *actor = memory_actor(&in->user);
    database_send(writing,
                  "DELETE FROM memory_heads WHERE space = $1 AND version ="
                  " (SELECT version FROM memory_versions WHERE space = $1 AND id = $2)",
                  VALUES(TEXT(in->id), TEXT(id)));
    database_send(writing,
                  "UPDATE memory_versions SET path = id, mode = 0, size = 0, call = NULL,"
                  " redacted = $3, redacted_by = $4 WHERE space = $1 AND id = $2",
                  VALUES(TEXT(in->id), TEXT(id), REAL(clock_wall()), TEXT(actor)));
    audit_write(in->store, writing, NULL, in->user.name, "memory_redact",
                audit_data("store", in->id, "id", id, NULL));
    free(actor);
}

/* The hash goes last, so that repeating a redaction that was interrupted finishes it. */
static int destroy_content(const struct memory_store *in, const char *id, const struct map *written,
                           struct error *err)
{
    int result = written->count ? memory_free_contents(in->store, written, err) : 0;
    if (result > 0)
        return error_set(err, ERR_UNAVAILABLE, "Redact it again.", "a job is taking a snapshot");
    if (result < 0)
        return -1;
    struct connection *writing = database_begin(in->store->database, ACCESS_SYNCED, err);
    database_send(writing, "UPDATE memory_versions SET hash = $3 WHERE space = $1 AND id = $2",
                  VALUES(TEXT(in->id), TEXT(id), BYTES("", 0)));
    return database_end(writing) < 0 ? -1 : database_scrub(in->store->database, ERASE_WAIT_S, err);
}

cJSON *memory_store_redact(const struct memory_store *in, const char *id, struct error *err)
{
    struct error refusal = {0};
    struct map written = {0};
    struct connection *writing = database_begin(in->store->database, ACCESS_SYNCED, err);
    cJSON *row = find_version(writing, in, id, &refusal);
    cJSON *live = select_row(writing, SELECT_MEMORIES " AND v.id = $2", in, id);
    if (live) {
        error_fill(&refusal, ERR_USAGE, "Update or delete the memory first.",
                   "%s is the current version of its memory", id);
    } else if (row && !json_get(row, "redacted_by")) {
        redact_row(writing, in, id);
        cJSON_Delete(row);
        row = find_version(writing, in, id, &refusal);
    }
    cJSON_Delete(live);
    database_run(writing, "SELECT hash, time FROM memory_versions WHERE space = $1 AND id = $2",
                 VALUES(TEXT(in->id), TEXT(id)), memory_note_content, &written);
    row = finish(writing, row, &refusal, err);
    if (row && destroy_content(in, id, &written, err) < 0) {
        error_context(err, "the version is redacted, but its bytes are still stored");
        cJSON_Delete(row);
        row = NULL;
    }
    map_release(&written, free);
    return row;
}

void memory_store_clear(struct connection *writing, const char *id)
{
    database_send(writing, "DELETE FROM memory_versions WHERE space = $1", VALUES(TEXT(id)));
    database_send(writing, "DELETE FROM memory_heads WHERE space = $1", VALUES(TEXT(id)));
    database_send(writing, "DELETE FROM memory_spaces WHERE space = $1", VALUES(TEXT(id)));
}

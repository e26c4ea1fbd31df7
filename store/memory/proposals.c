/* Lists, accepts and rejects proposals: changes by agents that a person must review first. */
#include "base/text.h"
#include "store/memory/sql.h"

static void set_text(cJSON *object, const char *key, const struct value *bytes, bool exists)
{
    struct buf text = {0};
    text_escape(&text, bytes->bytes ? bytes->bytes : "", bytes->size);
    json_set_string(object, key, exists ? buf_text(&text) : NULL);
    buf_release(&text);
}

struct proposal_reader {
    cJSON *proposals;
    size_t bytes;
};

static void list_proposal(void *context, const struct value *row)
{
    struct proposal_reader *reader = context;
    reader->bytes += row[6].size + row[7].size;
    if (reader->bytes > MAX_SPACE_BYTES)
        return;
    cJSON *proposal = json_push(reader->proposals);
    json_set_number(proposal, "id", row[0].real);
    json_set_string(proposal, "path", row[1].bytes);
    json_set_number(proposal, "time", row[2].real);
    json_set_string(proposal, "author", row[3].bytes);
    json_set_string(proposal, "job", memory_job_id(row[4].bytes));
    json_set_bool(proposal, "deleted", !row[5].integer);
    set_text(proposal, "text", &row[6], true);
    set_text(proposal, "current", &row[7], row[8].integer);
    json_set_bool(proposal, "stale", row[8].integer != row[9].integer);
}

int store_proposals(struct store *store, const struct memory_user *user, cJSON *proposals,
                    struct error *err)
{
    static const char sql[] = WITH_SPACES
        "SELECT p.id, p.path, p.time, p.author, p.job, p.mode,"
        " (SELECT data FROM blobs WHERE hash = p.hash),"
        " (SELECT data FROM blobs WHERE hash = v.hash), coalesce(v.version, 0), p.expected"
        " FROM proposals p LEFT JOIN memory_versions v ON v.space = p.space AND v.path = p.path"
        " AND v.version = (SELECT max(version) FROM memory_heads m"
        " WHERE m.space = p.space AND m.path = p.path AND " SEEN_FROM(
            "p.scope") ") WHERE p.state = 'waiting'"
                       " AND p.space IN (SELECT space FROM s WHERE writable = 1) ORDER BY p.id "
                       "LIMIT 200";
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, sql, VALUES(USER_VALUES(user)), list_proposal,
                 &(struct proposal_reader){proposals, 0});
    return database_end(reading);
}

struct proposal {
    struct memory_change change;
    char *path, *author, *job, *call, *scope;
};

static void read_proposal(void *context, const struct value *row)
{
    struct proposal *proposal = context;
    struct memory_version proposed = memory_version_of(row);
    proposal->change =
        (struct memory_change){.entry = proposed.entry, .expected = proposed.version};
    proposal->path = xstrdup(proposed.entry.path);
    proposal->change.entry.path = proposal->path;
    proposal->author = xstrdup(proposed.author);
    proposal->job = xstrdup(proposed.job);
    proposal->call = xstrdup(row[9].bytes);
    proposal->scope = xstrdup(proposed.scope);
}

/* A proposal is checked against the file that its job saw. Since a person has reviewed it, it
 * becomes visible to every project. */
static bool accept_proposal(struct store *store, struct connection *writing,
                            struct memory_user user, struct proposal *p)
{
    struct memory_user author = {.name = p->author, .job = p->job, .call = p->call};
    user.scope = p->scope;
    return memory_submit(store, writing, &user, &author, EVERY_PROJECT, &p->change);
}

int store_proposal_decide(struct store *store, const struct memory_user *user, int64_t id,
                          bool accept, cJSON *outcome, struct error *err)
{
    struct proposal p = {0};
    struct error *refusal = &p.change.refusal;
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    if (!database_run(writing,
                      WITH_SPACES "SELECT path, mode, size, hash, expected, time, author, job,"
                                  " scope, call FROM proposals WHERE id = $4 AND state = 'waiting'"
                                  " AND space IN (SELECT space FROM s WHERE writable = 1)",
                      VALUES(USER_VALUES(user), INTEGER(id)), read_proposal, &p))
        error_fill(refusal, ERR_NOT_FOUND, "`reins memory proposals` lists those that wait.",
                   "there is no proposal %lld", (long long)id);
    else if (!accept || accept_proposal(store, writing, *user, &p))
        database_run(writing, "UPDATE proposals SET state = $1, decider = $2 WHERE id = $3",
                     VALUES(TEXT(accept ? "accepted" : "rejected"), TEXT(user->name), INTEGER(id)),
                     NULL, NULL);
    if (refusal->kind == ERR_CONFLICT)
        error_fill(refusal, ERR_CONFLICT, "Reject it, and put what is worth keeping in the file.",
                   "%s has changed since the proposal was made", p.path);
    json_set_number(outcome, "id", (double)id);
    json_set_string(outcome, "path", p.path);
    if (p.change.version)
        json_set_number(outcome, "version", (double)p.change.version);
    char *texts[] = {p.path, p.author, p.job, p.call, p.scope};
    for (size_t i = 0; i < COUNT(texts); i++)
        free(texts[i]);
    return memory_commit(writing, refusal, err);
}

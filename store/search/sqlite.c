/* The search, using SQLite's FTS5. */
#include "store/job_access.h"
#include "store/search/engine.h"

#define MERGED_PAGES 256

static void prepare(struct connection *writing)
{
    static const char *const statements[] = {
        "CREATE TABLE IF NOT EXISTS passages"
        " (id INTEGER PRIMARY KEY, job TEXT NOT NULL, seq INTEGER NOT NULL)",
        "CREATE UNIQUE INDEX IF NOT EXISTS passages_by_job ON passages (job, seq)",
        "CREATE VIRTUAL TABLE IF NOT EXISTS passage_text"
        " USING fts5 (text, tokenize = 'porter unicode61')",
        "CREATE TRIGGER IF NOT EXISTS forget_passages AFTER DELETE ON jobs BEGIN"
        " DELETE FROM passage_text WHERE rowid IN (SELECT id FROM passages WHERE job = old.key);"
        " DELETE FROM passages WHERE job = old.key; END"};
    for (size_t i = 0; i < COUNT(statements); i++)
        database_run(writing, statements[i], NULL, NULL, NULL);
}

static void add(struct connection *writing, int64_t passage, const char *text)
{
    database_run(writing, "INSERT INTO passage_text (rowid, text) VALUES ($1, $2)",
                 VALUES(INTEGER(passage), TEXT(text)), NULL, NULL);
}

static void forget(struct connection *writing, const char *key)
{
    prepare(writing);
    database_send(
        writing, "DELETE FROM passage_text WHERE rowid IN (SELECT id FROM passages WHERE job = $1)",
        VALUES(TEXT(key)));
    database_send(writing, "DELETE FROM passages WHERE job = $1", VALUES(TEXT(key)));
}

static void read_count(void *count, const struct value *row)
{
    *(int64_t *)count = row[0].integer;
}

/* FTS5 only marks a row as deleted, and keeps its words until their segment is merged. A negative
 * number of pages begins to merge all segments, and a step that does work changes several rows. */
static bool purge(struct connection *writing, bool is_first)
{
    int64_t before = 0, after = 0;
    prepare(writing);
    database_run(writing, "SELECT total_changes()", NULL, read_count, &before);
    database_send(writing, "INSERT INTO passage_text (passage_text, rank) VALUES ('merge', $1)",
                  VALUES(INTEGER(is_first ? -MERGED_PAGES : MERGED_PAGES)));
    database_run(writing, "SELECT total_changes()", NULL, read_count, &after);
    return after - before >= 2;
}

/* Picks the newest matching passage. Ordering by rank would recompute it over all jobs each
 * time. */
static void excerpt(struct connection *reading, const char *key, const struct list *terms,
                    struct buf *out)
{
    static const char *const operators[] = {" AND ", " OR "};
    for (size_t j = 0; !out->size && j < COUNT(operators); j++) {
        struct buf query = {0};
        for (size_t i = 0; i < terms->count; i++)
            buf_printf(&query, "%s\"%s\"", i ? operators[j] : "", terms->items[i]);
        database_run(reading,
                     "SELECT snippet(passage_text, 0, '', '', '...', 48)"
                     " FROM passages CROSS JOIN passage_text WHERE passages.job = $1"
                     " AND passage_text.rowid = passages.id AND passage_text MATCH $2"
                     " ORDER BY passages.seq DESC LIMIT 1",
                     VALUES(TEXT(key), TEXT(query.data)), search_add_excerpt, out);
        buf_release(&query);
    }
}

/* A term never contains a quote, so quoting it keeps FTS5 from reading it as an operator. */
const struct search_engine search_on_sqlite = {
    .prepare = prepare,
    .add = add,
    .forget = forget,
    .purge = purge,
    .excerpt = excerpt,
    .find =
        "WITH caller AS (SELECT $1), hits AS MATERIALIZED ("
        " SELECT passages.job, term.key AS term, min(passage_text.rank) AS score"
        " FROM json_each($2) term CROSS JOIN passage_text CROSS JOIN passages"
        " WHERE passage_text MATCH '\"' || term.value || '\"' AND passages.id = passage_text.rowid"
        " GROUP BY passages.job, term.key)"
        " SELECT jobs.key FROM hits JOIN jobs ON jobs.key = hits.job"
        " WHERE " IS_SEARCHED("$3", "$5") " GROUP BY jobs.key"
                                          " HAVING count(*) = json_array_length($2) ORDER BY "
                                          "sum(score), jobs.created DESC LIMIT $4"};

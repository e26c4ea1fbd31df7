/* The search, using PostgreSQL's full-text search as schema_postgres.sql sets it up. */
#include "store/job_access.h"
#include "store/search/engine.h"

#define TERMS                                                                                      \
    "terms AS (SELECT n, phraseto_tsquery('stems', words_of(term)) AS query"                       \
    " FROM json_array_elements_text($2::json) WITH ORDINALITY AS given (term, n))"

static void add(struct connection *writing, int64_t passage, const char *text)
{
    database_send(writing,
                  "UPDATE passages SET text = $2, words = to_tsvector('stems', words_of($2))"
                  " WHERE id = $1",
                  VALUES(INTEGER(passage), TEXT(text)));
}

static void forget(struct connection *writing, const char *key)
{
    database_send(writing, "DELETE FROM passages WHERE job = $1", VALUES(TEXT(key)));
}

static void excerpt(struct connection *reading, const char *key, const struct list *terms,
                    struct buf *out)
{
    char *text = search_terms_json(terms);
    database_run(
        reading,
        "WITH " TERMS ", best AS (SELECT id, min(n) AS first FROM passages"
        " JOIN terms ON words @@ query WHERE job = $1 GROUP BY id"
        " ORDER BY count(*) DESC, seq DESC LIMIT 1)"
        " SELECT ts_headline('stems', text, query,"
        " 'StartSel=\"\", StopSel=\"\", MaxWords=48, MinWords=24, MaxFragments=1, ShortWord=0')"
        " FROM best JOIN passages USING (id) JOIN terms ON n = first",
        VALUES(TEXT(key), TEXT(text)), search_add_excerpt, out);
    free(text);
}

const struct search_engine search_on_postgres = {
    .add = add,
    .forget = forget,
    .excerpt = excerpt,
    .find =
        "WITH " TERMS ", hits AS (SELECT job, max(ts_rank(words, query, 1)) AS score"
        " FROM terms JOIN passages ON words @@ query GROUP BY job, n)"
        " SELECT jobs.key FROM hits JOIN jobs ON jobs.key = hits.job"
        " WHERE " IS_SEARCHED("$3", "$5") " GROUP BY jobs.key"
                                          " HAVING count(*) = json_array_length($2::json)"
                                          " ORDER BY sum(score) DESC, jobs.created DESC LIMIT $4"};

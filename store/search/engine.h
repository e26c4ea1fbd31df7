/* The part of the search that is the database engine's own. It works on the table
 * passages (id, job, seq): a passage is the text of some of a job's events, up to `seq`. */
#pragma once
#include "store/job_access.h"
#include "store/search/search.h"

/* What a search by the user $1 covers. For a job, that is its project, while the user owns it. What
 * a shared job finds is shown to its group, so it finds only what the group sees. */
#define IS_SEARCHED(job, scope)                                                                    \
    USER_SEES_JOB " AND (CAST(" job " AS TEXT) IS NULL OR jobs.key <> " job                        \
                  " AND jobs.scope = " scope " AND EXISTS (SELECT 1 FROM jobs asker"               \
                  " WHERE asker.key = " job " AND coalesce(asker.owner, '') = coalesce($1, '')"    \
                  " AND (asker.shared IS NULL OR asker.shared = jobs.shared)))"

struct search_engine {
    /* Makes the index if there is none; NULL if the schema has it. A job that is removed leaves it.
     */
    void (*prepare)(struct connection *writing);
    void (*add)(struct connection *writing, int64_t passage, const char *text);
    /* Takes a job out of the index, until the next search. */
    void (*forget)(struct connection *writing, const char *key);
    /* Drops what the index still has of removed text; NULL if the engine does that itself. */
    void (*purge)(struct connection *writing);
    /* Selects the keys of the best $4 jobs, that IS_SEARCHED covers for $3 and $5, and that have
     * each term of the JSON array $2 somewhere. */
    const char *find;
    void (*excerpt)(struct connection *reading, const char *key, const struct list *terms,
                    struct buf *out);
};

extern const struct search_engine search_on_sqlite, search_on_postgres;

char *search_terms_json(const struct list *terms);
void search_add_excerpt(void *out, const struct value *row);

/* The engine-specific part of the search. It works on the table passages (id, job, seq). A passage
 * is the text of a run of a job's events, ending at `seq`. */
#pragma once
#include "store/job_access.h"
#include "store/search/search.h"

/* An SQL condition for the jobs that the user $1 may search. A job may search only its own project,
 * and only while the user owns it. A shared job's results are visible to its group, so it finds
 * only jobs that the group can see. */
#define IS_SEARCHED(job, scope)                                                                    \
    USER_SEES_JOB " AND (CAST(" job " AS TEXT) IS NULL OR jobs.key <> " job                        \
                  " AND jobs.scope = " scope " AND EXISTS (SELECT 1 FROM jobs asker"               \
                  " WHERE asker.key = " job " AND coalesce(asker.owner, '') = coalesce($1, '')"    \
                  " AND (asker.shared IS NULL OR asker.shared = jobs.shared)))"

struct search_engine {
    /* Creates the index if it does not exist, or is NULL if the schema has it. Removing a job must
     * also remove it from the index. */
    void (*prepare)(struct connection *writing);
    void (*add)(struct connection *writing, int64_t passage, const char *text);
    /* Removes a job from the index, until the next search. */
    void (*forget)(struct connection *writing, const char *key);
    /* Drops any remains of removed text from the index, or is NULL if the engine does that
     * itself. */
    bool (*purge)(struct connection *writing, bool is_first); /* a step; true if more remain */
    /* SQL that selects the keys of the best $4 jobs that satisfy IS_SEARCHED($3, $5) and contain
     * every term of the JSON array $2. */
    const char *find;
    void (*excerpt)(struct connection *reading, const char *key, const struct list *terms,
                    struct buf *out);
};

extern const struct search_engine search_on_sqlite, search_on_postgres;

char *search_terms_json(const struct list *terms);
void search_add_excerpt(void *out, const struct value *row);

/* The part of the search that is the database engine's own. It works on the table
 * passages (id, job, seq): a passage is the text of some of a job's events, up to `seq`. */
#pragma once
#include "actors/store/search.h"

struct search_engine {
    /* Makes the index if there is none; NULL if the schema has it. A job that is removed leaves it.
     */
    void (*prepare)(struct connection *writing);
    void (*add)(struct connection *writing, int64_t passage, const char *text);
    /* Selects the keys of the best $4 jobs, but for $3, that the user $1 may see, and that have
     * each term of the JSON array $2 somewhere. */
    const char *find;
    void (*excerpt)(struct connection *reading, const char *key, const struct list *terms,
                    struct buf *out);
};

extern const struct search_engine search_on_sqlite, search_on_postgres;

char *search_terms_json(const struct list *terms);
void search_add_excerpt(void *out, const struct value *row);

/* The part of the search that is the database engine's own. It works on the table
 * passages (id, job, seq): a passage is the text of some of a job's events, up to `seq`. */
#pragma once
#include "actors/store/search.h"

/* Makes the index if there is none. From then on, a job that is removed leaves it. */
void search_engine_prepare(struct connection *writing);
void search_engine_add(struct connection *writing, int64_t passage, const char *text);
/* Adds the keys of the best jobs that the user may see, and that have every term somewhere. */
void search_engine_find(struct connection *reading, const struct search_request *request,
                        const struct list *terms, struct list *keys);
void search_engine_excerpt(struct connection *reading, const char *key, const struct list *terms,
                           struct buf *out);

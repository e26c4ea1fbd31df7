/* Values as PostgreSQL's binary protocol has them. */
#pragma once
#include <postgresql/libpq-fe.h>

#include "actors/store/engine.h"
#include "base/buf.h"

#define PARAMETERS_MOST 16

struct parameters {
    int count;
    Oid types[PARAMETERS_MOST];
    const char *values[PARAMETERS_MOST];
    int sizes[PARAMETERS_MOST], formats[PARAMETERS_MOST];
    uint64_t numbers[PARAMETERS_MOST];
    struct buf texts[PARAMETERS_MOST];
};

void parameters_make(struct parameters *out, const struct value *values);
void parameters_release(struct parameters *parameters);
void postgres_read_rows(const PGresult *result, row_function *each, void *context);
/* Text as it was given, from what PostgreSQL keeps of it. */
void postgres_restore_text(struct buf *out, const char *text, size_t size);

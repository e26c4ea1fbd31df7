/* Converts values to and from PostgreSQL's binary protocol. */
#pragma once
#include <postgresql/libpq-fe.h>

#include "base/buf.h"
#include "store/db/engine.h"

/* `reins store copy` needs one for each column of the widest table. */
#define MAX_PARAMETERS MAX_COLUMNS

struct parameters {
    int count;
    Oid types[MAX_PARAMETERS];
    const char *values[MAX_PARAMETERS];
    int sizes[MAX_PARAMETERS], formats[MAX_PARAMETERS];
    uint64_t numbers[MAX_PARAMETERS];
    struct buf texts[MAX_PARAMETERS];
};

void parameters_make(struct parameters *out, const struct value *values);
void parameters_release(struct parameters *parameters);
/* The result has at most MAX_COLUMNS columns. */
void postgres_read_rows(const PGresult *result, row_function *each, void *context);
/* Undoes the escaping of non-UTF-8 bytes that parameters_make applies to text. */
void postgres_restore_text(struct buf *out, const char *text, size_t size);

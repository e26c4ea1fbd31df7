#pragma once
#include "base/json.h"

/* Tokens and their cost. `input` includes those read from the cache and those written to it. */
struct usage {
    int64_t input, cached, written, output;
    double usd;
    bool unpriced;      /* some of it came from a model with no price */
    bool estimated;     /* some of it was not reported */
    int64_t written_1h; /* the part of `written` that is kept for an hour */
    double assumed_usd; /* what the part with no price would cost at a typical one */
};

/* Sets the cost from a model's entry in the config. */
void usage_price(struct usage *usage, const cJSON *model);
void usage_add(struct usage *sum, const struct usage *more);
/* What counts against a job's limit. */
double usage_counted_usd(const struct usage *usage);
cJSON *usage_to_json(const struct usage *usage);
struct usage usage_from_json(const cJSON *object);

/* Token counts and what they cost. */
#pragma once
#include "base/json.h"

/* Tokens and their cost. `input` includes those read from the cache and those written to it. */
struct usage {
    int64_t input, cached, written, output;
    double usd;
    bool unpriced;      /* some of it came from a model with no price */
    bool estimated;     /* the provider did not report some of it */
    int64_t written_1h; /* the part of `written` that is cached for an hour */
    double assumed_usd; /* what the unpriced part would cost at a typical price */
};

/* Sets the cost from a model's entry in the config. */
void usage_price(struct usage *usage, const cJSON *model);
void usage_add(struct usage *sum, const struct usage *more);
/* Returns the dollars that count against a job's spending limit. */
double usage_counted_usd(const struct usage *usage);
cJSON *usage_to_json(const struct usage *usage);
struct usage usage_from_json(const cJSON *object);

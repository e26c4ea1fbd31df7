#include "store/job/usage.h"

#include <math.h>

/* Dollars per million tokens, close to the prices of the default models. */
#define ASSUMED_INPUT 4
#define ASSUMED_CACHED 0.4
#define ASSUMED_OUTPUT 20

void usage_price(struct usage *usage, const cJSON *model)
{
    const cJSON *price = json_get(model, "price");
    double input = json_number(price, "input", 0);
    double fresh = (double)MAX(usage->input - usage->cached - usage->written, 0);
    usage->unpriced = !price;
    double for_an_hour = (double)MIN(usage->written_1h, usage->written);
    usage->usd =
        (fresh * input + (double)usage->cached * json_number(price, "cached", input) +
         ((double)usage->written - for_an_hour) * json_number(price, "cache_write", input * 1.25) +
         for_an_hour * json_number(price, "cache_write_1h", input * 2) +
         (double)usage->output * json_number(price, "output", 0)) /
        1e6;
}

void usage_add(struct usage *sum, const struct usage *more)
{
    sum->input += more->input;
    sum->cached += more->cached;
    sum->written += more->written;
    sum->written_1h += more->written_1h;
    sum->output += more->output;
    sum->usd += more->usd;
    sum->assumed_usd += more->assumed_usd;
    sum->unpriced |= more->unpriced;
    sum->estimated |= more->estimated;
}

double usage_counted_usd(const struct usage *usage)
{
    return usage->usd + usage->assumed_usd;
}

cJSON *usage_to_json(const struct usage *usage)
{
    cJSON *object = cJSON_CreateObject();
    json_set_number(object, "input", (double)usage->input);
    json_set_number(object, "cached", (double)usage->cached);
    json_set_number(object, "output", (double)usage->output);
    json_set(object, "usd",
             usage->unpriced ? NULL : cJSON_CreateNumber(round(usage->usd * 1e9) / 1e9));
    if (usage->written)
        json_set_number(object, "written", (double)usage->written);
    if (usage->written_1h)
        json_set_number(object, "written_1h", (double)usage->written_1h);
    if (usage->estimated)
        json_set_bool(object, "estimated", true);
    return object;
}

struct usage usage_from_json(const cJSON *object)
{
    struct usage usage = {.input = json_count(object, "input", 0),
                          .cached = json_count(object, "cached", 0),
                          .written = json_count(object, "written", 0),
                          .written_1h = json_count(object, "written_1h", 0),
                          .output = json_count(object, "output", 0),
                          .usd = json_number(object, "usd", 0),
                          .unpriced = object && !json_get(object, "usd"),
                          .estimated = json_bool(object, "estimated", false)};
    if (usage.unpriced)
        usage.assumed_usd =
            ((double)MAX(usage.input - usage.cached, 0) * ASSUMED_INPUT +
             (double)usage.cached * ASSUMED_CACHED + (double)usage.output * ASSUMED_OUTPUT) /
            1e6;
    return usage;
}

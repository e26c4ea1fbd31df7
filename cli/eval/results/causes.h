/* Groups the trials that did not pass by why they did not. */
#pragma once
#include "base/json.h"
#include "base/map.h"

struct cause {
    char *text;   /* one line, from the first trial that had this cause */
    size_t index; /* in `items` */
    bool is_null; /* its trials have no reward, as opposed to a low one */
    bool varies;  /* other trials' texts differ in a number or a path */
};

struct causes {
    struct cause **items;
    size_t count;
    struct map by_key;
};

/* Returns the cause for a line of results.jsonl, or NULL if it passed. A null `reward` is NAN. */
const struct cause *causes_find(struct causes *causes, const cJSON *line, double reward);
/* Returns the text for users, which the caller frees. */
char *cause_text(const struct cause *cause);
void causes_release(struct causes *causes);

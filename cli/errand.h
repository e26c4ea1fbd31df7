/* What the commands on memory, skills and search share: each asks one thing of the state folder or
 * of a server, gets the same JSON from either, and prints it. */
#pragma once
#include "actors/service/memory_api.h"
#include "cli/command.h"

struct errand {
    const struct arguments *arguments;
    struct client *client; /* NULL: it is done at the desk */
    struct memory_api memory_api;
    cJSON *answer;
};

typedef int errand_function(struct errand *errand, struct error *err);

/* `show` prints the answer unless JSON is wanted. With NULL, `ask` has printed all. */
int errand_run(struct client *client, const struct arguments *arguments, errand_function *ask,
               void (*show)(const cJSON *answer), struct error *err);

/* Defines NAME_here and NAME_remotely, the two sides of a command. */
#define ERRAND(name, ask, show)                                                                    \
    static int name##_remotely(struct client *client, const struct arguments *arguments,           \
                               struct error *err)                                                  \
    {                                                                                              \
        return errand_run(client, arguments, ask, show, err);                                      \
    }                                                                                              \
    static int name##_here(const struct arguments *arguments, struct error *err)                   \
    {                                                                                              \
        return name##_remotely(NULL, arguments, err);                                              \
    }

/* A route with a query, from pairs of a name and a value that end in NULL. A pair whose value is
 * NULL is left out. */
__attribute__((sentinel)) char *errand_route(const char *route, ...);
/* Takes `route` and `body`, which may be NULL. */
int errand_ask_server(struct errand *errand, const char *method, char *route, cJSON *body,
                      struct error *err);
/* Prints a member of an answer, which may be anybody's text, safely. */
void errand_print(const cJSON *object, const char *key, const char *after);

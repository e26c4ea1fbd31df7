/* The parts of `reins check` that run on a worker. These functions block. */
#pragma once
#include "config/config.h"
#include "store/store.h"

#define CHECK_TIMEOUT_S 20

struct checker {
    const struct config *config;
    struct store *store; /* a temporary one if the real one is missing or cannot be used */
    bool knows_users;    /* false if the real store may have users that `store` lacks */
    const atomic_bool *cancelled;
    /* Takes a finding. It is a failure if `err` is set, and `detail` is then unused. */
    void (*report)(void *context, const char *what, const char *name, const char *detail,
                   bool is_warning, const struct error *err);
    void *context;
};

/* Reports `err` if `result` is negative, and otherwise `detail`. */
static inline void checker_report(const struct checker *checker, const char *what, const char *name,
                                  const char *detail, int result, const struct error *err)
{
    checker->report(checker->context, what, name, detail, false, result < 0 ? err : NULL);
}

static inline void checker_warn(const struct checker *checker, const char *what, const char *name,
                                const char *detail)
{
    checker->report(checker->context, what, name, detail, true, NULL);
}

typedef void check_function(const struct checker *checker);

check_function check_agents, check_named_programs;  /* check_agents.c */
check_function check_forges;                        /* check_forge.c */
check_function check_forge_hooks;                   /* check_forge_hooks.c */
check_function check_groups;                        /* check_groups.c */
check_function check_projects;                      /* check_projects.c */
check_function check_schedules;                     /* check_schedule.c */
check_function check_secrets, check_encryption_key; /* check_secrets.c */
check_function check_server;                        /* check_server.c */
check_function check_sign_on;                       /* check_sign_on.c */
check_function check_tools, check_webhooks;         /* check_services.c */
check_function check_traces;                        /* check_traces.c */

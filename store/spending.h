/* What jobs have cost. Each request is added to a few sums in the transaction that logs it, so the
 * cost of a report depends on the days and names that it covers, and not on the number of jobs. The
 * sums outlive the jobs, so removing one refunds nothing. The functions that take a store block. */
#pragma once
#include "base/timestamp.h"
#include "store/job/usage.h"
#include "store/store.h"

#define SPENDING_DAY_S 86400
#define MAX_REPORT_DAYS 3660
/* The name of a project or a group, for a job that has none. */
#define SPENDING_NONE "(none)"
/* The name of what an earlier version did not record. */
#define SPENDING_UNKNOWN "(unknown)"
#define SPENDING_OPERATOR "(operator)"

enum dimension { BY_USER, BY_GROUP, BY_PROJECT, BY_MODEL, BY_AGENT, BY_NOTHING };
extern const char *const dimension_names[BY_NOTHING];

/* The cost of one request. The job's owner pays for it. */
struct charge {
    struct usage usage;
    int64_t day;
    char *groups; /* the owner's, with commas between them */
    char *project, *model, *agent;
    struct hash_text id; /* of the day and the names */
    bool is_repeat;      /* the job has had a charge with this id, so it is counted already */
};

/* Reads the `groups` of a charge. */
void spending_split_groups(struct list *groups, const char *text);

struct charge_names {
    const struct list *groups;
    const char *project, *model, *agent;
};

struct charge *charge_new(const struct usage *usage, double time, const struct charge_names *names);
void charge_free(struct charge *charge);
/* Waits for no result, so it adds no round trip to the transaction. */
void charge_write(struct store *store, struct connection *writing, const char *key,
                  const struct charge *charge);

/* Returns the time at which this month began, in UTC. */
double spending_month(void);
/* Sets *usd to what the user has spent since *since, which it sets to the start of the month, or to
 * when a user with this name was last removed if that is later. `since` may be NULL. */
int spending_of_user(struct store *store, const char *user, double *usd, double *since,
                     struct error *err);
/* `groups` maps names to 0, or is NULL. Sets each to that group's dollars this month, and *all to
 * those of all users. */
int spending_of_groups(struct store *store, cJSON *groups, double *all, struct error *err);

/* spending_report.c */
/* Returns a day as 2026-01-31. */
struct timestamp spending_date(int64_t day);

struct spending_query {
    const char *owner;   /* NULL for everybody, or "" for the operator */
    int64_t first, last; /* days since 1970 */
    enum dimension by;
};

/* Sets "days" and "total" in `out`. With a dimension it also sets "rows", costliest first, and
 * *overlaps to whether some spending is in several of them. See /v1/usage in openapi.json. */
int spending_report(struct store *store, const struct spending_query *query, cJSON *out,
                    bool *overlaps, struct error *err);

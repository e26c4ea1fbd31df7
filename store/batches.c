#include "store/batches.h"

#include "store/events.h"

void batch_record_release(struct batch_record *batch)
{
    free(batch->key);
    free(batch->owner);
}

/* A server's job ids have no slash, since OWNER/ID names another user's job. */
char *batch_job_key(const struct batch_record *batch, const char *id)
{
    return xformat("%s%c%s", batch->key, batch->owner ? '-' : '/', id);
}

static void read_batch(void *context, const struct value *row)
{
    *(struct batch_record *)context = (struct batch_record){.key = xstrdup(row[0].bytes),
                                                            .owner = xstrdup(row[1].bytes),
                                                            .slots = row[2].integer,
                                                            .usd = row[3].real};
}

int batches_get(struct store *store, const char *key, struct batch_record *batch, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT key, owner, slots, usd FROM batches WHERE key = $1",
                 VALUES(TEXT(key)), read_batch, batch);
    return database_end(reading);
}

static void add_number(void *sum, const struct value *row)
{
    *(double *)sum += row[0].real;
}

/* A user's spending outlives their jobs, so removing one gives no budget back. */
static int add_user_spending(struct store *store, const char *owner, const char *prefix,
                             double *usd, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 "SELECT coalesce(sum(usd), 0.0) FROM spending WHERE owner = $1"
                 " AND substr(job, 1, length($2)) = $2",
                 VALUES(TEXT(owner), TEXT(prefix)), add_number, usd);
    return database_end(reading);
}

static void add_event_cost(void *usd, const struct event *event)
{
    cJSON *data = json_parse_text(event->data);
    if (!json_get(data, "of_subagents"))
        *(double *)usd += json_number(json_get(data, "usage"), "usd", 0);
    cJSON_Delete(data);
}

/* A summary lacks the cost of subagents that have not answered yet, so then the logs are summed. */
static int add_job_cost(struct store *store, const cJSON *summary, double *usd, struct error *err)
{
    struct list family = {0};
    const char *key = json_string(summary, "key", "");
    enum job_status status = job_status_get(summary);
    int result = 0;
    if (status == JOB_RUNNING || status == JOB_PARKED)
        result = store_list_subagents(store, key, &family, err);
    if (family.count)
        list_add(&family, key);
    else
        *usd += json_number(summary, "usd_of_all_attempts", 0);
    for (size_t i = 0; result == 0 && i < family.count; i++)
        result = store_events(store, family.items[i], 0, add_event_cost, usd, err);
    list_release(&family);
    return result;
}

static int add_job_costs(struct store *store, const char *prefix, double *usd, struct error *err)
{
    cJSON *jobs = cJSON_CreateArray();
    int result = store_list(store, prefix, jobs, err);
    for (const cJSON *job = jobs->child; result == 0 && job; job = job->next)
        result = add_job_cost(store, job, usd, err);
    cJSON_Delete(jobs);
    return result;
}

int batches_spent(struct store *store, const struct batch_record *batch, double *usd,
                  struct error *err)
{
    char *prefix = batch_job_key(batch, "");
    int result = batch->owner ? add_user_spending(store, batch->owner, prefix, usd, err)
                              : add_job_costs(store, prefix, usd, err);
    free(prefix);
    return result;
}

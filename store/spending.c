#include "store/spending.h"

#include "base/clock.h"
#include "base/text.h"

/* A name is part of an index, whose entries PostgreSQL limits in size. */
#define MAX_NAME 1000

const char *const dimension_names[BY_NOTHING] = {"user", "group", "project", "model", "agent"};

static char *make_name(const char *name)
{
    struct buf text = {0};
    if (!name || !*name)
        return xstrdup(SPENDING_NONE);
    if (utf8_valid(name, strlen(name)))
        buf_puts(&text, name);
    else
        text_escape(&text, name, strlen(name));
    if (text.size > MAX_NAME)
        buf_resize(&text, utf8_floor(text.data, MAX_NAME));
    return buf_detach(&text);
}

static struct hash_text short_hash(const char *text)
{
    struct hash hash = hash_of(text, strlen(text));
    struct hash_text hex = hash_hex(&hash);
    hex.text[32] = '\0';
    return hex;
}

/* A sign-on provider's group may have a comma in its name, but never this control character. */
#define COMMA_IN_NAME '\x1f'

static void join_groups(struct buf *text, const struct list *groups)
{
    for (size_t i = 0; i < groups->count; i++) {
        buf_puts(text, i ? "," : "");
        for (const char *at = groups->items[i]; *at; at++)
            buf_putc(text, *at == ',' ? COMMA_IN_NAME : *at);
    }
}

void spending_split_groups(struct list *groups, const char *text)
{
    list_split(groups, text, ',');
    for (size_t i = 0; i < groups->count; i++)
        for (char *at = groups->items[i]; (at = strchr(at, COMMA_IN_NAME));)
            *at = ',';
}

struct charge *charge_new(const struct usage *usage, double time, const struct charge_names *names)
{
    struct buf text = {0};
    join_groups(&text, names->groups);
    struct charge *charge = NEW(struct charge);
    *charge = (struct charge){.usage = *usage,
                              .day = (int64_t)time / SPENDING_DAY_S,
                              .groups = xstrdup(buf_text(&text)),
                              .project = make_name(names->project),
                              .model = make_name(names->model),
                              .agent = make_name(names->agent)};
    json_quote(&text, charge->project);
    json_quote(&text, charge->model);
    json_quote(&text, charge->agent);
    buf_printf(&text, "%lld", (long long)charge->day);
    charge->id = short_hash(text.data);
    buf_release(&text);
    return charge;
}

void charge_free(struct charge *charge)
{
    if (!charge)
        return;
    free(charge->groups);
    free(charge->project);
    free(charge->model);
    free(charge->agent);
    free(charge);
}

static int64_t first_day_of_month(int64_t day)
{
    struct tm date;
    gmtime_r(&(time_t){day * SPENDING_DAY_S}, &date);
    return day - date.tm_mday + 1;
}

/* The owner is read from the job's row, where a removed user has their new name. */
struct entry_of_charge {
    struct connection *writing;
    const struct charge *charge;
    struct value root, writer;
};

static void count_job(const struct entry_of_charge *e, enum dimension by, const char *name)
{
#define LAST_CHARGE "FROM job_charges WHERE job = $1 AND dimension = $2 AND name = $3"
    struct value dimension = TEXT(dimension_names[by]), day = INTEGER(e->charge->day);
    database_send(e->writing,
                  "INSERT INTO job_counts SELECT $2, $4, coalesce(owner, ''), $3,"
                  " coalesce((SELECT day " LAST_CHARGE "), 0), $5, 1 FROM jobs"
                  " WHERE key = $1 AND NOT EXISTS (SELECT 1 " LAST_CHARGE " AND day >= $4)"
                  " ON CONFLICT (dimension, day, owner, name, earlier, writer)"
                  " DO UPDATE SET jobs = job_counts.jobs + 1",
                  VALUES(e->root, dimension, TEXT(name), day, e->writer));
    database_send(e->writing,
                  "INSERT INTO job_charges VALUES ($1, $2, $3, $4)"
                  " ON CONFLICT (job, dimension, name) DO UPDATE SET day = $4"
                  " WHERE job_charges.day < $4",
                  VALUES(e->root, dimension, TEXT(name), day));
}

static void count_job_everywhere(const struct entry_of_charge *e)
{
    struct list groups = {0};
    spending_split_groups(&groups, *e->charge->groups ? e->charge->groups : SPENDING_NONE);
    for (size_t i = 0; i < groups.count; i++)
        count_job(e, BY_GROUP, groups.items[i]);
    list_release(&groups);
    count_job(e, BY_USER, "");
    count_job(e, BY_PROJECT, e->charge->project);
    count_job(e, BY_MODEL, e->charge->model);
    count_job(e, BY_AGENT, e->charge->agent);
}

static void add_to_day(const struct entry_of_charge *e)
{
    const struct charge *charge = e->charge;
    const struct usage *usage = &charge->usage;
    database_send(e->writing,
                  "INSERT INTO daily_spending SELECT $2, coalesce(owner, ''), $3, $4, $5, $6, $7,"
                  " $8, $9, $10, $11, $12 FROM jobs WHERE key = $1"
                  " ON CONFLICT (day, owner, id, writer) DO UPDATE SET"
                  " usd = daily_spending.usd + $9, input = daily_spending.input + $10,"
                  " output = daily_spending.output + $11, unpriced = daily_spending.unpriced + $12",
                  VALUES(e->root, INTEGER(charge->day), TEXT(charge->id.text), e->writer,
                         TEXT(charge->groups), TEXT(charge->project), TEXT(charge->model),
                         TEXT(charge->agent), REAL(usage->usd), INTEGER(usage->input),
                         INTEGER(usage->output),
                         INTEGER(usage->unpriced ? usage->input + usage->output : 0)));
}

static void add_to_groups(const struct entry_of_charge *e)
{
    const struct charge *charge = e->charge;
    database_send(e->writing,
                  "INSERT INTO group_spending VALUES ($1, $2, $3, $4, $5)"
                  " ON CONFLICT (day, id, writer) DO UPDATE SET usd = group_spending.usd + $5",
                  VALUES(INTEGER(first_day_of_month(charge->day)),
                         TEXT(short_hash(charge->groups).text), e->writer, TEXT(charge->groups),
                         REAL(charge->usage.usd)));
}

void charge_write(struct store *store, struct connection *writing, const char *key,
                  const struct charge *charge)
{
    char *root = job_key_root(key);
    struct entry_of_charge e = {.writing = writing,
                                .charge = charge,
                                .root = TEXT(root),
                                .writer = INTEGER(store->lease ? lease_number(store->lease) : 0)};
    add_to_day(&e);
    if (charge->usage.usd > 0 && job_key_parse(key).kind == JOB_KEY_OWNED)
        add_to_groups(&e);
    if (charge->usage.usd > 0)
        database_send(writing,
                      "INSERT INTO batch_spending SELECT batch, $2 FROM jobs"
                      " WHERE key = $1 AND batch <> ''",
                      VALUES(e.root, REAL(charge->usage.usd)));
    if (!charge->is_repeat)
        count_job_everywhere(&e);
    free(root);
}

static int64_t this_month(void)
{
    return first_day_of_month((int64_t)clock_wall() / SPENDING_DAY_S);
}

double spending_month(void)
{
    return (double)(this_month() * SPENDING_DAY_S);
}

struct user_sum {
    double usd, removed;
};

static void read_user_sum(void *sum, const struct value *row)
{
    *(struct user_sum *)sum = (struct user_sum){row[0].real, row[1].real};
}

int spending_of_user(struct store *store, const char *user, double *usd, double *since,
                     struct error *err)
{
    struct user_sum sum = {0};
    int64_t month = this_month();
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 "SELECT coalesce(sum(usd), 0),"
                 " (SELECT coalesce(max(removed), 0) FROM removed_users WHERE called = $1)"
                 " FROM daily_spending WHERE owner = $1 AND day >= $2",
                 VALUES(TEXT(user), INTEGER(month)), read_user_sum, &sum);
    *usd = sum.usd;
    if (since)
        *since = MAX((double)(month * SPENDING_DAY_S), sum.removed);
    return database_end(reading);
}

struct group_sums {
    cJSON *groups;
    double all;
};

static void add_to_sums(void *context, const struct value *row)
{
    struct group_sums *sums = context;
    struct list names = {0};
    spending_split_groups(&names, row[0].bytes);
    for (size_t i = 0; i < names.count; i++) {
        cJSON *sum = json_get(sums->groups, names.items[i]);
        if (sum)
            cJSON_SetNumberHelper(sum, sum->valuedouble + row[1].real);
    }
    sums->all += row[1].real;
    list_release(&names);
}

int spending_of_groups(struct store *store, cJSON *groups, double *all, struct error *err)
{
    struct group_sums sums = {.groups = groups};
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT grps, sum(usd) FROM group_spending WHERE day >= $1 GROUP BY grps",
                 VALUES(INTEGER(this_month())), add_to_sums, &sums);
    *all = sums.all;
    return database_end(reading);
}

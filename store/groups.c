#include "store/groups.h"

#include "base/text.h"
#include "store/users.h"

#define MAX_GROUP_NAME 200

/* The rows are in the order of the groups. */
static void read_member(void *context, const struct value *row)
{
    cJSON *groups = context, *members = groups->child ? groups->child->prev : NULL;
    if (!members || !streq(members->string, row[0].bytes))
        members = cJSON_AddArrayToObject(groups, row[0].bytes);
    cJSON_AddItemToArray(members, cJSON_CreateString(row[1].bytes));
}

int groups_list(struct store *store, cJSON *groups, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT grp, name FROM members ORDER BY grp, name", NULL, read_member,
                 groups);
    return database_end(reading);
}

static const char *find_unknown(struct connection *connection, const struct list *users)
{
    for (size_t i = 0; i < users->count; i++)
        if (!users_exists(connection, users->items[i]))
            return users->items[i];
    return NULL;
}

static void run_for_each(struct store *store, struct connection *writing, const char *by,
                         const char *sql, const char *group, const struct list *users)
{
    for (size_t i = 0; i < users->count; i++)
        if (database_run(writing, sql, VALUES(TEXT(users->items[i]), TEXT(group)), NULL, NULL))
            users_audit(store, writing, by, "user_set", users->items[i]);
}

int groups_change(struct store *store, const char *by, const struct group_change *change,
                  struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    const char *unknown = find_unknown(writing, &change->add);
    if (!unknown)
        unknown = find_unknown(writing, &change->remove);
    if (!unknown) {
        run_for_each(store, writing, by,
                     "INSERT INTO members VALUES ($1, $2) ON CONFLICT DO NOTHING", change->group,
                     &change->add);
        run_for_each(store, writing, by, "DELETE FROM members WHERE name = $1 AND grp = $2",
                     change->group, &change->remove);
    }
    if (database_end(writing) < 0)
        return -1;
    return unknown ? users_no_such(unknown, err) : 0;
}

/* A slash or a percent sign takes three bytes in the name of the group's memory folder. */
bool groups_name_is_valid(const char *name)
{
    size_t size = 0;
    for (const uint8_t *at = (const uint8_t *)name; *at; at++) {
        if (*at < ' ' || *at == 0x7f)
            return false;
        size += *at == '/' || *at == '%' ? 3 : 1;
    }
    return size && size <= MAX_GROUP_NAME && utf8_valid(name, strlen(name));
}

int groups_check_name(struct store *store, const char *name, struct error *err)
{
    if (!groups_name_is_valid(name))
        return error_set(err, ERR_USAGE, "Use one line of text, of up to 200 bytes.",
                         "\"%.100s\" cannot be a name", name);
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    bool exists = database_run(reading, "SELECT 1 FROM members WHERE grp = $1 LIMIT 1",
                               VALUES(TEXT(name)), NULL, NULL);
    if (database_end(reading) < 0)
        return -1;
    if (!exists && (streq(name, "me") || streq(name, "all")))
        return error_set(err, ERR_USAGE, "Choose another name.",
                         "/memories/%s is reserved, so no group can have that name", name);
    if (!exists && (strchr(name, ',') || strchr(" .-", *name) || ends_with(name, " ")))
        return error_set(err, ERR_USAGE, "Name one group at a time, with a letter or digit first.",
                         "\"%.100s\" cannot be a name", name);
    return 0;
}

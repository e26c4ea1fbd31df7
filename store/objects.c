#include "store/objects.h"

#include "base/timestamp.h"

#define SELECT                                                                                     \
    "SELECT id, owner, type, parent, job, created, updated, archived, version, data FROM objects"
#define OF_FILTER " WHERE owner = $1 AND type = $2 AND parent = $3"
#define LIST(comparison, order)                                                                    \
    SELECT OF_FILTER " AND ($4 = 1 OR archived = 0) AND (created, id) " comparison " ($5, $6)"     \
                     " ORDER BY created " order ", id " order " LIMIT $7"

void object_release(struct object *object)
{
    free(object->id);
    free(object->owner);
    free(object->type);
    free(object->parent);
    free(object->job);
    cJSON_Delete(object->data);
    *object = (struct object){0};
}

void object_copy(struct object *object, const struct object *from)
{
    *object = *from;
    object->id = xstrdup(from->id);
    object->owner = xstrdup(from->owner);
    object->type = xstrdup(from->type);
    object->parent = xstrdup(from->parent);
    object->job = xstrdup(from->job);
    object->data = cJSON_Duplicate(from->data, true);
}

void objects_release(struct objects *objects)
{
    for (size_t i = 0; i < objects->count; i++)
        object_release(&objects->items[i]);
    free(objects->items);
    *objects = (struct objects){0};
}

static void read_object(void *object, const struct value *row)
{
    *(struct object *)object = (struct object){.id = xstrdup(row[0].bytes),
                                               .owner = xstrdup(row[1].bytes),
                                               .type = xstrdup(row[2].bytes),
                                               .parent = xstrdup(row[3].bytes),
                                               .job = xstrdup(row[4].bytes),
                                               .created = timestamp_round(row[5].real),
                                               .updated = timestamp_round(row[6].real),
                                               .archived = timestamp_round(row[7].real),
                                               .version = row[8].integer,
                                               .data = json_parse_text(row[9].bytes)};
}

static void add_object(void *context, const struct value *row)
{
    struct objects *objects = context;
    read_object(PUSH(objects->items, objects->count), row);
}

int objects_get(struct store *store, const char *owner, const char *type, const char *id,
                struct object *object, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    int64_t found = database_run(reading, SELECT " WHERE id = $1 AND owner = $2 AND type = $3",
                                 VALUES(TEXT(id), TEXT(owner), TEXT(type)), read_object, object);
    if (database_end(reading) < 0)
        return -1;
    if (!found)
        return error_set(err, ERR_NOT_FOUND, NULL, "there is no %s \"%.100s\"", type, or_empty(id));
    return 0;
}

void objects_list_in(struct connection *connection, const struct object_filter *filter,
                     struct objects *found)
{
    double start = filter->is_oldest_first ? 0 : 1e18;
    database_run(connection, filter->is_oldest_first ? LIST(">", "ASC") : LIST("<", "DESC"),
                 VALUES(TEXT(filter->owner), TEXT(filter->type), TEXT(or_empty(filter->parent)),
                        INTEGER(filter->has_archived),
                        REAL(filter->after_id ? filter->after_created : start),
                        TEXT(or_empty(filter->after_id)),
                        INTEGER(filter->max ? filter->max : INT32_MAX)),
                 add_object, found);
}

int objects_list(struct store *store, const struct object_filter *filter, struct objects *found,
                 struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    objects_list_in(reading, filter, found);
    return database_end(reading);
}

static void read_count(void *count, const struct value *row)
{
    *(int64_t *)count = row[0].integer;
}

int objects_count(struct store *store, const struct object_filter *filter, int64_t *count,
                  struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT count(*) FROM objects" OF_FILTER " AND archived = 0",
                 VALUES(TEXT(filter->owner), TEXT(filter->type), TEXT(or_empty(filter->parent))),
                 read_count, count);
    return database_end(reading);
}

bool objects_exists(struct connection *writing, const char *id)
{
    return database_run(writing, "SELECT 1 FROM objects WHERE id = $1", VALUES(TEXT(id)), NULL,
                        NULL) > 0;
}

bool objects_insert(struct connection *writing, const struct object *object)
{
    char *data = json_text(object->data);
    bool is_new = database_run(
        writing,
        "INSERT INTO objects VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 0, $9) ON CONFLICT DO NOTHING",
        VALUES(TEXT(object->id), TEXT(object->owner), TEXT(object->type),
               TEXT(or_empty(object->parent)), TEXT(object->job), REAL(object->created),
               REAL(object->updated), REAL(object->archived), TEXT(data)),
        NULL, NULL);
    free(data);
    return is_new;
}

bool objects_update(struct connection *writing, const struct object *object)
{
    char *data = json_text(object->data);
    bool is_written =
        database_run(writing,
                     "UPDATE objects SET updated = $3, archived = $4, data = $5,"
                     " version = version + 1 WHERE id = $1 AND version = $2",
                     VALUES(TEXT(object->id), INTEGER(object->version), REAL(object->updated),
                            REAL(object->archived), TEXT(data)),
                     NULL, NULL);
    free(data);
    return is_written;
}

void objects_delete(struct connection *writing, const char *id)
{
    database_send(writing, "DELETE FROM objects WHERE id = $1", VALUES(TEXT(id)));
    database_send(writing, "DELETE FROM objects WHERE parent = $1 AND parent <> ''",
                  VALUES(TEXT(id)));
}

void objects_trim(struct connection *writing, const char *owner, const char *type, int64_t max)
{
    database_send(writing,
                  "DELETE FROM objects" OF_FILTER
                  " AND created <= (SELECT created FROM objects" OF_FILTER
                  " ORDER BY created DESC LIMIT 1 OFFSET $4)",
                  VALUES(TEXT(owner), TEXT(type), TEXT(""), INTEGER(max)));
}

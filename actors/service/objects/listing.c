/* Lists objects a page at a time. A cursor names the object after which, or before which, a page
 * begins, so pages stay right while objects are added and removed. */
#include "actors/service/objects/kind.h"
#include "base/text.h"
#include "base/timestamp.h"

#define DEFAULT_PAGE 20
#define MAX_PAGE 1000
#define FORWARDS 'n'
#define BACKWARDS 'p'

struct page {
    int64_t size;
    bool goes_backwards, has_more;
    char *after_id;
    double after_created;
    cJSON *items;
};

static bool bound_of(const cJSON *params, const char *name, double *bound)
{
    return timestamp_parse(json_string(params, name, ""), bound);
}

bool object_time_matches(const cJSON *params, double time)
{
    double bound;
    return !(bound_of(params, "created_at[gt]", &bound) && time <= bound) &&
           !(bound_of(params, "created_at[gte]", &bound) && time < bound) &&
           !(bound_of(params, "created_at[lt]", &bound) && time >= bound) &&
           !(bound_of(params, "created_at[lte]", &bound) && time > bound);
}

bool object_param_matches(const cJSON *params, const char *name, const char *text)
{
    const cJSON *given = json_get(params, name), *item;
    cJSON_ArrayForEach(item, given)
        if (streq(cJSON_GetStringValue(item), text))
            return true;
    return !given || (text && streq(cJSON_GetStringValue(given), text));
}

static int read_cursor(const char *cursor, struct page *page, struct error *err)
{
    struct buf text = {0};
    char *id = NULL;
    if (!cursor)
        return 0;
    page->goes_backwards = *cursor == BACKWARDS;
    if ((*cursor == FORWARDS || page->goes_backwards) && buf_unhex(&text, cursor + 1) &&
        utf8_valid(buf_text(&text), text.size))
        page->after_created = timestamp_round(strtod(buf_text(&text), &id));
    if (id && *id == ' ')
        page->after_id = xstrdup(id + 1);
    buf_release(&text);
    if (!page->after_id)
        return error_set(err, ERR_USAGE, "Send back a page's \"next_page\".",
                         "page: that is not a cursor");
    return 0;
}

static cJSON *make_cursor(char direction, const struct object *object)
{
    struct buf cursor = {0};
    char *text = xformat("%.6f %s", object->created, object->id);
    buf_putc(&cursor, direction);
    buf_hex(&cursor, text, strlen(text));
    cJSON *value = cJSON_CreateString(cursor.data);
    buf_release(&cursor);
    free(text);
    return value;
}

/* The page's two ends become the reply's cursors. */
static void add_item(struct service_call *call, struct page *page, const struct object *object,
                     cJSON *shown)
{
    bool is_first = !page->items->child;
    if (!page->goes_backwards || is_first)
        json_set(call->reply, "next_page", make_cursor(FORWARDS, object));
    if (page->goes_backwards || is_first)
        json_set(call->reply, "prev_page", make_cursor(BACKWARDS, object));
    cJSON_InsertItemInArray(page->items, page->goes_backwards ? 0 : (int)page->size, shown);
}

static int consider(struct service_call *call, struct page *page, const struct object *object,
                    struct error *err)
{
    const struct object_kind *kind = object_kind_find(object->type);
    if (!object_time_matches(call->params, object->created))
        return 0;
    cJSON *shown = object_show(call, object, err);
    if (!shown)
        return err->kind == ERR_NOT_FOUND ? 0 : -1; /* it has just been deleted */
    bool matches = !kind->matches || kind->matches(call->params, shown);
    page->has_more = matches && cJSON_GetArraySize(page->items) == page->size;
    if (matches && !page->has_more)
        add_item(call, page, object, shown);
    else
        cJSON_Delete(shown);
    return 0;
}

static int fill(struct service_call *call, struct page *page, struct error *err)
{
    struct object_filter filter = {
        .owner = call->caller.account,
        .type = call->target.type,
        .parent = call->target.parent,
        .has_archived = json_bool(call->params, "include_archived", false),
        .is_oldest_first = streq(param_text(call, "order"), "asc") != page->goes_backwards,
        .max = page->size + 1};
    int result = 0;
    for (bool is_last = false; result == 0 && !is_last && !page->has_more;) {
        struct objects found = {0};
        filter.after_id = page->after_id;
        filter.after_created = page->after_created;
        result = objects_list(call->store, &filter, &found, err);
        is_last = (int64_t)found.count < filter.max;
        for (size_t i = 0; result == 0 && i < found.count && !page->has_more; i++) {
            result = consider(call, page, &found.items[i], err);
            string_set(&page->after_id, found.items[i].id);
            page->after_created = found.items[i].created;
        }
        objects_release(&found);
    }
    return result;
}

int op_list_objects(struct service_call *call, struct error *err)
{
    struct object parent = {0};
    struct page page = {.size = DEFAULT_PAGE,
                        .items = json_set(call->reply, "data", cJSON_CreateArray())};
    json_set(call->reply, "next_page", NULL);
    json_set(call->reply, "prev_page", NULL);
    bool is_filled = (!call->target.parent || object_find_parent(call, &parent, err) == 0) &&
                     param_count(call, "limit", 1, MAX_PAGE, &page.size, err) == 0 &&
                     read_cursor(param_text(call, "page"), &page, err) == 0 &&
                     fill(call, &page, err) == 0;
    if (!page.has_more)
        json_set(call->reply, page.goes_backwards ? "prev_page" : "next_page", NULL);
    if (!param_text(call, "page"))
        json_set(call->reply, "prev_page", NULL);
    object_release(&parent);
    free(page.after_id);
    return is_filled ? 0 : -1;
}

#include "actors/events/bus.h"

#include "base/clock.h"

_Static_assert(EVENT_UNKNOWN < 64, "a set of event types must fit in 64 bits");

struct listener {
    actor_id id;
    uint64_t types;
    struct listener *next; /* for the same key */
};

/* What is being published. Each listener gets the events that it has asked for. */
struct publication {
    const struct topic *topic;
    const char *key;
    int64_t after, last;
    const struct event *events;
    size_t count;
};

void bus_note_release(void *body)
{
    struct bus_note *note = body;
    for (size_t i = 0; i < note->count; i++)
        free(note->events[i].data);
    free(note->events);
    free(note->key);
}

const struct topic bus_logged = {"logged events", bus_note_release};
const struct topic bus_live = {"live event", bus_note_release};
const struct topic bus_grown = {"log has grown", bus_note_release};
const struct topic bus_subscribed = {"new subscription", bus_note_release};
const struct topic bus_backlog = {"output so far", bus_note_release};

struct bus_note *bus_note_new(const char *key, int64_t after, int64_t last)
{
    struct bus_note *note = NEW(struct bus_note);
    *note = (struct bus_note){.key = xstrdup(key), .after = after, .last = last};
    return note;
}

void bus_note_add(struct bus_note *note, const struct event *event)
{
    struct event *copy = PUSH(note->events, note->count);
    *copy = *event;
    copy->data = xstrdup(event->data);
}

struct event_bus *bus_new(struct store *store)
{
    struct event_bus *bus = NEW(struct event_bus);
    bus->store = store;
    return bus;
}

static void free_listeners(void *first)
{
    struct listener *listener = first;
    while (listener) {
        struct listener *next = listener->next;
        free(listener);
        listener = next;
    }
}

void bus_free(struct event_bus *bus)
{
    if (!bus)
        return;
    map_release(&bus->listeners, free_listeners);
    map_release(&bus->sources, free);
    free(bus);
}

void bus_add(struct event_bus *bus, const char *key, actor_id id, uint64_t types)
{
    struct listener *listener = NEW(struct listener);
    *listener = (struct listener){.id = id, .types = types};
    listener->next = map_put(&bus->listeners, key, listener);
}

void bus_remove(struct event_bus *bus, const char *key, actor_id id)
{
    struct listener *first = map_remove(&bus->listeners, key);
    struct listener **link = &first;
    while (*link && (*link)->id != id)
        link = &(*link)->next;
    struct listener *found = *link;
    if (found)
        *link = found->next;
    free(found);
    if (first)
        map_put(&bus->listeners, key, first);
}

void bus_list_keys(const struct event_bus *bus, struct list *keys)
{
    MAP_EACH(item, &bus->listeners) {
        const struct listener *first = item->value;
        if (first->next || first->id != bus->relay)
            list_add(keys, item->key);
    }
}

static bool any_wants(const struct listener *listener, enum event_type type)
{
    for (; listener; listener = listener->next)
        if (listener->types & EVENT_BIT(type))
            return true;
    return false;
}

bool bus_wants(const struct event_bus *bus, const char *key, enum event_type type)
{
    return any_wants(map_get(&bus->listeners, key), type) ||
           any_wants(map_get(&bus->listeners, ALL_JOBS), type);
}

void bus_add_source(struct event_bus *bus, const char *key, actor_id source)
{
    actor_id *id = NEW(actor_id);
    *id = source;
    free(map_put(&bus->sources, key, id));
}

void bus_remove_source(struct event_bus *bus, const char *key, actor_id source)
{
    const actor_id *id = map_get(&bus->sources, key);
    if (id && *id == source)
        free(map_remove(&bus->sources, key));
}

bool bus_ask_for_backlog(struct event_bus *bus, struct actor *self, const char *key)
{
    const actor_id *source = map_get(&bus->sources, key);
    if (source)
        actor_ask(self, *source, &bus_backlog, bus_note_new(key, 0, 0));
    return source != NULL;
}

static void tell(struct actor *self, const struct listener *listener, const struct publication *p)
{
    if (p->topic == &bus_live && !(listener->types & EVENT_BIT(p->events->type)))
        return;
    struct bus_note *note = bus_note_new(p->key, p->after, p->last);
    for (size_t i = 0; i < p->count; i++) {
        if (!(listener->types & EVENT_BIT(p->events[i].type)))
            continue;
        bus_note_add(note, &p->events[i]);
        if (p->topic == &bus_logged)
            note->events[note->count - 1].seq = p->after + (int64_t)i + 1;
    }
    actor_tell(self, listener->id, p->topic, note);
}

static void publish(struct event_bus *bus, struct actor *self, const struct publication *p)
{
    const char *keys[] = {p->key, ALL_JOBS};
    /* The relay may listen both to this job and to all, and must not repeat a live event. */
    bool relay_knows = false;
    for (size_t i = 0; i < COUNT(keys); i++) {
        for (const struct listener *at = map_get(&bus->listeners, keys[i]); at; at = at->next) {
            if (at->id == self->id || (at->id == bus->relay && relay_knows))
                continue;
            relay_knows |= at->id == bus->relay;
            tell(self, at, p);
        }
    }
}

void bus_publish_logged(struct event_bus *bus, struct actor *self, const struct append *append)
{
    if (!append->count)
        return;
    publish(bus, self,
            &(struct publication){.topic = &bus_logged,
                                  .key = append->key,
                                  .after = append->after.seq,
                                  .last = append->after.seq + (int64_t)append->count,
                                  .events = append->events,
                                  .count = append->count});
}

void bus_publish_live(struct event_bus *bus, struct actor *self, const char *key, int64_t after,
                      enum event_type type, const char *data)
{
    struct event event = {.time = clock_wall(), .type = type, .data = (char *)data};
    publish(bus, self,
            &(struct publication){
                .topic = &bus_live, .key = key, .after = after, .events = &event, .count = 1});
}

void bus_publish_grown(struct event_bus *bus, struct actor *self, const char *key, int64_t after,
                       int64_t last)
{
    publish(bus, self,
            &(struct publication){.topic = &bus_grown, .key = key, .after = after, .last = last});
}

void bus_publish_relayed(struct event_bus *bus, struct actor *self, const char *key,
                         const cJSON *word)
{
    int64_t after = json_count(word, "after", 0);
    const cJSON *data = json_get(word, "data");
    enum event_type type = event_type_parse(json_string(word, "type", NULL));
    if (!data || type == EVENT_UNKNOWN || event_type_is_logged(type)) {
        bus_publish_grown(bus, self, key, after, json_count(word, "last", 0));
        return;
    }
    char *text = json_text(data);
    bus_publish_live(bus, self, key, after, type, text);
    free(text);
}

#include "store/event_type.h"

#include "base/alloc.h"

static const char *const names[] = EVENT_TYPE_NAMES;

const char *event_type_name(enum event_type type)
{
    return names[type];
}

enum event_type event_type_parse(const char *name)
{
    enum event_type type = 0;
    while (type < EVENT_UNKNOWN && !streq(names[type], name))
        type++;
    return type;
}

bool event_type_is_logged(enum event_type type)
{
    return type < EVENT_TEXT;
}

bool event_type_ends_request(enum event_type type)
{
    return type == EVENT_REPLY || type == EVENT_SPEND || type == EVENT_COMPACT || type == EVENT_END;
}

#include "store/inbox_type.h"

static const char *const names[] = {
    [INBOX_SEND] = "send",          [INBOX_CANCEL] = "cancel", [INBOX_RESUME] = "resume",
    [INBOX_RETRY] = "retry",        [INBOX_ANSWER] = "answer", [INBOX_USD] = "usd",
    [INBOX_REBASE] = "rebase",      [INBOX_ATTACH] = "ssh",    [INBOX_SETTINGS] = "settings",
    [INBOX_SEND_IMAGES] = "images", [INBOX_MODEL] = "model",   [INBOX_COMPACT] = "compact",
    [INBOX_REGRADE] = "regrade",    [INBOX_CLIENT] = "client", [INBOX_THREAD] = "thread",
    [INBOX_UNKNOWN] = "unknown",
};

const char *inbox_type_name(enum inbox_type type)
{
    return names[type];
}

enum inbox_type inbox_type_of(const cJSON *message)
{
    const char *name = json_string(message, "type", NULL);
    enum inbox_type type = 0;
    while (type < INBOX_UNKNOWN && !streq(names[type], name))
        type++;
    return type;
}

bool inbox_type_gives_work(enum inbox_type type)
{
    return type == INBOX_SEND || type == INBOX_SEND_IMAGES || type == INBOX_RETRY ||
           type == INBOX_COMPACT || type == INBOX_REGRADE;
}

#include "vm/guest/sync/memory_watch.h"

#include <stdio.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/path.h"

#define EVENTS                                                                                     \
    (IN_MODIFY | IN_ATTRIB | IN_CLOSE | IN_CREATE | IN_DELETE | IN_MOVE | IN_DELETE_SELF |         \
     IN_MOVE_SELF | IN_ONLYDIR)

static int inotify = -1;
static struct map folders; /* maps a watch descriptor to its folder's path */
static bool may_have_changed, has_failed;

void memory_watch_stop(void)
{
    close_fd(&inotify);
    map_release(&folders, free);
    has_failed = false;
}

void memory_watch_add(int fd, const char *folder)
{
    char text[32];
    if (inotify < 0 && !has_failed && !getenv("REINS_GUEST_SCAN"))
        inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    /* Folders that were scanned before the first watch have none yet, so another scan is needed. */
    may_have_changed |= !folders.count;
    snprintf(text, sizeof text, "/proc/self/fd/%d", fd);
    int watch = inotify < 0 ? -1 : inotify_add_watch(inotify, text, EVENTS);
    if (watch < 0) {
        memory_watch_stop();
        has_failed = true;
        return;
    }
    snprintf(text, sizeof text, "%d", watch);
    free(map_put(&folders, text, xstrdup(folder)));
}

static bool handle_event(const struct inotify_event *event, void (*on_read)(const char *path))
{
    char key[16];
    snprintf(key, sizeof key, "%d", event->wd);
    const char *folder = map_get(&folders, key);
    may_have_changed |= !(event->mask & IN_CLOSE_NOWRITE);
    if (event->mask & IN_IGNORED)
        free(map_remove(&folders, key));
    if (event->mask != IN_CLOSE_NOWRITE || !folder || !event->len || !on_read)
        return false;
    char *path = path_join(folder, event->name);
    on_read(path);
    free(path);
    return true;
}

bool memory_watch_drain(void (*on_read)(const char *path))
{
    static char bytes[16 * KIB] __attribute__((aligned(8)));
    bool any = false;
    ssize_t got;
    /* The loop is bounded, because a background process may keep the queue full. */
    for (int round = 0; inotify >= 0 && (got = read(inotify, bytes, sizeof bytes)) > 0; round++) {
        for (const char *at = bytes; at < bytes + got;) {
            const struct inotify_event *event = (const void *)at;
            any |= handle_event(event, on_read);
            at += sizeof *event + event->len;
        }
        if (round == 100) {
            may_have_changed = true;
            break;
        }
    }
    return any;
}

bool memory_watch_take_changed(void)
{
    bool result = may_have_changed || inotify < 0;
    may_have_changed = false;
    return result;
}

bool memory_watch_has_failed(void)
{
    return has_failed;
}

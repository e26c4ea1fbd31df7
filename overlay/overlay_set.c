#include "overlay/overlay_set.h"

#include "base/path.h"
#include "overlay/archive.h"

static void shorten_prefix(char **prefix, const char *other)
{
    if (!*prefix)
        *prefix = xstrdup(other);
    while (other && !path_inside(other, *prefix)) {
        char *parent = path_parent(*prefix);
        free(*prefix);
        *prefix = parent;
    }
}

int overlay_set_read(struct overlay_set *set, char *const *zips, size_t count, struct error *err)
{
    *set = (struct overlay_set){0};
    memory_blobs_init(&set->pool);
    for (size_t i = 0; i < count; i++) {
        struct overlay *overlay = PUSH(set->overlays, set->count);
        if (archive_read(zips[i], overlay, &set->pool, err) < 0)
            return -1;
        shorten_prefix(&set->prefix, overlay->prefix);
    }
    for (size_t i = 0; i < count; i++)
        overlay_widen(&set->overlays[i], set->prefix);
    return 0;
}

void overlay_set_release(struct overlay_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        overlay_release(&set->overlays[i]);
    free(set->overlays);
    free(set->prefix);
    memory_blobs_release(&set->pool);
}

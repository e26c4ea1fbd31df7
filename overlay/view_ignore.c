#include "overlay/view_ignore.h"

#include "base/ignore.h"
#include "base/mnt.h"
#include "base/path.h"

static const struct ignore *rules_in(struct view_ignore *cache, const struct view *view,
                                     struct blobs *blobs, const char *folder, struct error *err)
{
    struct ignore *rules = map_get(&cache->folders, folder);
    if (rules)
        return rules;
    struct buf text = {0};
    char *path = path_join(folder, ".gitignore");
    const struct entry *file = view_find(view, path);
    if (!file || file->mode == MODE_LINK || blobs->get(blobs, &file->hash, &text, err) == 0) {
        rules = NEW(struct ignore);
        ignore_add(rules, folder, buf_text(&text));
        map_put(&cache->folders, folder, rules);
    }
    buf_release(&text);
    free(path);
    return rules;
}

int view_ignores(struct view_ignore *cache, const struct view *view, struct blobs *blobs,
                 const char *path, struct error *err)
{
    const struct ignore **above = NULL;
    size_t depth = 0;
    struct list names = {0};
    struct buf walked = {0};
    int result = 0;
    if (mnt_has(path))
        return 0;
    list_split(&names, path, '/');
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        const struct ignore *rules = rules_in(cache, view, blobs, buf_text(&walked), err);
        enum ignore_verdict verdict = IGNORE_UNMATCHED;
        *PUSH(above, depth) = rules;
        buf_printf(&walked, "%s%s", i ? "/" : "", names.items[i]);
        for (size_t level = depth; rules && verdict == IGNORE_UNMATCHED && level--;)
            verdict = ignore_lookup(above[level], walked.data, i + 1 < names.count);
        result = rules ? verdict == IGNORE_YES : -1;
    }
    list_release(&names);
    buf_release(&walked);
    free(above);
    return result;
}

static void free_rules(void *rules)
{
    ignore_release(rules);
    free(rules);
}

void view_ignore_release(struct view_ignore *cache)
{
    map_release(&cache->folders, free_rules);
}

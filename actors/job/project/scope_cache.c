#include "actors/job/project/scope_cache.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/log.h"
#include "overlay/fields.h"
#include "store/memory/scope.h"

/* The file has the scope and then the walk's id, so a truncated one does not match. */
static char *load(const char *path, const char *walk_id)
{
    struct buf text = {0};
    file_read_at(AT_FDCWD, path, 0, MIB, &text);
    struct fields fields = {buf_text(&text), buf_text(&text) + text.size};
    const char *stored = fields_next(&fields);
    char *scope = streq(fields_next(&fields), walk_id) ? xstrdup(stored) : NULL;
    buf_release(&text);
    return scope;
}

static void save(const char *path, const char *walk_id, const char *scope)
{
    struct buf text = {0};
    struct error err;
    fields_add(&text, scope);
    fields_add(&text, walk_id);
    if (file_replace(path, 0600, text.data, text.size, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot cache the project's memory scope");
    buf_release(&text);
}

char *scope_cache_find(const struct job_spec *spec, const struct snapshot_request *request,
                       const struct snapshot *snapshot)
{
    if (!snapshot->walk_id || !snapshot->prefix)
        return scope_of_project(spec, request->cancelled);
    struct hash name = hash_of(request->folder, strlen(request->folder));
    char *path = xformat("%s/%s.scope", request->stat_cache_folder, hash_hex(&name).text);
    char *scope = load(path, snapshot->walk_id);
    if (!scope) {
        scope = scope_of_project(spec, request->cancelled);
        if (!(request->cancelled && *request->cancelled))
            save(path, snapshot->walk_id, scope);
    }
    free(path);
    return scope;
}

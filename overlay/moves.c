#include "overlay/moves.h"

#include <fcntl.h>

#include "base/log.h"
#include "base/map.h"
#include "base/path.h"
#include "overlay/blob_reader.h"
#include "overlay/hunks.h"
#include "overlay/place.h"

/* The same threshold that git uses to detect renames. */
#define SIMILAR_PERCENT 50
/* Once this many bytes have been compared, a moved and edited file is recognized only by its
 * name. */
#define MAX_COMPARED_BYTES (256 * MIB)
/* Larger files are compared by their starts. */
#define SAMPLE_BYTES (4 * MIB)
#define COMPARISON_OVERHEAD_BYTES (4 * KIB)

/* A file that the overlay deletes or replaces. */
struct source {
    const struct entry *entry;
    struct stat status;
    bool is_deleted, is_moved;
    struct source *next; /* the next source with the same content */
};

struct moves {
    int root;
    struct blobs *blobs;
    struct source *sources;
    size_t count, compared;
    struct map by_hash;
};

static void find_sources(struct moves *m, const struct overlay *overlay)
{
    struct error err;
    struct place place;
    for (size_t i = 0; i < tree_count(overlay->before); i++) {
        const struct entry *old = tree_at(overlay->before, i);
        const struct entry *new = tree_find(overlay->after, old->path);
        bool is_deleted = !entry_exists(new);
        bool is_replaced = !is_deleted && old->size && !hash_equal(&old->hash, &new->hash);
        if (!is_deleted && !is_replaced)
            continue;
        if (place_stat(m->root, old->path, &place, &err) < 0)
            log_failure(LOG_DEBUG, &err, "cannot check whether a file was moved");
        else if (place.exists && S_ISREG(place.status.st_mode))
            *PUSH(m->sources, m->count) =
                (struct source){.entry = old, .status = place.status, .is_deleted = is_deleted};
    }
    for (struct source *s = m->sources; s < m->sources + m->count; s++)
        s->next = map_put(&m->by_hash, hash_hex(&s->entry->hash).text, s);
}

static bool has_same_name(const struct source *source, const struct step *step)
{
    return streq(path_name(source->entry->path), path_name(step->entry.path));
}

/* Returns a source with the step's content, or NULL. If there are several, it prefers the one with
 * the same name, then the most private. */
static struct source *find_identical(const struct moves *m, const struct step *step)
{
    struct source *best = map_get(&m->by_hash, hash_hex(&step->entry.hash).text);
    for (struct source *s = best; s; s = s->next) {
        if (has_same_name(s, step))
            return s;
        if ((s->status.st_mode & 077) < (best->status.st_mode & 077))
            best = s;
    }
    return best;
}

static bool is_similar(struct moves *m, const struct source *source, const struct step *step)
{
    struct buf old = {0}, new = {0};
    struct error err;
    m->compared += COMPARISON_OVERHEAD_BYTES + MIN(source->entry->size, SAMPLE_BYTES) +
                   MIN(step->entry.size, SAMPLE_BYTES);
    if (m->compared > MAX_COMPARED_BYTES)
        return false;
    bool similar = false;
    if (blobs_get_head(m->blobs, &source->entry->hash, source->entry->size, SAMPLE_BYTES, &old,
                       &err) < 0 ||
        blobs_get_head(m->blobs, &step->entry.hash, step->entry.size, SAMPLE_BYTES, &new, &err) < 0)
        log_failure(LOG_DEBUG, &err, "cannot check whether a file was moved");
    else
        similar = hunks_percent_kept(&old, &new) >= SIMILAR_PERCENT;
    buf_release(&old);
    buf_release(&new);
    return similar;
}

/* The new folders above a moved file inherit the permissions of the old ones, level by level from
 * the file upwards. */
static void inherit_folder_modes(const struct moves *m, struct step *step, const char *source)
{
    char *old = xstrdup(source), *new = xstrdup(step->entry.path), *old_end, *new_end;
    struct stat status;
    while ((old_end = strrchr(old, '/')) && (new_end = strrchr(new, '/')) &&
           (size_t)(new_end - new) > step->folders_size) {
        *old_end = '\0';
        *new_end = '\0';
        if (path_inside(new, old) || fstatat(m->root, old, &status, AT_SYMLINK_NOFOLLOW) < 0)
            break;
        if ((status.st_mode & 055) != 055)
            *PUSH(step->private_folders, step->private_count) =
                (struct private_folder){strlen(new), (status.st_mode & 0777) | 0700};
    }
    free(old);
    free(new);
}

static void inherit(const struct moves *m, struct step *step, const struct source *source)
{
    if (step->old_mode) {
        step->old_mode &= source->status.st_mode | S_IRWXU;
        return;
    }
    step->old_mode = source->status.st_mode;
    step->owner = source->status.st_uid;
    step->group = source->status.st_gid;
    inherit_folder_modes(m, step, source->entry->path);
}

static bool writes_file(const struct step *step)
{
    return step->entry.mode && step->entry.mode != MODE_LINK;
}

/* Looks for a file that was both moved and edited. That is expensive, so it is done only for files
 * that not everybody may read. */
static void find_edited(struct moves *m, struct journal *journal, const struct source *source)
{
    if (!source->is_deleted || source->is_moved || (source->status.st_mode & 044) == 044)
        return;
    for (struct step *step = journal->steps; step < journal->steps + journal->count; step++)
        if (writes_file(step) && !step->old_mode &&
            (has_same_name(source, step) || is_similar(m, source, step)))
            inherit(m, step, source);
}

void moves_keep_permissions(struct journal *journal, int root, const struct overlay *overlay,
                            struct blobs *blobs)
{
    struct moves m = {.root = root, .blobs = blobs};
    find_sources(&m, overlay);
    for (struct step *step = journal->steps; step < journal->steps + journal->count; step++) {
        struct source *source = writes_file(step) ? find_identical(&m, step) : NULL;
        if (source) {
            source->is_moved = true;
            inherit(&m, step, source);
        }
    }
    for (size_t i = 0; i < m.count; i++)
        find_edited(&m, journal, &m.sources[i]);
    map_release(&m.by_hash, NULL);
    free(m.sources);
}

#include "actors/vm/similar_base.h"

#include "base/log.h"

#define MAX_CANDIDATES 4
/* Every later base repeats the difference. Once that is over this fraction of the whole, it is
 * better to build one from nothing, for the later ones to start from. */
#define MAX_FRACTION 8
#define ALWAYS_SMALL_BYTES (256 * KIB)
/* What a file costs beyond its content, on the disk and in time. */
#define FILE_OVERHEAD_BYTES (4 * KIB)

struct difference {
    const struct tree *new;
    struct tree_builder changes;
};

static void add_change(void *context, const char *path)
{
    struct difference *difference = context;
    tree_add(&difference->changes, path, tree_find(difference->new, path));
}

struct tree *similar_base_difference(const struct tree *old, const struct tree *new)
{
    struct difference difference = {.new = new};
    tree_compare(old, new, add_change, &difference);
    return tree_build(&difference.changes);
}

static bool load(struct store *store, const char *hex, struct tree **files)
{
    struct hash hash;
    struct error err;
    if (!hash_parse(hex, &hash))
        return false;
    if (tree_load(&store->blobs, &hash, files, &err) == 0)
        return true;
    log_failure(LOG_DEBUG, &err, "cannot read the files of a snapshot's base");
    return false;
}

bool similar_base_load(struct store *store, const struct vm_record *snapshot, struct tree **files)
{
    return load(store, snapshot->base_tree, files);
}

void similar_base_note_packs(struct vm_record *record, const struct history *history)
{
    struct list packs = {0};
    for (size_t i = 0; i < history->count; i++)
        if (history->files[i].is_immutable)
            list_add(&packs, history->files[i].name);
    json_set_strings(record->json, "packs", &packs);
    list_release(&packs);
}

static uint64_t cost_of(const struct tree *files)
{
    return files ? files->bytes + files->count * FILE_OVERHEAD_BYTES : 0;
}

static bool is_similar(const struct machine *machine, const struct vm_record *candidate,
                       const struct tree *old, const struct tree *new)
{
    struct list packs = {0};
    struct tree *changes = similar_base_difference(old, new);
    uint64_t whole = cost_of(new), missing = cost_of(changes);
    json_strings(json_get(candidate->json, "packs"), &packs);
    for (size_t i = 0; i < machine->history.count; i++) {
        const struct history_file *file = &machine->history.files[i];
        whole += file->size;
        missing += file->is_immutable && !list_has(&packs, file->name) ? file->size : 0;
    }
    list_release(&packs);
    tree_drop(changes);
    /* A small base is quicker to build from nothing. */
    return whole > ALWAYS_SMALL_BYTES && missing <= whole / MAX_FRACTION;
}

static int newest_first(const void *left, const void *right)
{
    const struct vm_record *a = *(struct vm_record *const *)left;
    const struct vm_record *b = *(struct vm_record *const *)right;
    return (a->created < b->created) - (a->created > b->created);
}

static bool is_candidate(const struct machine *machine, const struct vm_record *snapshot,
                         const char *lineage)
{
    return streq(snapshot->lineage, lineage) && !json_get(snapshot->json, "base_warnings") &&
           !list_has(&machine->origin.avoided, snapshot->name);
}

struct vm_record *similar_base_find(const struct machine *machine, const char *lineage,
                                    struct tree **files)
{
    struct vm_record_list snapshots = {0};
    struct vm_record *found = NULL;
    struct tree *new = NULL;
    if (lineage && load(machine->store, json_string(machine->params, "tree", NULL), &new))
        snapshots_list_where(machine->store, "lineage", lineage, &snapshots);
    if (snapshots.count)
        qsort(snapshots.items, snapshots.count, sizeof(struct vm_record *), newest_first);
    for (size_t i = 0, tried = 0; !found && i < snapshots.count && tried < MAX_CANDIDATES; i++) {
        const struct vm_record *snapshot = snapshots.items[i];
        if (!is_candidate(machine, snapshot, lineage))
            continue;
        tried++;
        if (similar_base_load(machine->store, snapshot, files) &&
            is_similar(machine, snapshot, *files, new))
            found = record_copy(snapshot);
        else
            tree_set(files, NULL);
    }
    record_list_release(&snapshots);
    tree_drop(new);
    return found;
}

#include "actors/vm/adopt.h"

static void add_entry(struct buf *listing, enum listing_entry kind, const char *text)
{
    buf_putc(listing, (char)kind);
    buf_add(listing, text, strlen(text) + 1);
}

static void add_paths(struct buf *listing, enum listing_entry kind, const struct tree *files)
{
    for (size_t i = 0; i < tree_count(files); i++)
        add_entry(listing, kind, tree_at(files, i)->path);
}

void adopt_add_listing(struct buf *listing, const struct vm_record *snapshot,
                       const struct tree *base, const struct tree *const hints[2])
{
    const cJSON *repository;
    bool is_state = record_snapshot_kind(snapshot) == SNAPSHOT_JOB;
    char *time = xformat("%.0f", is_state ? snapshot->setup_time : 0);
    add_entry(listing, LISTING_TIME, time);
    if (*json_string(snapshot->settings, "setup", ""))
        add_entry(listing, LISTING_SETUP, "");
    add_paths(listing, LISTING_BASE, base);
    cJSON_ArrayForEach(repository, json_get(snapshot->json, "repositories"))
        if (*json_string(repository, "path", ""))
            add_entry(listing, LISTING_SUBMODULE, json_string(repository, "path", ""));
    for (size_t i = 0; is_state && i < 2; i++)
        add_paths(listing, LISTING_CHANGED, hints[i]);
    free(time);
}

/* Git's plumbing takes a file with a new inode for a changed one. A lock can only be that of a
 * process that did not come along. */
static const char refresh_function[] =
    "shopt -s nullglob globstar\n"
    "refresh() { locks=(.git/*.lock .git/modules/**/index.lock)\n"
    "[ ${#locks[@]} = 0 ] || rm -f -- \"${locks[@]}\"\n"
    "git -c core.fsmonitor=false -c core.hooksPath=/dev/null "
    "update-index -q --unmerged --refresh; }\n";
/* The list tells actors/job/vms/lost_work.sh which commits are not this subagent's to deliver. */
static const char inherit_function[] =
    "inherit() { { git for-each-ref --format='%(objectname)'; git reflog --all --format=%H; } "
    ">\"$(git rev-parse --git-path reins-inherited)\"; }\n";

void adopt_add_script(struct buf *script, const struct vm_record *snapshot, bool is_inherited)
{
    const cJSON *repository;
    buf_printf(script, "exec &>/dev/null; %s%s", refresh_function, inherit_function);
    cJSON_ArrayForEach(repository, json_get(snapshot->json, "repositories")) {
        buf_puts(script, "cd \"$WORKSPACE\"/");
        buf_shell_word(script, json_string(repository, "path", ""));
        buf_printf(script, " && [ -e .git ] && { refresh;%s }\n", is_inherited ? " inherit;" : "");
    }
}

#include "overlay/line_diff.h"

#include "overlay/git/libgit2.h"

static int add_hunk(const git_diff_delta *delta, const git_diff_hunk *found, void *context)
{
    (void)delta;
    struct diff *diff = context;
    *PUSH(diff->hunks, diff->count) = (struct diff_hunk){
        (size_t)(found->old_start - (found->old_lines > 0)), (size_t)found->old_lines,
        (size_t)(found->new_start - (found->new_lines > 0)), (size_t)found->new_lines};
    return 0;
}

struct diff line_diff(const struct buf *old, const struct buf *new, bool smallest)
{
    struct diff diff = {0};
    git_diff_options options;
    libgit2_start();
    git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
    options.flags = GIT_DIFF_FORCE_TEXT | (smallest ? GIT_DIFF_MINIMAL : 0);
    options.context_lines = 0;
    git_diff_buffers(buf_text(old), old->size, NULL, buf_text(new), new->size, NULL, &options, NULL,
                     NULL, add_hunk, NULL, &diff);
    return diff;
}

#include "actors/job/vms/dropped.h"

#include "base/mnt.h"
#include "vm/protocol.h"

#define MAX_NAMED 30

void dropped_describe(struct buf *out, const struct list *entries, const char *before,
                      const char *after)
{
    static const struct {
        enum left_out_reason reason;
        const char *text;
    } reasons[] = {
        {LEFT_OUT_IGNORED, "Ignored by git, so not delivered (`git add -f` keeps a file)"},
        {LEFT_OUT_UNTRACKED, "Ignored and no longer tracked, so delivered as a deletion"},
        {LEFT_OUT_RESERVED, "Not delivered, since the overlay keeps that folder for itself"},
        {LEFT_OUT_TOO_LARGE, "Larger than 256 MiB, so the change is not delivered"},
        {LEFT_OUT_OVER_LIMIT, "The changes exceed the limit of 2 GiB, so the largest files are not "
                              "delivered (delete them, or add them to .gitignore)"},
        {LEFT_OUT_UNREADABLE, "Not readable, so the change is not delivered"},
        {LEFT_OUT_PATH_TOO_LONG, "Not delivered, since the path is longer than 4,000 bytes"}};
    for (size_t r = 0; r < COUNT(reasons); r++) {
        struct list paths = {0};
        for (size_t i = 0; i < entries->count; i++)
            if (*entries->items[i] == (char)reasons[r].reason)
                list_take(&paths, mnt_from_view(entries->items[i] + 1));
        if (paths.count) {
            buf_end_line(out);
            buf_printf(out, "%s%s: ", before, reasons[r].text);
            list_join(out, &paths, MAX_NAMED);
            buf_puts(out, after);
        }
        list_release(&paths);
    }
}

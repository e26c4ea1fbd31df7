#include "vm/guest/capture.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "vm/guest/guest.h"

/* Output up to this size needs no log, because it always reaches the model in full. */
#define LOG_THRESHOLD (4 * KIB)
#define MAX_TOTAL_LOG_BYTES GIB

static uint64_t total_logged;

static void write_log(struct capture *capture, const char *bytes, size_t size)
{
    size = MIN(size, MAX_OUTPUT_LOG - capture->logged);
    if (capture->log < 0 || !size || total_logged > MAX_TOTAL_LOG_BYTES)
        return;
    file_write_all(capture->log, bytes, size);
    capture->logged += size;
    total_logged += size;
}

void capture_open_log(struct capture *capture)
{
    char name[32];
    snprintf(name, sizeof name, "output-%u.log", capture->id);
    if (total_logged <= MAX_TOTAL_LOG_BYTES)
        capture->log =
            openat(guest.folder_fd, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    write_log(capture, capture->head.data, capture->head.size);
}

void capture_remove_logs(void)
{
    struct list names = {0};
    folder_list(guest.folder_fd, &names);
    for (size_t i = 0; i < names.count; i++)
        if (starts_with(names.items[i], "output-"))
            unlinkat(guest.folder_fd, names.items[i], 0);
    list_release(&names);
    total_logged = 0;
}

static void trim_tail(struct capture *capture)
{
    size_t extra = capture->tail.size - MIN(capture->tail.size, OUTPUT_EDGE_BYTES);
    buf_drop_front(&capture->tail, extra);
    capture->omitted += extra;
}

void capture_add(struct capture *capture, const char *bytes, size_t size)
{
    if (capture->is_discarding)
        return;
    if (capture->log < 0 && capture->head.size <= LOG_THRESHOLD &&
        capture->head.size + size > LOG_THRESHOLD)
        capture_open_log(capture);
    write_log(capture, bytes, size);
    size_t for_head = MIN(size, OUTPUT_EDGE_BYTES - capture->head.size);
    buf_add(&capture->head, bytes, for_head);
    if (size > for_head)
        buf_add(&capture->tail, bytes + for_head, size - for_head);
    if (capture->tail.size > 4 * OUTPUT_EDGE_BYTES)
        trim_tail(capture);
}

uint64_t capture_size(const struct capture *capture)
{
    return capture->head.size + capture->omitted + capture->tail.size;
}

void capture_copy_end(const struct capture *capture, size_t size, struct buf *out)
{
    const struct buf *head = &capture->head, *tail = &capture->tail;
    size_t of_tail = MIN(size, tail->size), of_head = size - of_tail;
    buf_add(out, buf_text(head) + head->size - of_head, of_head);
    buf_add(out, buf_text(tail) + tail->size - of_tail, of_tail);
}

void capture_take(struct capture *capture, struct buf *fields)
{
    char *log = capture->log < 0 ? NULL : xformat("%s/output-%u.log", guest.folder, capture->id);
    trim_tail(capture);
    frame_put_bytes(fields, capture->head.data, capture->head.size);
    frame_put_number(fields, capture->omitted);
    frame_put_bytes(fields, capture->tail.data, capture->tail.size);
    frame_put_text(fields, log);
    buf_release(&capture->head);
    buf_release(&capture->tail);
    capture->omitted = 0;
    free(log);
}

void capture_release(struct capture *capture)
{
    buf_release(&capture->head);
    buf_release(&capture->tail);
    close_fd(&capture->log);
}

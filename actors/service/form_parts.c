#include "actors/service/form_parts.h"

#include "overlay/blob_writer.h"

int form_parts_finish(struct service_call *call, struct error *err)
{
    cJSON *part;
    if (call->spool && service_spool(call, err) < 0)
        return -1;
    cJSON_ArrayForEach(part, call->form) {
        struct hash hash;
        if (blob_reader_hash(form_part_open(call, part), &hash, err) < 0)
            return -1;
        json_set_string(part, "blob", hash_hex(&hash).text);
    }
    return 0;
}

struct blob_reader *form_part_open(const struct service_call *call, const cJSON *part)
{
    size_t offset = (size_t)json_count(part, "offset", 0),
           size = (size_t)json_count(part, "size", 0);
    if (call->spool)
        return blob_reader_of_file(&(struct file_range){
            .name = "the upload", .offset = offset, .size = size, .fd = call->spool});
    struct buf copy = {0};
    buf_add(&copy, buf_text(&call->data) + offset, size);
    return blob_reader_of_buf(&copy);
}

int form_part_read(const struct service_call *call, const cJSON *part, struct buf *out,
                   struct error *err)
{
    struct blob_reader *reader = form_part_open(call, part);
    int result = blob_reader_fill(reader, out, SIZE_MAX, err);
    blob_reader_close(reader);
    return MIN(result, 0);
}

#include "overlay/git/blob.h"

#include <openssl/evp.h>

#include "overlay/git/run.h"

static bool has_id(const struct buf *content, const char *id)
{
    struct buf object = {0}, hex = {0};
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    buf_printf(&object, "blob %zu", content->size);
    buf_putc(&object, '\0');
    buf_add(&object, buf_text(content), content->size);
    EVP_Digest(object.data, object.size, digest, &size,
               git_is_sha256(id) ? EVP_sha256() : EVP_sha1(), NULL);
    buf_hex(&hex, digest, size);
    bool matches = streq(buf_text(&hex), id);
    buf_release(&object);
    buf_release(&hex);
    return matches;
}

bool git_blob_matches(const struct buf *content, const char *id)
{
    if (has_id(content, id))
        return true;
    struct buf with_lf = {0};
    for (size_t i = 0; i < content->size; i++)
        if (content->data[i] != '\r' || content->data[i + 1] != '\n')
            buf_putc(&with_lf, content->data[i]);
    bool matches = with_lf.size < content->size && has_id(&with_lf, id);
    buf_release(&with_lf);
    return matches;
}

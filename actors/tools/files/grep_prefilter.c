#include "actors/tools/files/grep_prefilter.h"

#include <pthread.h>

#include "actors/tools/files/encoding.h"
#include "base/clock.h"

#define PREFILTER_BYTES (2 * MIB)
#define WORTH_A_THREAD 64
/* Then the rest of the batch is kept untried, for the caller, who knows when to stop. */
#define TIMEOUT_S 0.1

struct share {
    const struct prefilter *prefilter;
    struct blob *files;
    size_t count;
    int result;
    struct error err;
};

bool prefilter_add(struct prefilter *prefilter, const struct entry *entry)
{
    prefilter->paths[prefilter->count] = entry->path;
    prefilter->files[prefilter->count++].hash = entry->hash;
    prefilter->bytes += entry->size;
    return prefilter->count == PREFILTER_FILES || prefilter->bytes >= PREFILTER_BYTES;
}

static void *sift(void *argument)
{
    struct share *share = argument;
    const struct prefilter *prefilter = share->prefilter;
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    share->result = blobs_get_many(prefilter->blobs, share->files, share->count, &share->err);
    double deadline = clock_steady() + TIMEOUT_S;
    for (size_t i = 0; share->result == 0 && i < share->count; i++) {
        struct buf *content = &share->files[i].content;
        encoding_decode(content);
        if (prefilter->pattern && clock_steady() < deadline &&
            pcre2_match(pattern_code_for(prefilter->pattern, content),
                        (PCRE2_SPTR)buf_text(content), content->size, 0, 0, match,
                        prefilter->pattern->limits) == PCRE2_ERROR_NOMATCH)
            buf_release(content);
    }
    pcre2_match_data_free(match);
    return NULL;
}

int prefilter_shake(struct prefilter *prefilter, struct error *err)
{
    size_t half = prefilter->count / 2;
    struct share own = {prefilter, prefilter->files, prefilter->count, .result = 0};
    struct share other = {prefilter, prefilter->files + half, prefilter->count - half, .result = 0};
    pthread_t thread;
    bool is_shared =
        prefilter->count >= WORTH_A_THREAD && pthread_create(&thread, NULL, sift, &other) == 0;
    own.count = is_shared ? half : own.count;
    sift(&own);
    if (is_shared)
        pthread_join(thread, NULL);
    if (own.result == 0 && other.result == 0)
        return 0;
    *err = own.result < 0 ? own.err : other.err;
    return -1;
}

void prefilter_empty(struct prefilter *prefilter)
{
    while (prefilter->count)
        buf_release(&prefilter->files[--prefilter->count].content);
    prefilter->bytes = 0;
}

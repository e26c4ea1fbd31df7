#include "actors/tools/files/grep_prefilter.h"

#include <pthread.h>

#include "actors/tools/files/encoding.h"
#include "base/clock.h"

#define PREFILTER_BYTES (2 * MIB)
#define MIN_FILES_FOR_THREAD 64
/* After this long, the rest of the batch is kept untested. The caller checks for a timeout or a
 * cancel. */
#define TIMEOUT_S 0.1

struct slice {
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

static void *filter_slice(void *argument)
{
    struct slice *slice = argument;
    const struct prefilter *prefilter = slice->prefilter;
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    slice->result = blobs_get_many(prefilter->blobs, slice->files, slice->count, &slice->err);
    double deadline = clock_steady() + TIMEOUT_S;
    for (size_t i = 0; slice->result == 0 && i < slice->count; i++) {
        struct buf *content = &slice->files[i].content;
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

int prefilter_run(struct prefilter *prefilter, struct error *err)
{
    size_t half = prefilter->count / 2;
    struct slice own = {prefilter, prefilter->files, prefilter->count, .result = 0};
    struct slice other = {prefilter, prefilter->files + half, prefilter->count - half, .result = 0};
    pthread_t thread;
    bool is_split = prefilter->count >= MIN_FILES_FOR_THREAD &&
                    pthread_create(&thread, NULL, filter_slice, &other) == 0;
    if (is_split)
        own.count = half;
    filter_slice(&own);
    if (is_split)
        pthread_join(thread, NULL);
    if (own.result == 0 && other.result == 0)
        return 0;
    *err = own.result < 0 ? own.err : other.err;
    return -1;
}

void prefilter_clear(struct prefilter *prefilter)
{
    while (prefilter->count)
        buf_release(&prefilter->files[--prefilter->count].content);
    prefilter->bytes = 0;
}

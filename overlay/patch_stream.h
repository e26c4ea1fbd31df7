/* The hunks of a patch for a file that is too large to hold in memory. Every function blocks. */
#pragma once
#include "overlay/tree.h"

struct patch_output {
    struct buf *text;
    /* Takes the text as it grows. With NULL, the whole patch stays in `text`. */
    int (*write)(void *context, const struct buf *text, struct error *err);
    void *context;
};

/* Passes the text on if it has at least `min_size` bytes. */
int patch_output_flush(struct patch_output *out, size_t min_size, struct error *err);

/* What one pass over a version of a file has found. */
struct file_survey {
    const struct entry *entry; /* NULL: no file */
    struct surveyed_chunk *chunks;
    size_t chunk_count, lines;
    char id[41]; /* git's, in hex */
};

int file_survey_read(struct file_survey *survey, const struct entry *entry, struct blobs *blobs,
                     struct error *err);
void file_survey_release(struct file_survey *survey);

/* Writes the one hunk that adds (`sign` is '+') or removes ('-') a whole text file. */
int patch_stream_lines(struct patch_output *out, const struct file_survey *file, char sign,
                       struct blobs *blobs, struct error *err);
/* Writes a binary hunk. Where the versions share chunks, it is a delta that copies them. */
int patch_stream_binary(struct patch_output *out, const struct file_survey *from,
                        const struct file_survey *to, struct blobs *blobs, struct error *err);

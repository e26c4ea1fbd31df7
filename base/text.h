/* UTF-8 handling, and the escaping and truncation of text that goes to a model or a terminal. */
#pragma once
#include "base/strlist.h"

/* Returns the size in bytes of the character at `at`, or 0 if it is not valid UTF-8. */
size_t utf8_size(const char *at, size_t left);
bool utf8_valid(const char *bytes, size_t size);
/* Counts the characters of valid text. */
size_t utf8_length(const char *text);
/* Returns the offset of the character boundary at or before `offset`. */
size_t utf8_floor(const char *bytes, size_t offset);
/* Turns text with a byte-order mark, in UTF-8 or UTF-16 as Windows saves it, into plain UTF-8. */
void text_from_saved(struct buf *text);
/* Uses git's test: a NUL among the first 8,000 bytes. */
bool text_is_binary(const char *bytes, size_t size);

/* Adds the bytes as valid UTF-8. Invalid bytes, and control characters other than tab and newline,
 * become \xNN. */
void text_escape(struct buf *out, const char *bytes, size_t size);
/* Like text_escape, for a program's terminal output: drops colours, and keeps only the last version
 * of a line that was redrawn. */
void text_fold(struct buf *out, const char *bytes, size_t size);

/* Like text_fold, for output that arrives in pieces and is shown at once. A line that is redrawn
 * starts a new line. The result does not depend on where the pieces were cut. */
struct text_stream {
    struct buf held; /* an unfinished character or escape sequence */
    bool in_line;
    bool after_cr; /* a carriage return has ended the last line */
};
void text_stream_add(struct text_stream *stream, struct buf *out, const char *bytes, size_t size);
/* Adds what is held, because the output has ended. */
void text_stream_end(struct text_stream *stream, struct buf *out);
/* Leaves the struct zeroed. */
void text_stream_release(struct text_stream *stream);

/* Adds valid text, cut to about `max` bytes: its start, the number of bytes omitted, and its
 * end. */
void text_cap(struct buf *out, const char *text, size_t size, size_t max);
/* Like text_cap, when `omitted` bytes between `head` and `tail` have already been dropped. */
void text_cap_parts(struct buf *out, const struct buf *head, uint64_t omitted,
                    const struct buf *tail, size_t max);
/* Adds the first line of `text`, escaped and cut to about `max` bytes. */
void text_one_line(struct buf *out, const char *text, size_t max);
/* Overwrites each `secret` in `text` with asterisks. Ignores a secret shorter than 4 bytes. */
void text_redact(char *text, const char *secret);

/* The edit distance, with a swap of neighbours as one edit and letter case ignored. */
size_t text_distance(const char *a, size_t a_size, const char *b, size_t b_size);
/* Returns the candidate that `word` is most likely a misspelling of, or NULL if there are none. */
const char *text_nearest(const char *word, const struct list *candidates);

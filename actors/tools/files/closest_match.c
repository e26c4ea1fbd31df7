#include "actors/tools/files/closest_match.h"

#include "actors/tools/files/workspace.h"

#define LINES_COMPARED 6
#define LINES_SHOWN 30
#define BYTES_COMPARED 400

/* The pairs of adjacent bytes in a line, ignoring white space, hashed into a bit set. */
struct bigram_set {
    uint64_t bits[8];
};

static struct bigram_set bigrams_of(const char *line, size_t size)
{
    struct bigram_set set = {0};
    unsigned before = 0;
    for (size_t i = 0; i < MIN(size, BYTES_COMPARED); i++) {
        unsigned byte = (uint8_t)line[i], bit = (before * 31 + byte) % 512;
        if (byte <= ' ')
            continue;
        set.bits[bit / 64] |= 1ULL << (bit % 64);
        before = byte;
    }
    return set;
}

static double similarity(const struct bigram_set *a, const struct bigram_set *b)
{
    int both = 0, either = 0;
    for (size_t i = 0; i < COUNT(a->bits); i++) {
        both += __builtin_popcountll(a->bits[i] & b->bits[i]);
        either += __builtin_popcountll(a->bits[i] | b->bits[i]);
    }
    return either ? (double)both / either : 0;
}

static size_t bigrams_of_lines(const struct buf *text, struct bigram_set *sets, size_t *line_count)
{
    const char *end = buf_text(text) + text->size;
    *line_count = 0;
    for (const char *at = buf_text(text); at < end; at += line_size(at, end))
        if ((*line_count)++ < LINES_COMPARED)
            sets[*line_count - 1] = bigrams_of(at, line_size(at, end));
    return MIN(*line_count, LINES_COMPARED);
}

/* Returns the line number at which the most similar run of lines starts, or 0 if none is
 * similar. */
static size_t find_best(const struct buf *content, const struct bigram_set *wanted, size_t count)
{
    struct bigram_set recent[LINES_COMPARED] = {0};
    const char *end = buf_text(content) + content->size, *at = buf_text(content);
    size_t best = 0;
    double best_score = 0.15;
    for (size_t number = 1, past_end = 0; at < end || ++past_end < count; number++) {
        double score = 0;
        recent[number % count] = bigrams_of(at, line_size(at, end));
        at += line_size(at, end);
        for (size_t i = 0; number >= count && i < count; i++)
            score += similarity(&wanted[i], &recent[(number + 1 + i) % count]);
        if (score > best_score) {
            best_score = score;
            best = number + 1 - count;
        }
    }
    return best;
}

void closest_match_show(struct buf *out, const struct buf *content, const struct buf *wanted)
{
    struct bigram_set sets[LINES_COMPARED];
    size_t lines, count = bigrams_of_lines(wanted, sets, &lines);
    size_t first = count ? find_best(content, sets, count) : 0, number = 0;
    const char *end = buf_text(content) + content->size;
    bool has_tab = false;
    if (!first)
        return;
    buf_puts(out, "The nearest text is:\n");
    for (const char *at = buf_text(content); at < end && ++number < first + MIN(lines, LINES_SHOWN);
         at += line_size(at, end)) {
        if (number < first)
            continue;
        has_tab |= *at == '\t';
        buf_printf(out, "%6zu\t", number);
        workspace_show_line(out, at, line_size(at, end), 0, 300);
        buf_putc(out, '\n');
    }
    if (has_tab && !strchr(buf_text(wanted), '\t'))
        buf_puts(out, "In the file, a line there starts with a tab; in yours, none does.\n");
}

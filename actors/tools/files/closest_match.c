#include "actors/tools/files/closest_match.h"

#include "actors/tools/files/workspace.h"

#define LINES_COMPARED 6
#define LINES_SHOWN 30
#define BYTES_COMPARED 400

/* The pairs of neighbouring bytes in a line, white space apart, as a set of bits. */
struct sketch {
    uint64_t bits[8];
};

static struct sketch sketch_of(const char *line, size_t size)
{
    struct sketch sketch = {0};
    unsigned before = 0;
    for (size_t i = 0; i < MIN(size, BYTES_COMPARED); i++) {
        unsigned byte = (uint8_t)line[i], bit = (before * 31 + byte) % 512;
        if (byte <= ' ')
            continue;
        sketch.bits[bit / 64] |= 1ULL << (bit % 64);
        before = byte;
    }
    return sketch;
}

static double likeness(const struct sketch *a, const struct sketch *b)
{
    int both = 0, either = 0;
    for (size_t i = 0; i < COUNT(a->bits); i++) {
        both += __builtin_popcountll(a->bits[i] & b->bits[i]);
        either += __builtin_popcountll(a->bits[i] | b->bits[i]);
    }
    return either ? (double)both / either : 0;
}

static size_t sketch_lines(const struct buf *text, struct sketch *sketches, size_t *all)
{
    const char *end = buf_text(text) + text->size;
    *all = 0;
    for (const char *at = buf_text(text); at < end; at += line_size(at, end))
        if ((*all)++ < LINES_COMPARED)
            sketches[*all - 1] = sketch_of(at, line_size(at, end));
    return MIN(*all, LINES_COMPARED);
}

/* The number of the first line of the best run of lines, or 0. */
static size_t find_best(const struct buf *content, const struct sketch *wanted, size_t count)
{
    struct sketch recent[LINES_COMPARED] = {0};
    const char *end = buf_text(content) + content->size, *at = buf_text(content);
    size_t best = 0;
    double best_score = 0.15;
    for (size_t number = 1, past_end = 0; at < end || ++past_end < count; number++) {
        double score = 0;
        recent[number % count] = sketch_of(at, line_size(at, end));
        at += line_size(at, end);
        for (size_t i = 0; number >= count && i < count; i++)
            score += likeness(&wanted[i], &recent[(number + 1 + i) % count]);
        if (score > best_score) {
            best_score = score;
            best = number + 1 - count;
        }
    }
    return best;
}

void closest_match_show(struct buf *out, const struct buf *content, const struct buf *wanted)
{
    struct sketch sketches[LINES_COMPARED];
    size_t lines, count = sketch_lines(wanted, sketches, &lines);
    size_t first = count ? find_best(content, sketches, count) : 0, number = 0;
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

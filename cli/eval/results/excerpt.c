#include "cli/eval/results/excerpt.h"

#include "base/text.h"

/* Below these sizes, fewer steps or files say more than shorter ones. */
#define MIN_TEXT ((size_t)240)
#define MIN_FILE ((size_t)600)
#define VALUE_OVERHEAD 8

static size_t sum_cut_to(const size_t *sizes, size_t count, size_t limit)
{
    size_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += MIN(sizes[i], limit);
    return sum;
}

size_t fair_limit(const size_t *sizes, size_t count, size_t total)
{
    size_t low = 0, high = total;
    while (low < high) {
        size_t middle = high - (high - low) / 2;
        if (sum_cut_to(sizes, count, middle) <= total)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static void spend(struct excerpt *excerpt, size_t size)
{
    excerpt->budget -= MIN(excerpt->budget, size);
}

cJSON *excerpt_text(struct excerpt *excerpt, const char *text, size_t max)
{
    struct buf kept = {0};
    size_t size = strlen(text);
    text_cap(&kept, text, size, max);
    excerpt->is_cut |= size > max;
    spend(excerpt, kept.size);
    cJSON *string = cJSON_CreateString(buf_text(&kept));
    buf_release(&kept);
    return string;
}

/* The sizes in a JSON value. */
struct measure {
    size_t *strings, count;
    size_t rest; /* keys, numbers and punctuation */
};

static void measure_value(struct measure *measure, const cJSON *value)
{
    size_t size = strlen(or_empty(value->valuestring));
    measure->rest += VALUE_OVERHEAD + strlen(or_empty(value->string));
    if (cJSON_IsString(value))
        *PUSH(measure->strings, measure->count) = size;
    else
        measure->rest += size;
    for (const cJSON *child = value->child; child; child = child->next)
        measure_value(measure, child);
}

static size_t least_size(const cJSON *step)
{
    struct measure measure = {0};
    measure_value(&measure, step);
    size_t size = measure.rest + sum_cut_to(measure.strings, measure.count, MIN_TEXT);
    free(measure.strings);
    return size;
}

static void cut_strings(struct excerpt *excerpt, cJSON *value, size_t limit)
{
    if (cJSON_IsString(value) && strlen(value->valuestring) > limit) {
        struct buf kept = {0};
        text_cap(&kept, value->valuestring, strlen(value->valuestring), limit);
        cJSON_SetValuestring(value, buf_text(&kept));
        excerpt->is_cut = true;
        buf_release(&kept);
    }
    for (cJSON *child = value->child; child; child = child->next)
        cut_strings(excerpt, child, limit);
}

/* Keeps steps from both ends, which have the task and the outcome. A gap is {"omitted": N}. */
static void drop_middle(struct excerpt *excerpt, cJSON *steps)
{
    if (!steps->child)
        return;
    cJSON *first = steps->child, *last = first->prev;
    size_t left = (size_t)cJSON_GetArraySize(steps), used = 0;
    for (bool at_start = true; left > 0; at_start = !at_start) {
        used += least_size(at_start ? first : last);
        if (used > excerpt->budget)
            break;
        if (at_start)
            first = first->next;
        else
            last = last->prev;
        left--;
    }
    if (!left)
        return;
    for (size_t i = 1; i < left; i++)
        cJSON_Delete(cJSON_DetachItemViaPointer(steps, first->next));
    cJSON *gap = cJSON_CreateObject();
    json_set_number(gap, "omitted", (double)left);
    cJSON_ReplaceItemViaPointer(steps, first, gap);
    excerpt->is_cut = true;
}

static void move_member(cJSON *to, cJSON *from, const char *key)
{
    cJSON *member = json_get(from, key);
    if (member)
        json_set(to, key, cJSON_DetachItemViaPointer(from, member));
}

static cJSON *shown_steps(cJSON *trajectory)
{
    static const char *const keys[] = {"source",     "message",     "reasoning_content",
                                       "tool_calls", "observation", "extra"};
    cJSON *steps = cJSON_CreateArray(), *step;
    int turn = 0;
    cJSON_ArrayForEach(step, json_get(trajectory, "steps")) {
        cJSON *shown = json_push(steps);
        if (streq(json_string(step, "source", ""), "agent"))
            json_set_number(shown, "turn", ++turn);
        for (size_t i = 0; i < COUNT(keys); i++)
            move_member(shown, step, keys[i]);
    }
    return steps;
}

cJSON *excerpt_steps(struct excerpt *excerpt, cJSON *trajectory)
{
    struct measure measure = {0};
    cJSON *steps = shown_steps(trajectory);
    drop_middle(excerpt, steps);
    measure_value(&measure, steps);
    spend(excerpt, measure.rest);
    size_t limit = MAX(fair_limit(measure.strings, measure.count, excerpt->budget), MIN_TEXT);
    cut_strings(excerpt, steps, limit);
    spend(excerpt, sum_cut_to(measure.strings, measure.count, limit));
    free(measure.strings);
    return steps;
}

/* Returns the size of the text up to and including the newline that starts `mark`, or else all. */
static size_t size_until(const char *text, size_t size, const char *mark)
{
    const char *found = memmem(text, size, mark, strlen(mark));
    return found ? (size_t)(found - text) + 1 : size;
}

/* The page shows no binary data, so the patch of such a file ends with its header. */
static size_t shown_size(const char *file, size_t size)
{
    static const char mark[] = "\nGIT binary patch\n";
    return MIN(size, size_until(file, size, mark) + strlen(mark) - 1);
}

static void add_file(struct excerpt *excerpt, struct buf *out, const char *file, size_t size,
                     size_t limit)
{
    size_t kept = size;
    if (size > limit) {
        const char *newline = memrchr(file, '\n', limit);
        kept = newline ? (size_t)(newline - file) + 1 : 0;
    }
    for (size_t i = 0; i < kept; i++) {
        if (file[i])
            buf_putc(out, file[i]);
        else
            buf_puts(out, "\xc0\x80");
    }
    if (kept < size)
        buf_printf(out, "\\ %zu bytes omitted\n", size - kept);
    excerpt->is_cut |= kept < size;
}

/* Each file gets its share, so that a lock file does not crowd out the code. */
cJSON *excerpt_patch(struct excerpt *excerpt, const struct buf *patch, size_t max)
{
    struct buf kept = {0};
    size_t *starts = NULL, *sizes = NULL, start_count = 0, count = 0;
    for (size_t at = 0; at < patch->size;) {
        size_t size = size_until(patch->data + at, patch->size - at, "\ndiff --git ");
        *PUSH(starts, start_count) = at;
        *PUSH(sizes, count) = shown_size(patch->data + at, size);
        at += size;
    }
    size_t limit = MAX(fair_limit(sizes, count, max), MIN_FILE), used = 0;
    for (size_t i = 0; i < count; i++) {
        used += MIN(sizes[i], limit);
        if (used > max) {
            buf_printf(&kept, "\\ %zu more files omitted\n", count - i);
            excerpt->is_cut = true;
            break;
        }
        add_file(excerpt, &kept, patch->data + starts[i], sizes[i], limit);
    }
    spend(excerpt, kept.size);
    cJSON *string = cJSON_CreateString(buf_text(&kept));
    buf_release(&kept);
    free(starts);
    free(sizes);
    return string;
}

/* The page has, in this order: its styles, the figures as JSON, its script, and one compressed
 * block for each trial. A browser therefore draws it before it has read the blocks, and unpacks
 * only those that are opened. Only one trial's text is in memory at a time. */
#include "cli/eval/results/report.h"

#include <math.h>
#include <zlib.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "cli/eval/results/excerpt.h"
#include "cli/eval/results/trial_details.h"

#ifndef WEB_LIBRARIES
#define WEB_LIBRARIES "build/web"
#endif

/* The trials share MAX_TEXT, which usually compresses to a third of that. */
#define MAX_TEXT (96 * MIB)
#define MAX_TRIAL_TEXT (2 * MIB)
#define MIN_TRIAL_TEXT (8 * KIB)
#define MAX_PAGE (64 * MIB)
#define COMPRESSION_LEVEL 4

EMBED(report_script, WEB_LIBRARIES "/report.js");
EMBED(report_styles, WEB_LIBRARIES "/report.css");
EMBED(report_worker, WEB_LIBRARIES "/report_worker.js");

struct page {
    struct draft draft;
    struct buf text; /* not written yet */
    size_t written;
    int result;
    struct error *err;
};

static void flush(struct page *page)
{
    if (page->result == 0 && file_write_all(page->draft.fd, page->text.data, page->text.size) < 0)
        page->result = error_errno(page->err, "cannot write %s", page->draft.path);
    page->written += page->text.size;
    buf_resize(&page->text, 0);
}

static void flush_if_large(struct page *page)
{
    if (page->text.size >= 256 * KIB)
        flush(page);
}

static void add_source(struct buf *out, const char *directive, const char *text)
{
    struct hash hash = hash_of(text, strlen(text));
    buf_printf(out, "%s 'sha256-", directive);
    base64_encode(out, hash.bytes, sizeof hash.bytes);
    buf_puts(out, "'; ");
}

static void add_head(struct buf *out)
{
    buf_puts(out, "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; ");
    add_source(out, "script-src", report_script);
    add_source(out, "style-src", report_styles);
    buf_puts(out, "worker-src blob:; base-uri 'none'; form-action 'none'; "
                  "require-trusted-types-for 'script'\">\n"
                  "<meta http-equiv=\"x-dns-prefetch-control\" content=\"off\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<meta name=\"referrer\" content=\"no-referrer\">\n"
                  "<title>Evaluation</title>\n");
    buf_printf(out, "<style>%s</style>\n</head>\n<body>\n", report_styles);
    if (*report_script)
        buf_puts(out, "<noscript>This page needs JavaScript. "
                      "The figures are also in summary.json.</noscript>\n");
    else
        buf_puts(out, "<p>This page is empty, because reins was built without esbuild. "
                      "The figures are in summary.json.</p>\n");
}

/* Takes ownership of `value`. Without a "<", no text can end the element that holds it. */
static void add_json(struct page *page, cJSON *value)
{
    char *text = json_text(value);
    for (const char *at = text; *at; at++) {
        if (*at == '<')
            buf_puts(&page->text, "\\u003c");
        else
            buf_putc(&page->text, *at);
    }
    flush_if_large(page);
    cJSON_Delete(value);
    free(text);
}

static cJSON *overview_of(const char *out, const struct outcomes *outcomes, const cJSON *summary)
{
    cJSON *overview = cJSON_Duplicate(summary, true);
    char *folder = realpath(out, NULL);
    json_set_string(overview, "name", path_name(or_default(folder, out)));
    json_set_strings(overview, "tasks", &outcomes->tasks);
    cJSON *causes = json_set(overview, "causes", cJSON_CreateArray());
    for (size_t i = 0; i < outcomes->causes.count; i++) {
        char *text = cause_text(outcomes->causes.items[i]);
        cJSON_AddItemToArray(causes, cJSON_CreateString(text));
        free(text);
    }
    free(folder);
    return overview;
}

static cJSON *row_of(const struct outcome *trial)
{
    double figures[] = {(double)trial->run,
                        (double)trial->task,
                        (double)trial->sample,
                        trial->reward,
                        trial->usd,
                        trial->input + trial->output,
                        trial->seconds,
                        trial->cause ? (double)trial->cause->index : NAN};
    cJSON *row = cJSON_CreateArray();
    cJSON_AddItemToArray(row, cJSON_CreateString(trial->id));
    for (size_t i = 0; i < COUNT(figures); i++)
        cJSON_AddItemToArray(row, isfinite(figures[i]) ? cJSON_CreateNumber(figures[i])
                                                       : cJSON_CreateNull());
    return row;
}

static void add_figures(struct page *page, const char *out, const struct outcomes *outcomes,
                        const cJSON *summary)
{
    buf_puts(&page->text, "<script type=\"application/json\" id=\"overview\">");
    add_json(page, overview_of(out, outcomes, summary));
    buf_puts(&page->text, "</script>\n<script type=\"application/json\" id=\"trials\">[");
    for (size_t i = 0; i < outcomes->count; i++) {
        buf_puts(&page->text, i ? ",\n" : "");
        add_json(page, row_of(&outcomes->items[i]));
    }
    buf_puts(&page->text, "]</script>\n");
}

static void add_block(struct page *page, const char *id, const char *text)
{
    size_t size = strlen(text);
    uLongf packed_size = compressBound(size);
    Bytef *packed = xrealloc(NULL, packed_size);
    /* With room for the worst case, only memory can run out. */
    if (compress2(packed, &packed_size, (const Bytef *)text, size, COMPRESSION_LEVEL) != Z_OK)
        abort();
    buf_printf(&page->text, "<script type=\"text/plain\" id=\"%s\">", id);
    base64_encode(&page->text, packed, packed_size);
    buf_puts(&page->text, "</script>\n");
    flush_if_large(page);
    free(packed);
}

static size_t trial_budget(const char *out, const struct outcomes *outcomes)
{
    size_t *sizes = xcalloc(outcomes->count + 1, sizeof *sizes);
    for (size_t i = 0; i < outcomes->count; i++)
        sizes[i] = trial_details_size(out, &outcomes->items[i]);
    size_t limit = fair_limit(sizes, outcomes->count, MAX_TEXT);
    free(sizes);
    return MIN(MAX(limit, MIN_TRIAL_TEXT), MAX_TRIAL_TEXT);
}

/* Returns whether the details were cut. */
static bool add_trial(struct page *page, const char *out, const struct outcomes *outcomes,
                      size_t index, size_t budget)
{
    cJSON *details = trial_details_make(out, outcomes, &outcomes->items[index], budget);
    char *id = xformat("trial-%zu", index), *text = json_text(details);
    bool is_cut = json_bool(details, "is_cut", false);
    add_block(page, id, text);
    cJSON_Delete(details);
    free(id);
    free(text);
    return is_cut;
}

/* Trials that passed come last, since they are missed least if the page gets full. */
static void add_trials(struct page *page, const char *out, const struct outcomes *outcomes)
{
    size_t budget = trial_budget(out, outcomes), cut = 0, omitted = 0;
    for (int passed = 0; passed < 2; passed++) {
        for (size_t i = 0; i < outcomes->count && page->result == 0; i++) {
            if ((outcomes->items[i].cause == NULL) != passed)
                continue;
            if (page->written + page->text.size >= MAX_PAGE)
                omitted++;
            else
                cut += add_trial(page, out, outcomes, i, budget);
        }
    }
    buf_printf(&page->text,
               "<script type=\"application/json\" id=\"cuts\">"
               "{\"cut\":%zu,\"omitted\":%zu,\"budget\":%zu}</script>\n",
               cut, omitted, budget);
}

int report_write(const char *out, const struct outcomes *outcomes, const cJSON *summary,
                 struct error *err)
{
    struct page page = {.err = err};
    char *path = path_join(out, "report.html");
    page.result = draft_open(&page.draft, path, 0666, err);
    add_head(&page.text);
    add_figures(&page, out, outcomes, summary);
    add_block(&page, "worker", report_worker);
    buf_printf(&page.text, "<script>%s</script>\n", report_script);
    add_trials(&page, out, outcomes);
    buf_puts(&page.text, "</body>\n</html>\n");
    flush(&page);
    if (page.result == 0)
        page.result = draft_commit(&page.draft, err);
    draft_discard(&page.draft);
    buf_release(&page.text);
    free(path);
    return page.result;
}

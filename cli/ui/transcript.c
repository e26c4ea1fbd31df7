#include "cli/ui/transcript.h"

#include "actors/model/request.h"
#include "base/path.h"
#include "base/text.h"

#define DIM "2"
#define WARN "33"
#define LINE_BYTES 150

void transcript_styled(struct buf *out, bool colour, const char *style, const char *text)
{
    if (colour)
        buf_printf(out, "\033[%sm", style);
    text_escape(out, text, strlen(text));
    buf_puts(out, colour ? "\033[0m" : "");
}

void transcript_word(struct buf *out, const char *word)
{
    struct buf quoted = {0};
    if (*word &&
        !word[strspn(word,
                     "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./+@:")])
        buf_puts(&quoted, word);
    else
        buf_shell_word(&quoted, word);
    text_escape(out, quoted.data, quoted.size);
    buf_release(&quoted);
}

static void put_count(struct buf *out, int64_t count)
{
    if (count < 1000)
        buf_printf(out, "%d", (int)count);
    else if (count < 1000000)
        buf_printf(out, "%.1fk", (double)count / 1e3);
    else
        buf_printf(out, "%.2fM", (double)count / 1e6);
}

void transcript_tally(struct buf *out, size_t turns, const struct usage *usage)
{
    buf_printf(out, "%zu turn%s, %s", turns, turns == 1 ? "" : "s",
               usage->estimated ? "about " : "");
    put_count(out, usage->input);
    buf_puts(out, " tokens in");
    if (usage->cached) {
        buf_puts(out, " (");
        put_count(out, usage->cached);
        buf_puts(out, " cached)");
    }
    buf_puts(out, ", ");
    put_count(out, usage->output);
    buf_puts(out, " out");
    if (!usage->unpriced)
        buf_printf(out, usage->usd < 1 ? ", $%.3f" : ", $%.2f", usage->usd);
    else
        buf_puts(out, ", cost unknown (no price)");
}

static void put_line(const struct transcript *t, struct buf *out, const char *style,
                     const char *label, const char *text)
{
    struct buf line = {0};
    buf_printf(&line, "%s%s", label, text);
    buf_trim(&line);
    transcript_styled(out, t->colour, style, buf_text(&line));
    buf_putc(out, '\n');
    buf_release(&line);
}

/* Adds a short form of a call for live progress, or nothing if only its full arguments say enough.
 */
static void put_call_summary(struct buf *summary, const cJSON *arguments)
{
    static const char *const key_arguments[] = {"command", "pattern",  "file_path",
                                                "action",  "question", "plan"};
    int edits = cJSON_GetArraySize(json_get(arguments, "edits"));
    if (*json_string(arguments, "workdir", ""))
        buf_printf(summary, "(in %s) ", json_string(arguments, "workdir", ""));
    size_t start = summary->size;
    for (size_t i = 0; summary->size == start && i < COUNT(key_arguments); i++)
        buf_puts(summary, json_string(arguments, key_arguments[i], ""));
    if (summary->size == start)
        buf_resize(summary, 0);
    else if (json_get(arguments, "action") && json_string(arguments, "id", NULL))
        buf_printf(summary, " %s", json_string(arguments, "id", ""));
    else if (edits > 1)
        buf_printf(summary, " (%d edits)", edits);
}

static void put_call(const struct transcript *t, struct buf *out, const cJSON *call)
{
    call = json_get(call, "normalized") ? json_get(call, "normalized") : call;
    const char *whole = json_string(call, "arguments", "");
    cJSON *arguments = json_parse_text(whole);
    struct buf line = {0}, summary = {0};
    put_call_summary(&summary, arguments);
    text_one_line(&line, json_string(call, "name", ""), 64);
    buf_putc(&line, ' ');
    if (t->live)
        text_one_line(&line, summary.size ? summary.data : whole, LINE_BYTES);
    else
        buf_puts(&line, summary.size && cJSON_GetArraySize(arguments) == 1 ? summary.data : whole);
    put_line(t, out, "36", "> ", line.data);
    buf_release(&line);
    buf_release(&summary);
    cJSON_Delete(arguments);
}

static void put_reply(struct transcript *t, struct buf *out, const cJSON *reply)
{
    const cJSON *part;
    t->turns++;
    if (t->live)
        return;
    char *heading = xformat("--- turn %zu", t->turns);
    put_line(t, out, DIM, heading, "");
    cJSON_ArrayForEach(part, json_get(reply, "parts")) {
        if (part_is(part, "reasoning") && !text_is_blank(json_string(part, "text", "")))
            put_line(t, out, DIM, "thinking: ", json_string(part, "text", ""));
        if (part_is(part, "text"))
            put_line(t, out, "0", "", json_string(part, "text", ""));
        if (part_is(part, "call"))
            put_call(t, out, part);
    }
    free(heading);
}

static void put_result(const struct transcript *t, struct buf *out, const cJSON *result)
{
    struct buf text = {0};
    const char *all = json_string(result, "text", ""), *last = strrchr(all, '\n');
    if (!t->live)
        buf_puts(&text, all);
    else if (json_number(result, "status", 0) || json_get(result, "refused"))
        text_one_line(&text, last ? last + 1 : all, LINE_BYTES);
    else if (json_bool(result, "error", false))
        text_one_line(&text, all, LINE_BYTES);
    if (text.size)
        put_line(t, out, t->live ? WARN : DIM, t->live ? "  " : "", text.data);
    buf_release(&text);
}

static void put_names(const struct transcript *t, struct buf *out, const char *label,
                      const cJSON *array)
{
    struct list all = {0};
    struct buf names = {0};
    json_strings(array, &all);
    list_join(&names, &all, 20);
    if (all.count)
        put_line(t, out, DIM, label, names.data);
    list_release(&all);
    buf_release(&names);
}

static void put_base(const struct transcript *t, struct buf *out, const cJSON *base)
{
    const cJSON *warning;
    put_names(t, out, "Visible in the box, and safe from its writes: ", json_get(base, "shown"));
    put_names(t, out,
              "Withheld as credentials (--include hands one over): ", json_get(base, "withheld"));
    cJSON_ArrayForEach(warning, json_get(base, "warnings"))
        put_line(t, out, WARN, "warning: ", cJSON_IsString(warning) ? warning->valuestring : "");
}

static void put_notice(const struct transcript *t, struct buf *out, enum event_type type,
                       const cJSON *data)
{
    const char *text = json_string(data, "text", "");
    struct buf first = {0};
    text_one_line(&first, text, 300);
    if (type == EVENT_TROUBLE || type == EVENT_WARNING || type == EVENT_OVERFLOW ||
        (type == EVENT_RECOVERY && *text))
        put_line(t, out, WARN, "warning: ", text);
    else if (type == EVENT_CHECK)
        put_line(t, out, json_bool(data, "passed", false) ? "32" : WARN, "",
                 t->live ? buf_text(&first) : text);
    else if (type == EVENT_MESSAGE && t->live && strstr(text, "\ndiff --git "))
        put_line(t, out, "1", "told the model: ", buf_text(&first));
    else if (type == EVENT_MESSAGE)
        put_line(t, out, "1",
                 streq(json_string(data, "from", ""), "person") ? "message: " : "told the model: ",
                 text);
    else if (type == EVENT_DECISION && json_get(data, "trouble"))
        put_line(t, out, WARN, "the policy's program failed: ", json_string(data, "trouble", ""));
    else if (type == EVENT_NEXT)
        put_line(t, out, "1", "handed over to the agent ", json_string(data, "agent", ""));
    else if (type == EVENT_TRIED)
        put_line(t, out, "1", "kept the work of ", json_string(data, "kept", ""));
    else if (type == EVENT_ANSWER && streq(json_string(data, "kind", ""), "question"))
        put_line(t, out, "1", "answer: ", json_string(data, "reason", "(none)"));
    else if (type == EVENT_ANSWER && !streq(json_string(data, "kind", ""), "client_tool"))
        put_line(t, out, "1", json_bool(data, "approved", false) ? "approved by " : "denied by ",
                 json_string(data, "by", "the operator"));
    else if (type == EVENT_MODEL)
        put_line(t, out, WARN, "moved to the fallback model ", json_string(data, "model", ""));
    else if (type == EVENT_REWIND)
        put_line(t, out, WARN, "rewound to before the message: ", text);
    else if (type == EVENT_COMPACT)
        put_line(t, out, DIM, "shortened the conversation",
                 t->live || !json_get(data, "summary") ? "" : ":");
    if (type == EVENT_COMPACT && !t->live && json_get(data, "summary"))
        put_line(t, out, DIM, "", json_string(data, "summary", ""));
    buf_release(&first);
}

void transcript_add(struct transcript *t, struct buf *out, enum event_type type, const cJSON *data)
{
    if (type == EVENT_START) {
        t->turns = 0;
        t->usage = (struct usage){0};
    }
    struct usage usage = usage_from_json(json_get(data, "usage"));
    usage_add(&t->usage, &usage);
    if (type == EVENT_TEXT)
        text_escape(out, json_string(data, "text", ""), strlen(json_string(data, "text", "")));
    else if (type == EVENT_THINKING)
        transcript_styled(out, t->colour, DIM, json_string(data, "text", ""));
    else if (type == EVENT_CALL)
        put_call(t, out, data);
    else if (type == EVENT_REPLY)
        put_reply(t, out, data);
    else if (type == EVENT_RESULT)
        put_result(t, out, data);
    else if (type == EVENT_BASE)
        put_base(t, out, data);
    else if (type == EVENT_START && !t->live)
        put_line(t, out, "1", "task: ", json_string(data, "task", ""));
    else if (type == EVENT_END && !t->live) {
        char *label = xformat("--- %s%s", json_string(data, "status", ""),
                              json_get(data, "reason") ? ": " : "");
        put_line(t, out, "1", label, json_string(data, "reason", ""));
        free(label);
    } else
        put_notice(t, out, type, data);
}

void transcript_diffstat(struct buf *out, bool colour, const cJSON *stats, size_t max_files)
{
    const cJSON *file;
    size_t files = 0;
    int64_t added = 0, removed = 0;
    cJSON_ArrayForEach(file, stats) {
        added += json_count(file, "added", 0);
        removed += json_count(file, "removed", 0);
        if (++files > max_files)
            continue;
        char *path = json_path(file);
        char *plus = xformat("+%lld", (long long)json_count(file, "added", 0));
        char *minus = xformat("-%lld", (long long)json_count(file, "removed", 0));
        buf_printf(out, "  %-7s", json_string(file, "op", ""));
        path_quote(out, "", path ? path : "");
        buf_puts(out, json_bool(file, "binary", false) ? "  (binary)" : "  ");
        if (!json_bool(file, "binary", false)) {
            transcript_styled(out, colour, "32", plus);
            buf_putc(out, ' ');
            transcript_styled(out, colour, "31", minus);
        }
        buf_putc(out, '\n');
        free(path);
        free(plus);
        free(minus);
    }
    if (files)
        buf_printf(out, "%zu file%s changed, +%lld -%lld\n", files, files == 1 ? "" : "s",
                   (long long)added, (long long)removed);
    else
        buf_puts(out, "No files changed.\n");
}

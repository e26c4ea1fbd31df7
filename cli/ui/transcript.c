#include "cli/ui/transcript.h"

#include "base/path.h"
#include "base/text.h"
#include "store/job/rubric.h"
#include "store/job_key.h"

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

void transcript_begin_turn(const struct transcript *t, struct buf *out)
{
    char *heading = xformat("--- turn %zu", t->turns + 1);
    if (!t->style.is_brief)
        style_line(&t->style, out, ANSI_DIM, heading, "");
    free(heading);
}

static void put_names(const struct transcript *t, struct buf *out, const char *label,
                      const cJSON *array)
{
    struct list all = {0};
    struct buf names = {0};
    json_strings(array, &all);
    list_join(&names, &all, 20);
    if (all.count)
        style_line(&t->style, out, ANSI_DIM, label, names.data);
    list_release(&all);
    buf_release(&names);
}

static void put_base(const struct transcript *t, struct buf *out, const cJSON *base)
{
    const cJSON *warning;
    if (json_get(base, "on_branch") && json_get(base, "moved_to"))
        style_line(&t->style, out, ANSI_DIM, "The job continues on its branch's tip.", "");
    else if (t->style.is_chat && json_get(base, "moved_to"))
        style_line(&t->style, out, ANSI_DIM, "The agent has your folder as it is now.", "");
    put_names(t, out, "Visible in the box, and safe from its writes: ", json_get(base, "shown"));
    put_names(t, out,
              "Withheld as credentials (--include hands one over): ", json_get(base, "withheld"));
    cJSON_ArrayForEach(warning, json_get(base, "warnings"))
        style_line(&t->style, out, ANSI_YELLOW,
                   "warning: ", cJSON_IsString(warning) ? warning->valuestring : "");
}

static void put_model(const struct transcript *t, struct buf *out, const cJSON *data)
{
    const char *model = json_string(data, "model", "");
    if (json_get(data, "later"))
        style_line(&t->style, out, ANSI_BOLD, "after this run, continues with the model ", model);
    else if (json_get(data, "chosen"))
        style_line(&t->style, out, ANSI_BOLD, "continues with the model ", model);
    else
        style_line(&t->style, out, ANSI_YELLOW, "moved to the fallback model ", model);
}

static void put_images(const struct transcript *t, struct buf *out, const cJSON *data)
{
    const cJSON *image;
    cJSON_ArrayForEach(image, json_get(data, "images"))
        if (json_get(image, "label"))
            style_line(&t->style, out, ANSI_DIM, "  ", json_string(image, "label", ""));
}

static void put_grade(const struct transcript *t, struct buf *out, const cJSON *grade)
{
    char *reward = xformat("%g", json_number(grade, "reward", 0));
    if (!t->style.is_brief && *json_string(grade, "output", ""))
        style_line(&t->style, out, ANSI_DIM, "the grader: ", json_string(grade, "output", ""));
    if (json_get(grade, "reward"))
        style_line(&t->style, out, ANSI_BOLD, "reward: ", reward);
    else
        style_line(&t->style, out, ANSI_YELLOW, "no reward: ", json_string(grade, "error", ""));
    free(reward);
}

static void put_verdict(const struct transcript *t, struct buf *out, const cJSON *verdict)
{
    bool is_met = rubric_result_of(verdict) == RUBRIC_SATISFIED;
    char *label = xformat("verdict %lld, %s: ", (long long)json_count(verdict, "iteration", 0) + 1,
                          json_string(verdict, "result", ""));
    style_line(&t->style, out, is_met ? ANSI_BOLD : ANSI_YELLOW, label,
               json_string(verdict, "explanation", ""));
    if (!t->style.is_brief && json_get(verdict, "job"))
        style_line(&t->style, out, ANSI_DIM,
                   "the grader's job: ", job_id_of(json_string(verdict, "job", "")));
    free(label);
}

static void put_message_from(const struct transcript *t, struct buf *out, const char *user,
                             const char *text)
{
    char *line = xformat("%s: %s", user, text);
    style_line(&t->style, out, ANSI_BOLD, "message from ", line);
    free(line);
}

static void put_notice(const struct transcript *t, struct buf *out, enum event_type type,
                       const cJSON *data)
{
    const char *text = json_string(data, "text", "");
    struct buf first = {0};
    text_one_line(&first, text, 300);
    if (type == EVENT_TROUBLE || type == EVENT_WARNING || type == EVENT_OVERFLOW ||
        (type == EVENT_RECOVERY && *text))
        style_line(&t->style, out, ANSI_YELLOW, "warning: ", text);
    else if (type == EVENT_MESSAGE && t->style.is_brief && strstr(text, "\ndiff --git "))
        style_line(&t->style, out, ANSI_BOLD, "told the model: ", buf_text(&first));
    else if (type == EVENT_MESSAGE && json_get(data, "by"))
        put_message_from(t, out, json_string(data, "by", ""), text);
    else if (type == EVENT_MESSAGE)
        style_line(&t->style, out, ANSI_BOLD,
                   streq(json_string(data, "from", ""), "person") ? "message: "
                                                                  : "told the model: ",
                   text);
    else if (type == EVENT_DECISION && json_get(data, "trouble"))
        style_line(&t->style, out, ANSI_YELLOW,
                   "the policy's program failed: ", json_string(data, "trouble", ""));
    else if (type == EVENT_GRADE && !json_get(data, "grader"))
        put_grade(t, out, data);
    else if (type == EVENT_EVALUATION && !json_get(data, "ongoing"))
        style_line(&t->style, out, ANSI_DIM, "a grader judges the work by the rubric", "");
    else if (type == EVENT_VERDICT)
        put_verdict(t, out, data);
    else if (type == EVENT_NEXT)
        style_line(&t->style, out, ANSI_BOLD, "handed over to the agent ",
                   json_string(data, "agent", ""));
    else if (type == EVENT_TRIED)
        style_line(&t->style, out, ANSI_BOLD, "kept the work of ", json_string(data, "kept", ""));
    else if (type == EVENT_ANSWER && streq(json_string(data, "kind", ""), "question"))
        style_line(&t->style, out, ANSI_BOLD, "answer: ", json_string(data, "reason", "(none)"));
    else if (type == EVENT_ANSWER && !streq(json_string(data, "kind", ""), "client_tool"))
        style_line(&t->style, out, ANSI_BOLD,
                   json_bool(data, "approved", false) ? "approved by " : "denied by ",
                   json_string(data, "by", "the operator"));
    else if (type == EVENT_MODEL)
        put_model(t, out, data);
    else if (type == EVENT_COMPACT_REQUEST && json_get(data, "error"))
        style_line(&t->style, out, ANSI_YELLOW,
                   "cannot compact the conversation: ", json_string(data, "reason", ""));
    else if (type == EVENT_REWIND)
        style_line(&t->style, out, ANSI_YELLOW, "rewound to before the message: ", text);
    else if (type == EVENT_COMPACT)
        style_line(&t->style, out, ANSI_DIM, "shortened the conversation",
                   t->style.is_brief || !json_get(data, "summary") ? "" : ":");
    if (type == EVENT_COMPACT && !t->style.is_brief && json_get(data, "summary"))
        style_line(&t->style, out, ANSI_DIM, "", json_string(data, "summary", ""));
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
    if (type == EVENT_REPLY)
        t->turns++;
    else if (type == EVENT_BASE)
        put_base(t, out, data);
    else if (type == EVENT_START && !t->style.is_brief && json_get(data, "task"))
        style_line(&t->style, out, ANSI_BOLD, "task: ", json_string(data, "task", ""));
    else if (type == EVENT_END && !t->style.is_brief && !json_get(data, "awaits_task")) {
        char *label = xformat("--- %s%s", json_string(data, "status", ""),
                              json_get(data, "reason") ? ": " : "");
        style_line(&t->style, out, ANSI_BOLD, label, json_string(data, "reason", ""));
        free(label);
    } else
        put_notice(t, out, type, data);
    if (type == EVENT_START || type == EVENT_MESSAGE)
        put_images(t, out, data);
    if (type != EVENT_STEER && json_get(data, "rubric") && !t->style.is_brief)
        style_line(&t->style, out, ANSI_BOLD,
                   "rubric: ", json_string(json_get(data, "rubric"), "text", ""));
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
